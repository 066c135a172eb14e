// The tools that open the chat's own history.
import {
  AnnalError,
  formatCount,
  type Plugin,
  type PluginContext,
  printZoomed,
  type ToolContext,
  type Zoomed,
} from "annal/plugin";
import type { Attachment, AttachmentBody, ToolResult } from "annal/plugin";
import { MAIN_PREFIX, otherMainChat } from "../lib/main-chat.ts";
import { objectSchema } from "../lib/tool-schema.ts";
import { zoomPageBytes } from "../lib/zoom.ts";

interface ZoomInput {
  id: number;
  n: number;
  page?: number;
  chat?: string;
}

const CHAT = {
  type: "string",
  description: `"main" for an id that is marked ${MAIN_PREFIX} or chat="main". Otherwise leave it out`,
};

/** Whether `chat` names a chat other than this session. Models send an empty value for what they mean to leave out. */
function isElsewhere(chat: unknown, context: PluginContext): boolean {
  if (chat && chat !== "main")
    throw new AnnalError("usage", `"chat" is "main" or left out, not ${JSON.stringify(chat)}.`);
  return chat === "main" && context.mainChat()?.session !== context.session;
}

async function zoomInMainChat(context: PluginContext, id: number, n: number, forModel: boolean): Promise<Zoomed> {
  const zoomed = await otherMainChat(context)?.query<Zoomed>("zoom", { id, n }, { forModel });
  if (!zoomed) throw new AnnalError("not-found", "This session has no main chat that it may read.");
  return zoomed;
}

type Attached = Attachment & AttachmentBody;

/** A message's pictures and PDFs with their content. One that is kept from the model has none, and erased ones are left out. */
function attachedTo(id: number, { messages }: PluginContext): Attached[] {
  const { attachments = [], leftOut } = messages.get(id);
  const attached = leftOut ? [] : attachments.map((each) => ({ ...each, ...messages.attachment(each.seq) }));
  return attached.filter(({ data, text }) => data || text);
}

/** This session's files are named again. Another's are copied, so that this session stands alone. */
function filesOf(attached: Attached[], isOwn: boolean): ToolResult["attachments"] {
  if (isOwn) return attached.map(({ data: _data, text: _text, ...attachment }) => attachment);
  return attached.filter(({ data }) => data).map(({ name, data }) => ({ name, bytes: Buffer.from(data, "base64") }));
}

const memory: Plugin = (annal) => {
  /** Each session's last long message. A message never changes, so its pages need only one read of the journal. */
  const lastPaged = new Map<string, { id: number; bytes: Buffer }>();
  annal.on("close", ({ session }) => void lastPaged.delete(session));

  function bytesOf({ id, n }: ZoomInput, { session, messages, resultBytes }: ToolContext): Buffer {
    const last = lastPaged.get(session);
    if (n === 1 && last?.id === id) return last.bytes;
    const bytes = Buffer.from(printZoomed(messages.zoom(id, n)));
    if (n === 1 && bytes.length > resultBytes) lastPaged.set(session, { id, bytes });
    return bytes;
  }

  annal.tool<ZoomInput>({
    name: "zoom",
    description:
      "Open the line id+n of the chat into its two halves. With n = 1, get message id word for word, with its pictures and PDFs.",
    input: objectSchema(["id", "n"], {
      id: { type: "integer", minimum: 0, description: "The line's first message" },
      n: { type: "integer", minimum: 1, description: "How many messages the line covers" },
      page: { type: "integer", minimum: 1, description: "Page of a long message (default 1)" },
      chat: CHAT,
    }),
    effect: "read",
    display: {
      kind: "read",
      output: "none",
      about: ({ id, n, chat }) => ({ subject: `${chat ? MAIN_PREFIX : ""}${id}+${n}` }),
    },
    chat: true,
    async run(input, context) {
      const { id, n, page = 1 } = input;
      const isOwn = !isElsewhere(input.chat, context);
      const bytes = isOwn
        ? bytesOf(input, context)
        : Buffer.from(printZoomed(await zoomInMainChat(context, id, n, true)));
      if (n > 1) return pageOf([bytes], input, context.resultBytes);
      const attached = isOwn
        ? attachedTo(id, context)
        : ((await otherMainChat(context)?.query<Attached[]>("attachments", { id }, { forModel: true })) ?? []);
      const pdfs = attached.flatMap(({ name, text }) => (text ? Buffer.from(`[The text of ${name}:]\n${text}`) : []));
      const text = pageOf([bytes, ...pdfs], input, context.resultBytes);
      return { text, attachments: page === 1 ? filesOf(attached, isOwn) : undefined };
    },
  });

  annal.query({ name: "attachments", run: ({ id }, context) => attachedTo(Number(id), context) });

  annal.query({
    name: "zoom",
    run: ({ id, n, chat }, context) =>
      isElsewhere(chat, context)
        ? zoomInMainChat(context, Number(id), Number(n), false)
        : context.messages.zoom(Number(id), Number(n)),
  });

  annal.tool<{ id: number }>({
    name: "date",
    description: "Get the date and time of a message in the chat.",
    input: objectSchema(["id"], { id: { type: "integer", minimum: 0, description: "The message's number" } }),
    effect: "read",
    display: { kind: "read", output: "none" },
    chat: true,
    run({ id }, { messages }) {
      const count = messages.count();
      if (id >= count) throw new Error(`There is no message ${id}: this chat has ${formatCount(count)} so far.`);
      const { date } = messages.get(id);
      return `${date} (local time: ${new Date(date).toString().replace(/ \(.*/, "")})`;
    },
  });
};

export default memory;

/** What follows the first line of each page, joined with nothing between, is the whole text. Each text begins a page. */
function pageOf(texts: Buffer[], { id, n, page = 1, chat }: ZoomInput, limit: number): string {
  const size = zoomPageBytes(texts.length > 1 ? Infinity : texts[0]!.length, limit);
  const starts = texts.flatMap((bytes) =>
    Array.from({ length: Math.max(1, Math.ceil(bytes.length / size)) }, (_, at) => ({ bytes, start: at * size })),
  );
  const pages = starts.length;
  if (page > pages) throw new Error(`There is no page ${page} of ${id}+${n}: the last is page ${pages}.`);
  const { bytes, start } = starts[page - 1]!;
  if (pages === 1) return bytes.toString();
  const next =
    page < pages
      ? `For the next, zoom with ${chat ? 'chat "main", ' : ""}id ${id}, n ${n}, page ${page + 1}.`
      : "This is the last.";
  const text = bytes.toString("utf8", characterStart(bytes, start), characterStart(bytes, start + size));
  return `[Page ${page} of ${pages}. ${next}]\n${text}`;
}

/** Steps back over UTF-8 continuation bytes. */
function characterStart(bytes: Buffer, position: number): number {
  let start = position;
  while (((bytes[start] ?? 0) & 0xc0) === 0x80) start--;
  return start;
}
