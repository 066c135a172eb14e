// The rows of the method table that only read or wait.
import type { Verified } from "../journal/verify.ts";
import { contextOfRequest } from "../memory/context.ts";
import { describeSummary } from "../memory/summaries.ts";
import { printView } from "../memory/view.ts";
import type { Message, SessionEvent } from "../session/events.ts";
import { usageRows } from "../session/projection.ts";
import type { Session } from "../session/session.ts";
import { verifyFrom, verifyProjection } from "./verify-stored.ts";
import { readAttachment } from "./attachments.ts";
import { method } from "./method.ts";
import { count, flag, json, line, range, text } from "./params.ts";
import { recalledAmong } from "./recalled.ts";
import { entriesToSend } from "./sent-attachments.ts";
import type { ContextReport, DatedLine, Status } from "./types.ts";
import { readViewInSlices } from "./view-size.ts";

const PAGE_CHARACTERS = 1_000_000;

/** Only what is on disk is shown, so that no reader holds an event that a crash could take back. */
async function pageOf<Item>(
  session: Session,
  { from, limit }: { from: number; limit: number },
  total: number,
  read: (at: number) => Item,
): Promise<Item[]> {
  await session.durable().catch(() => {});
  const items: Item[] = [];
  for (let at = Math.max(0, from), size = 0; at < Math.min(from + limit, total) && size < PAGE_CHARACTERS; at++) {
    items.push(read(at));
    size += JSON.stringify(items.at(-1)).length;
  }
  return items;
}

export const READING_METHODS = {
  status: method({
    doc: "The session's size, head, settings, usage and pending work.",
    async run({ agent, sync }): Promise<Status> {
      const status = agent.status();
      return { ...status, queue: [...status.queue, ...(sync?.held ?? [])], sync: sync?.status };
    },
  }),
  result: method({
    doc: "Waits for the turn that takes a message, and returns `{outcome, text, error?, atCap?}`.",
    params: (z) => z.object({ id: z.string() }),
    waits: true,
    async run({ queue, sync }, { id }) {
      if (sync?.held.some((each) => each.id === id)) await sync.queued(id);
      return queue.result(id);
    },
  }),
  idle: method({
    doc: "Waits until no turn is running or can start.",
    waits: true,
    async run({ queue, sync }) {
      await sync?.queued().catch(() => {});
      await queue.idle();
    },
  }),
  view: method({
    doc: "The view, as `{text, lines}`.",
    async run({ session, view }) {
      await readViewInSlices({ session, view });
      return { text: printView(view.current().lines), lines: [...view.current().lines] };
    },
  }),
  lendView: method({
    doc: "The view in up to `bytes`, for a side session, as `{lines?}`. They are missing if the chat is kept from the model `forModel`.",
    params: (z) => z.object({ bytes: count(z), forModel: z.string() }),
    run: ({ side }, { bytes, forModel }) => side.lendView(bytes, forModel),
  }),
  zoom: method({
    doc: "Opens a line into its halves, or a leaf into its message.",
    params: line,
    run: async ({ tree }, { id, n }) => tree.zoom({ id, n }),
  }),
  messages: method({
    doc: "A page of messages. A page ends early after about a megabyte, and is empty only past the end.",
    params: range,
    run: ({ session, agent }, page) =>
      pageOf(session, page, session.state.messages, (id): Message => {
        const message = session.message(id);
        const display = agent.displayOf(message);
        return display ? { ...message, display } : message;
      }),
  }),
  recalled: method({
    doc: "The older talk that was brought up for the messages in a range, as a list of `{message, recalled}`.",
    params: (z) => z.object({ from: count(z), limit: count(z).check(z.maximum(1000)) }),
    run: async ({ session }, { from, limit }) => recalledAmong(session, from, limit),
  }),
  attachment: method({
    doc: "The content of one of a message's `attachments`, as `{type, data, text?}`. `data` is base64.",
    params: (z) => z.object({ seq: count(z) }),
    run: async ({ session }, { seq }) => readAttachment(session, seq),
  }),
  events: method({
    doc: "A page of events.",
    params: range,
    run: ({ session }, page): Promise<SessionEvent[]> =>
      pageOf(session, page, session.state.events, (seq) => session.event(seq)),
  }),
  lines: method({
    doc: "A page of the lines that span `n` messages, as they stood at the event `asOf`. It counts lines, so `from` is `id / n`.",
    params: (z) => z.extend(range(z), { n: count(z), asOf: z.optional(count(z)) }),
    async run({ session, tree }, { n, asOf = Infinity, ...page }) {
      tree.check({ id: 0, n });
      return pageOf(session, page, Math.floor(session.state.messages / n), (at): DatedLine => {
        const id = at * n;
        const found = tree.line({ id, n }, asOf);
        const written = found?.sources.every((seq) => seq <= asOf) ? found.text : undefined;
        const { date } = session.message(id);
        const erased = found?.erased && { erased: found.erased };
        return { id, n, text: written, dates: [date, n === 1 ? date : session.message(id + n - 1).date], ...erased };
      });
    },
  }),
  summaries: method({
    doc: "The summaries among a page of lines, counted as in `lines`.",
    params: (z) => z.extend(range(z), { n: count(z) }),
    async run({ session, tree }, { n, from, limit }) {
      tree.check({ id: 0, n });
      const length = Math.min(limit, Math.floor(session.state.messages / n) - from);
      return Array.from({ length }, (_, at) => describeSummary(session, { id: (from + at) * n, n }) ?? []).flat();
    },
  }),
  hasOrigins: method({
    doc: "For each origin, whether a message here has it.",
    params: (z) => z.object({ origins: z.array(z.string()) }),
    run: async ({ session }, { origins }) => origins.map((origin) => session.hasOrigin(origin)),
  }),
  request: method({
    doc: "What the model saw in a request, rebuilt from the journal and checked against its digest. With `erased`, an erasure has changed it since, and it has no digest.",
    params: (z) => z.object({ seq: count(z) }),
    async run({ session, tree }, { seq }): Promise<Omit<ContextReport, "window"> & { digest: string; erased?: true }> {
      const context = await contextOfRequest(session, tree, seq);
      const {
        body: { model, digest, takes },
        erased,
      } = session.event<"request">(seq);
      return { model, digest, erased, ...context.preamble, entries: entriesToSend(session, context, takes) };
    },
  }),
  prepare: method({
    doc: "Says that a message follows soon, so that the host loads what its request needs. Nothing is sent or journaled.",
    run: ({ agent }) => agent.prepare(),
  }),
  context: method({ doc: "What the next turn would see.", run: ({ agent }) => agent.context() }),
  usage: method({
    doc: "Tokens and cost, by day, role and model.",
    run: ({ session }) => usageRows(session.journal, session.state),
  }),
  instructions: method({ doc: "The instruction files in effect.", run: async ({ agent }) => agent.instructions() }),
  tools: method({ doc: "The tools, and what the mode does with each.", run: async ({ agent }) => agent.tools() }),
  plugins: method({ doc: "The plugins, and what each provides.", run: async ({ plugins }) => plugins.describe() }),
  suggestMentions: method({
    doc: "What plugins offer for an `@` mention that begins with `start`, as a list of `{word, detail?}`.",
    params: (z) => z.object({ start: z.string() }),
    run: ({ plugins }, { start }) => plugins.suggestMentions(start),
  }),
  commands: method({
    doc: "The slash commands that `command` runs. `wanted` is a name that the user has entered, which a plugin may wait for. `noPrompts` leaves out the prompt commands, which take time to find.",
    params: (z) => z.object({ wanted: text(z), noPrompts: flag(z) }),
    run: ({ plugins }, which) => plugins.commands(which),
  }),
  query: method({
    doc: "Asks a plugin's query, and returns `{result}`. `forModel` names a model that is to see the result, so that it gets no message that is kept from it.",
    params: (z) => z.object({ name: z.string(), input: z.optional(json(z)), forModel: text(z) }),
    run: async ({ plugins }, query) => ({ result: await plugins.run("query", query) }),
  }),
  verify: method({
    doc: "Checks every signature and link, and that the chain reaches `head`. With `from`, it checks only the events from there on, and gives no projection.",
    params: (z) => z.object({ head: text(z), from: z.optional(count(z)) }),
    run({ session: { journal, state }, live }, { head, from = 0 }): Promise<Verified & { projection?: string }> {
      const report = live.reporter("Verifying", state.events);
      return from > 0 ? verifyFrom(journal, from, head, report) : verifyProjection(journal, state, head, report);
    },
  }),
};
