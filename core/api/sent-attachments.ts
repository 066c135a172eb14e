// Decides how each attachment of a context reaches the model: whole, as its text, or as a note that says why not.
// `inspect --request` repeats this from the journal, so a change must leave earlier requests as they were.
import type { Context } from "../memory/context.ts";
import { type Attachment, type AttachmentBody, type AttachmentLimits, PDF_TYPE } from "../session/attachments.ts";
import type { MessageBody } from "../session/events.ts";
import type { Entry, ModelFile } from "../session/model.ts";
import type { Session } from "../session/session.ts";
import { startOf } from "../util/text.ts";
import { readAttachment } from "./attachments.ts";
import type { ModelInfo } from "./provider.ts";

/** What one request may hold, under the lowest limits of the large vendors. A page counts as a picture. */
const MAX_PICTURES = 100;
const MAX_BYTES = 12_000_000;
const MAX_TOKENS = 150_000;
const WINDOW_SHARE = 0.3;

/** Anthropic's prices, which are the highest: a token for each square of 28 pixels, and a picture of each page. */
const SQUARE_PIXELS = 28;
const MAX_PICTURE_TOKENS = 4784;
const PAGE_TOKENS = 1600;
const MAX_TEXT_BYTES = 100_000;

interface Size {
  pictures: number;
  bytes: number;
  tokens: number;
}

type Form = "whole" | "text" | "unseen" | "refused" | "no-room";

interface Placed {
  entry: Entry;
  message: number;
  attachment: Attachment;
  form: Form;
}

export interface AttachmentPlan {
  placed: Placed[];
  /** An estimate for all of them. */
  tokens: number;
  /** A fresh context would show one that this context has no room for. */
  isFull: boolean;
}

export function limitsOf({ pictures = false, pdf = false, window }: ModelInfo): AttachmentLimits {
  const forOne = Math.min(MAX_PICTURE_TOKENS, window / 2);
  return { pictures, pdf, tokens: Math.floor(Math.min(MAX_TOKENS, Math.max(forOne, window * WINDOW_SHARE))) };
}

const textLimitOf = ({ tokens }: AttachmentLimits): number => Math.min(MAX_TEXT_BYTES, Math.floor(tokens * 1.5));

/** The forms that the model takes, best first. */
function formsOf(attachment: Attachment, limits: AttachmentLimits): { form: Form; size: Size }[] {
  const { type, bytes, textBytes = 0, width = 0, height = 0, pages = 0 } = attachment;
  if (type !== PDF_TYPE) {
    const tokens = Math.min(MAX_PICTURE_TOKENS, Math.ceil(width / SQUARE_PIXELS) * Math.ceil(height / SQUARE_PIXELS));
    return limits.pictures ? [{ form: "whole", size: { pictures: 1, bytes, tokens } }] : [];
  }
  const whole = { pictures: pages, bytes, tokens: pages * PAGE_TOKENS + textBytes / 3 };
  const text = { pictures: 0, bytes: 0, tokens: Math.min(textBytes, textLimitOf(limits)) / 3 };
  return [...(limits.pdf && bytes > 0 ? [{ form: "whole" as const, size: whole }] : []), { form: "text", size: text }];
}

const fits = (size: Size, room: Size): boolean =>
  size.pictures <= room.pictures && size.bytes <= room.bytes && size.tokens <= room.tokens;

/** Of a turn that goes on in a fresh context, only the user's words and the results that the model has yet to see. */
function withoutSeen(messages: MessageBody[]): MessageBody[] {
  const lastCall = messages.findLast(({ call }) => call)?.id ?? -1;
  return messages.filter(({ id, kind }) => kind === "user" || id > lastCall).sort((a, b) => a.id - b.id);
}

/** Earlier entries come first, so that nothing which was sent ever changes. Within an entry, the newest come first. */
export function planAttachments({ entries, attaching, layout }: Context, limits: AttachmentLimits): AttachmentPlan {
  const all: Size = { pictures: MAX_PICTURES, bytes: MAX_BYTES, tokens: limits.tokens };
  const room = { ...all };
  const plan: AttachmentPlan = { placed: [], tokens: 0, isFull: false };
  for (const [entry, messages] of attaching) {
    const isOpening = entry === entries[0];
    let allowed = isOpening ? (layout.mostAttachments ?? Infinity) : Infinity;
    const held = withoutSeen(messages).flatMap(({ id, attachments = [] }) =>
      attachments.map((attachment) => ({ entry, message: id, attachment })),
    );
    const placed = held.reverse().map((each): Placed => {
      const taken = formsOf(each.attachment, limits);
      const forms = taken.filter(({ form }) => form !== "whole" || allowed > 0);
      const best = forms.find(({ size }) => fits(size, room));
      plan.isFull ||= !isOpening && best !== forms.find(({ size }) => fits(size, all));
      if (!best) return { ...each, form: forms[0] ? "no-room" : taken[0] ? "refused" : "unseen" };
      for (const key of ["pictures", "bytes", "tokens"] as const) room[key] -= best.size[key];
      if (best.form === "whole") allowed -= 1;
      return { ...each, form: best.form };
    });
    plan.placed.push(...placed.reverse());
  }
  return { ...plan, tokens: all.tokens - room.tokens };
}

function noteOf(
  { form, message, attachment: { name } }: Placed,
  { data, text }: AttachmentBody,
  limit: number,
): string {
  if (form === "unseen") return `[You cannot see pictures, so ${name} is left out. Say so, and do not guess at it.]`;
  if (form === "refused") return `[The provider did not take ${name}, so it is left out. Say so, and do not guess.]`;
  if (form === "no-room") return `[There is no room for ${name} here. zoom(${message}, 1) may show it.]`;
  if (form === "whole" || text === undefined || !(data || text)) return `[${name} is no longer stored.]`;
  if (!text.trim()) return `[${name} has no text, and its pages cannot be shown to you. Say so, and do not guess.]`;
  const start = startOf(text, limit);
  const rest = `That is only its start. zoom(${message}, 1) has all of its text in its later pages.`;
  return `[The text of ${name}, without its pictures:]\n${start}\n[${start === text ? `The end of ${name}.` : rest}]`;
}

/** Each context's contents, so that its later requests need not unseal them again. */
const loaded = new WeakMap<Context, Map<number, AttachmentBody>>();

/** The context's entries as the provider gets them. */
export function entriesToSend(session: Session, context: Context, limits: AttachmentLimits | undefined): Entry[] {
  if (!limits) return [...context.entries];
  const contents = loaded.get(context) ?? new Map<number, AttachmentBody>();
  loaded.set(context, contents);
  const { placed } = planAttachments(context, limits);
  return context.entries.map((entry) => {
    const files: ModelFile[] = [];
    let notes = "";
    for (const each of placed.filter((other) => other.entry === entry)) {
      const { seq, name } = each.attachment;
      const isRead = each.form === "whole" || each.form === "text";
      if (isRead && !contents.has(seq)) contents.set(seq, readAttachment(session, seq));
      const content = contents.get(seq) ?? { type: "", data: "" };
      if (each.form === "whole" && content.data) files.push({ name, type: content.type, data: content.data });
      else notes += `\n${noteOf(each, content, textLimitOf(limits))}`;
    }
    const more = files.length > 0 ? { files } : {};
    if (entry.role === "tool") return { ...entry, text: entry.text + notes, ...more };
    return entry.role === "user"
      ? { ...entry, parts: entry.parts.concat(notes ? { text: notes } : []), ...more }
      : entry;
  });
}
