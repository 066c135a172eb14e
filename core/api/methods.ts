// The boundary's methods, one row each. The client's type, the socket's validation and the reference come from here.
import type * as Zod from "zod/mini";
import { READ_ONLY } from "../journal/journal.ts";
import { VISIBILITIES } from "../journal/keys.ts";
import { KINDS, RESOLUTIONS } from "../session/events.ts";
import type { SettingsChange } from "../session/settings.ts";
import { ERASURE_METHODS } from "./erasure-methods.ts";
import type { MethodContext } from "./method-context.ts";
import { type Method, method } from "./method.ts";
import { count, files, flag, json, line, text } from "./params.ts";
import { checkSettings, oneOf } from "./parse-settings.ts";
import { READING_METHODS } from "./reading-methods.ts";
import type { SyncRequest } from "./sync.ts";
import type { BundleRequest, ForkOptions, History, Input } from "./types.ts";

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
  ...READING_METHODS,
};

export const rowOf = (name: string): Method<unknown> =>
  (METHODS as Record<string, Method<never>>)[name] as Method<unknown>;
