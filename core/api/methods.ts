// The boundary's methods, one row each. The client's type, the socket's validation and the reference come from here.
import type * as Zod from "zod/mini";
import type { JsonObject } from "../journal/event.ts";
import { READ_ONLY } from "../journal/journal.ts";
import { VISIBILITIES } from "../journal/keys.ts";
import type { Verified } from "../journal/verify.ts";
import { contextOfRequest } from "../memory/context.ts";
import { describeSummary } from "../memory/summaries.ts";
import type { Address } from "../memory/tree.ts";
import { printView } from "../memory/view.ts";
import { KINDS, type Message, RESOLUTIONS, type SessionEvent } from "../session/events.ts";
import { usageRows, verifyFrom, verifyProjection } from "../session/projection.ts";
import { Session } from "../session/session.ts";
import { checkSettings, oneOf, type SettingsChange } from "../session/settings.ts";
import { readAttachment } from "./attachments.ts";
import type { MethodContext } from "./method-context.ts";
import { recalledAmong } from "./recalled.ts";
import { entriesToSend } from "./sent-attachments.ts";
import type { SyncRequest } from "./sync.ts";
import type { BundleRequest, ContextReport, DatedLine, ForkOptions, History, Input, Status } from "./types.ts";
import { readViewInSlices } from "./view-size.ts";
import { ERASURE_METHODS } from "./erasure-methods.ts";
import { type Method, method } from "./method.ts";

const PAGE_CHARACTERS = 1_000_000;

const count = (z: typeof Zod): Zod.ZodMiniInt => z.int().check(z.minimum(0));
const text = (z: typeof Zod): Zod.ZodMiniOptional<Zod.ZodMiniString> => z.optional(z.string());
const files = (z: typeof Zod): Zod.ZodMiniOptional<Zod.ZodMiniType<NonNullable<Input["attachments"]>>> =>
  z.optional(z.array(z.object({ name: z.string(), data: z.string() })));
const flag = (z: typeof Zod): Zod.ZodMiniOptional<Zod.ZodMiniBoolean> => z.optional(z.boolean());
const json = (z: typeof Zod): Zod.ZodMiniType<JsonObject> => z.record(z.string(), z.any());
const line = (z: typeof Zod): Zod.ZodMiniType<Address> => z.object({ id: count(z), n: count(z) });
const range = (z: typeof Zod): Zod.ZodMiniObject<{ from: Zod.ZodMiniInt; limit: Zod.ZodMiniInt }> =>
  z.object({ from: z.int(), limit: z.int() });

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

/** Withdraws queued inputs, including those held for a pull. The journal changes before the first await. */
async function withdraw(
  { queue, session, sync }: MethodContext,
  only?: string,
): Promise<{ id: string; text: string }[]> {
  const isWanted = (id: string): boolean => only === undefined || id === only;
  const held = (sync?.held ?? []).flatMap(({ id, text: words }) => (isWanted(id) ? [{ id, text: words }] : []));
  const queued = session.state.queue.flatMap(({ input: id }) => {
    const words = isWanted(id) ? queue.withdraw(id) : undefined;
    return words === undefined ? [] : [{ id, text: words }];
  });
  await Promise.all([sync?.takeBack(held.map(({ id }) => id)), session.durable()]);
  return [...queued, ...held];
}

export const METHODS = {
  submit: method({
    doc: "Queues a message, which is on disk once this returns `{id}`. An `id` acts once. `steer` hands it to the running turn, `call` makes it the user's own call, `outsider` marks words that are not the owner's, `typed` lists the `[from, to]` ranges that the owner typed, `expandedFrom` is the slash command that the text stands for, `wordsEnd` is where `@` mentions stop being expanded, `keepSecrets` sends its secrets as typed, and `attachments` are pictures and PDFs, each `{name, data}` in base64.",
    params: (z): Zod.ZodMiniType<Input> =>
      z.object({
        id: text(z),
        text: z.string(),
        steer: flag(z),
        call: z.optional(z.object({ name: z.string(), input: json(z) })),
        outsider: flag(z),
        typed: z.optional(z.array(z.tuple([count(z), count(z)]))),
        expandedFrom: text(z),
        wordsEnd: z.optional(count(z)),
        keepSecrets: flag(z),
        attachments: files(z),
      }),
    run: ({ queue }, input) => queue.submit(input),
  }),
  withdraw: method({
    doc: "Takes a queued message back, and returns `{text?}`. The text is missing if it was too late.",
    params: (z) => z.object({ id: z.string() }),
    once: true,
    async run(context, { id }): Promise<{ text?: string }> {
      // An input that is not held is in the journal, or waits for a pull to get there.
      if (!context.sync?.held.some((each) => each.id === id)) await context.sync?.queued();
      await context.queue.arrived;
      return { text: (await withdraw(context, id))[0]?.text };
    },
  }),
  claim: method({
    doc: "Tells a new host that these messages are this client's, and returns `{pending}`.",
    params: (z) => z.object({ inputs: z.array(z.string()) }),
    run: async ({ queue }, { inputs }) => ({ pending: inputs.filter((input) => queue.claim(input)) }),
  }),
  cancel: method({
    doc: "Cancels the turn, or only that of `input`, or else dismisses a command's question. `queue` takes back every queued message too. Returns `{cancelled, withdrawn?}`.",
    params: (z) => z.object({ input: text(z), queue: flag(z) }),
    once: true,
    async run(context, { input, queue }): Promise<{ cancelled: boolean; withdrawn?: { id: string; text: string }[] }> {
      await context.queue.arrived;
      const withdrawn = queue ? withdraw(context) : undefined;
      const cancelled = context.queue.cancel(input) || (input === undefined && context.live.dismiss());
      return { cancelled, withdrawn: (await Promise.all([withdrawn, context.session.durable()]))[0] };
    },
  }),
  answer: method({
    doc: "Answers an open question. `text` is a reason or a remark, which the model reads.",
    params: (z) => z.object({ question: z.string(), choice: z.string(), text: text(z) }),
    once: "repeatable",
    run: async ({ live }, { question, ...answer }) => live.answer(question, answer),
  }),
  resolve: method({
    doc: "Settles a call whose outcome is unknown, and returns its result as `{text, failed}`. It calls no model.",
    params: (z) => z.object({ choice: z.enum(RESOLUTIONS) }),
    writes: true,
    once: true,
    async run({ queue }, { choice }) {
      const message = await queue.resolve(oneOf("The choice", choice, RESOLUTIONS));
      return { text: message.text, failed: message.result?.outcome !== "done" };
    },
  }),
  start: method({
    doc: "Resumes what earlier launches left pending, and lets the summaries catch up. Without it, a new message cancels a suspended turn.",
    params: (z) => z.object({ summaries: z.enum(["eager", "needed"]) }),
    run: async ({ agent }, { summaries }) => agent.start(summaries),
  }),
  attend: method({
    doc: "Says whether someone at this client can answer questions. With nobody attending, what needs an answer is refused.",
    params: (z) => z.object({ attended: z.boolean() }),
    async run({ caller, live }, { attended }) {
      caller.attended = attended;
      live.dismissUnattended();
    },
  }),
  set: method({
    doc: "Saves settings in the session: any of the flags of `hello`. `null` clears one.",
    // The values are checked as a user's typed ones are.
    params: (z) => json(z) as Zod.ZodMiniType<SettingsChange>,
    writes: true,
    once: "repeatable",
    run: ({ agent }, change) => agent.set(checkSettings(change)),
  }),
  addFolder: method({
    doc: "Lets this client's messages work in the folder at the absolute `path` too. It is not saved in the session.",
    params: (z) => z.object({ path: z.string() }),
    run: async ({ agent }, { path }) => agent.addFolder(path),
  }),
  rename: method({
    doc: "Gives the session a title.",
    params: (z) => z.object({ title: z.string() }),
    writes: true,
    once: "repeatable",
    async run({ session }, { title }) {
      session.append("session.renamed", { title: String(title) });
      await session.durable();
    },
  }),
  addHistory: method({
    doc: "Adds messages that were said elsewhere, but none whose `origin` is here already. Returns `{added}`.",
    params: (z): Zod.ZodMiniType<History> =>
      z.object({
        messages: z.array(
          z.object({
            kind: z.enum(KINDS),
            text: z.string(),
            date: text(z),
            origin: text(z),
            chained: flag(z),
            position: z.optional(count(z)),
            summaries: z.optional(z.array(z.object({ n: count(z), text: z.string() }))),
          }),
        ),
        free: flag(z),
      }),
    writes: true,
    once: true,
    async run({ memory, session, sync }, history) {
      sync?.requireComplete();
      const added = memory.addHistory(history);
      await session.durable();
      return { added };
    },
  }),
  summarize: method({
    doc: "Waits until every line that can be written is written. With `free`, the extractive compactor writes them.",
    params: (z) => z.object({ free: flag(z) }),
    writes: true,
    async run({ memory, session }, { free }) {
      if (session.journal.writable) await memory.summarize(free);
      await session.durable();
    },
  }),
  rewrite: method({
    doc: "Has this client's compactor write a line's summary again, which it may decline. Returns `{rewritten}`.",
    params: line,
    writes: true,
    async run({ memory, session, tree }, { id, n }) {
      if (!session.journal.writable) throw READ_ONLY;
      tree.check({ id, n });
      const rewritten = await memory.rewrite({ id, n });
      await session.durable();
      return { rewritten };
    },
  }),
  compact: method({
    doc: "Ends the warm context and merges the view down to its smaller size. Returns its bytes as `{before, after}`.",
    writes: true,
    once: "repeatable",
    async run({ session, view, agent }) {
      const before = view.current().bytes;
      agent.dropContext();
      view.merge("asked");
      await session.durable();
      return { before, after: view.current().bytes };
    },
  }),
  clear: method({
    doc: "Puts the latest work aside, between turns. The next turn opens a fresh context with no recent talk. No message is lost.",
    writes: true,
    once: "repeatable",
    run: ({ agent, queue }) => queue.arrived.then(() => agent.clear()),
  }),
  reload: method({
    doc: "Loads the plugins again, for every session of the host's process. Returns `{notices}` of what was passed over.",
    run: async ({ plugins }) => ({ notices: await plugins.reload() }),
  }),
  sync: method({
    doc: "Pushes, pulls, makes a link, reports, forgets a remote, or goes on without what is missing.",
    params: (z) =>
      z.object({
        action: z.enum(["push", "pull", "link", "status", "forget", "skip"]),
        url: text(z),
        link: text(z),
        check: flag(z),
        confirmed: flag(z),
        follow: flag(z),
        write: flag(z),
      }) as Zod.ZodMiniType<SyncRequest>,
    run: ({ store }, request) => store.sync(request),
  }),
  command: method({
    doc: "Runs a slash command, and returns `{text?}`. If it sends a prompt, `data` follows that and `attachments` go with it. With an `id`, the prompt has that id and waits for a turn of its own.",
    params: (z) => z.object({ name: z.string(), args: z.string(), id: text(z), data: text(z), attachments: files(z) }),
    writes: true,
    once: true,
    run: async ({ plugins }, entered): Promise<{ text?: string }> => ({
      text: await plugins.command(entered),
    }),
  }),
  mutate: method({
    doc: "Runs a plugin's mutation, and returns `{result}`.",
    params: (z) => z.object({ name: z.string(), input: z.optional(json(z)) }),
    writes: true,
    once: true,
    run: async ({ plugins }, mutation) => ({ result: await plugins.run("mutation", mutation) }),
  }),
  report: method({
    doc: "Has a side session report its new work to the main chat now, with the work's `outcome` and `files` if they are given. An `id` acts once. Returns `{reported}`.",
    params: (z) => z.object({ outcome: text(z), files: z.optional(z.array(z.string())), id: text(z) }),
    once: "repeatable",
    run: async ({ side }, ending) => ({ reported: await side.report(ending) }),
  }),
  addReport: method({
    doc: "Adds a side session's report as a `work` message, after its plugins' `events`, unless its `id` is here already.",
    params: (z) =>
      z.object({
        id: z.string(),
        text: z.string(),
        events: z.optional(z.array(z.object({ type: z.string().check(z.startsWith("plugin:")), body: json(z) }))),
        ownServer: z.optional(z.object({ providers: z.array(z.string()), text: z.string() })),
      }),
    writes: true,
    run: ({ side }, report) => side.addReport(report),
  }),
  fork: method({
    doc: "Copies the chat into a new session, up to the event `at`, a seq or a hash. Returns `{session}`.",
    params: (z): Zod.ZodMiniType<ForkOptions> =>
      z.object({
        at: z.optional(z.union([count(z), z.string()])),
        title: text(z),
        project: text(z),
        visibility: z.optional(z.enum(VISIBILITIES)),
      }),
    once: true,
    run: async ({ store }, options) => ({ session: await store.fork(options) }),
  }),
  stopFork: method({
    doc: "Gives up the forks that this client is still copying, as closing it does.",
    run: ({ store }) => store.stopForks(),
  }),
  bundle: method({
    doc: "Writes a bundle to the absolute path `file`, and returns `{events, head, children, damagedChildren}`. A backup holds the keys and the child sessions.",
    params: (z): Zod.ZodMiniType<BundleRequest> =>
      z.object({ file: z.string(), password: z.string(), kind: z.enum(["share", "backup"]) }),
    run: ({ store }, request) => store.bundle(request),
  }),
  receive: method({
    doc: "Extends the journal with events from outside, once they are verified. Returns `{added}`.",
    params: (z) => z.object({ events: z.array(z.unknown()) }),
    run: async ({ store }, { events }) => ({ added: await store.receive(events) }),
  }),

  ...ERASURE_METHODS,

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
    async run({ session, view, tree }) {
      await readViewInSlices({ session, view });
      return { text: printView(view.current().lines), lines: view.current().lines.map((each) => tree.marked(each)) };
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
        const erased = found && tree.marked(found).erased && { erased: true as const };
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

export const rowOf = (name: string): Method<unknown> =>
  (METHODS as Record<string, Method<never>>)[name] as Method<unknown>;
