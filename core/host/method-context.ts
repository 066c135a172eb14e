// A client in the host's own process.
import { AnnalError } from "../util/errors.ts";
import { copyJson } from "../journal/event.ts";
import { READ_ONLY } from "../journal/journal.ts";
import { contextOfRequest } from "../memory/context.ts";
import { CompactorLineWriter } from "../agent/line-writer.ts";
import { describeSummary } from "../memory/summaries.ts";
import { printView } from "../memory/view.ts";
import { checkChoices } from "../agent/choice.ts";
import { withController } from "../util/world.ts";
import { offeredTools } from "../agent/approval.ts";
import type { Client, Commands, DatedLine, Notification, Queries } from "../api/types.ts";
import { RESOLUTIONS } from "../session/events.ts";
import { addHistory } from "./add-history.ts";
import type { Host } from "./host.ts";
import { readInstructions } from "../agent/instructions.ts";
import { describeTools, withRules } from "../agent/permission.ts";
import { usageRows, verifyFrom, verifyProjection } from "../session/projection.ts";
import { type Launch, settingsOf } from "../agent/runtime.ts";
import { checkSettings, oneOf, type Settings } from "../session/settings.ts";
import { statusOf } from "./status.ts";
import { TurnContext } from "../agent/turn-context.ts";

const PAGE_CHARACTERS = 1_000_000;

export function connect(host: Host, launch: Launch): Client {
  const subscriptions = new Set<(notification: Notification) => void>();
  let closed = false;
  host.clients += 1;
  host.live.launches.add(launch);
  return {
    session: host.session.id,
    ...methodsOf(host, launch),
    subscribe(subscriber) {
      const listener = (notification: Notification): void => host.runAs(launch, () => subscriber(notification));
      subscriptions.add(listener);
      host.live.listeners.add(listener);
      return () => {
        subscriptions.delete(listener);
        host.live.listeners.delete(listener);
      };
    },
    async close() {
      if (!closed) host.clients -= 1;
      closed = true;
      host.live.launches.delete(launch);
      host.inbox.release(launch);
      if (host.summariser === launch) host.summariser = undefined;
      if (host.clients === 0) await host.close();
      for (const listener of subscriptions) host.live.listeners.delete(listener);
    },
  };
}

/** As over a socket, a client gets plain JSON and shares no object with the host. */
function methodsOf(host: Host, launch: Launch): Commands & Queries {
  const methods = { ...commandsOf(host, launch), ...queriesOf(host, launch) };
  const entries = Object.entries(methods) as [string, (argument: unknown) => Promise<unknown>][];
  const copying = entries.map(([name, method]) => [
    name,
    async (argument: unknown) => copyJson(await host.runAs(launch, () => method(argument))),
  ]);
  return Object.fromEntries(copying) as Commands & Queries;
}

function commandsOf(host: Host, launch: Launch): Commands {
  const { session, inbox, live, registry, view } = host;
  const rewriter = new CompactorLineWriter(host, () => host.summaryLaunchFor(launch));
  const offerCompactor = (): void => {
    host.lastWorker = launch;
    if (launch.flags.compactor || launch.flags.model) host.summariser = launch;
  };
  return {
    async start({ summaries }) {
      offerCompactor();
      host.start(summaries);
      inbox.starters.add(launch);
      if (session.journal.writable) inbox.resume();
    },
    async submit({ id = host.world.random(8).toString("hex"), ...input }) {
      offerCompactor();
      await inbox.submit(id, input, launch);
      return { id };
    },
    async withdraw({ id }) {
      await inbox.arrived;
      const text = inbox.withdraw(id);
      await session.durable();
      return { text };
    },
    claim: async ({ inputs }) => ({ pending: inputs.filter((input) => inbox.claim(input, launch)) }),
    async cancel({ input, queue } = {}) {
      await inbox.arrived;
      const withdrawn = queue ? inbox.withdrawAll() : undefined;
      const cancelled = inbox.cancel(input) || (input === undefined && live.dismiss());
      await session.durable();
      return { cancelled, withdrawn };
    },
    answer: async ({ question, choice, text }) => live.answer(question, { choice, text }),
    async resolve({ choice }) {
      host.start("needed");
      const { text, result } = await inbox.resolve(oneOf("The choice", choice, RESOLUTIONS), launch);
      return { text, failed: result?.outcome !== "done" };
    },
    async attend({ attended }) {
      launch.attended = attended;
      live.dismissUnattended();
    },
    async set(asked) {
      const change = checkSettings(asked);
      if (inbox.current?.parent && "mode" in change) {
        throw new AnnalError(
          "usage",
          "A child that is working has its parent's mode; change it there, or /cancel here.",
        );
      }
      await host.refresh(launch).catch(() => {});
      checkChoices(host, change);
      session.append("settings", change);
      // What the user sets now outweighs the flag that they launched with.
      for (const name of Object.keys(change)) delete launch.flags[name as keyof Settings];
      inbox.overrule(Object.keys(change));
      // There is one compactor for all terminals.
      if ("compactor" in change) for (const { flags } of live.launches) delete flags.compactor;
      await session.durable();
    },
    async rename({ title }) {
      session.append("session.renamed", { title: String(title) });
      await session.durable();
    },
    async addHistory(history) {
      offerCompactor();
      const added = addHistory(session, history);
      await session.durable();
      return { added };
    },
    async summarize({ free } = {}) {
      offerCompactor();
      if (!session.journal.writable) return;
      host.start("needed");
      await host.summaries.finish(host.signal, free);
      await session.durable();
    },
    async rewrite({ id, n }) {
      if (!session.journal.writable) throw READ_ONLY;
      host.tree.check({ id, n });
      const rewritten = await withController(host.signal, ({ signal }) => rewriter.rewrite({ id, n }, signal));
      await session.durable();
      return { rewritten };
    },
    async compact() {
      const before = view.current().bytes;
      view.merge("asked");
      await session.durable();
      return { before, after: view.current().bytes };
    },
    reload: async () => ({ notices: await host.reload() }),
    sync: () => Promise.reject(new AnnalError("usage", "This host does not sync; open the session by itself.")),
    async command({ name, args }) {
      // A command may be what mends the configuration. One that asks a model meets the fault there.
      await host.refresh(launch).catch(() => {});
      const found = registry.find("command", name);
      if (!found) throw new AnnalError("usage", `There is no command /${name}; /help lists them.`);
      try {
        const context = { ...host.contextFor(found.plugin, launch, host.signal), client: methodsOf(host, launch) };
        return { text: (await found.item.run(args, context))?.toString() };
      } catch (error) {
        throw registry.blameUnlessBuiltIn(found.plugin, `command /${name}`, error);
      }
    },
  };
}

function queriesOf(host: Host, launch: Launch): Queries {
  const { session, inbox, registry, tree, view } = host;

  /** Only what is on disk is shown, so that no reader holds an event that a crash could take back. */
  async function page<Item>(from: number, until: number, read: (at: number) => Item): Promise<Item[]> {
    await session.durable().catch(() => {});
    const items: Item[] = [];
    for (let at = Math.max(0, from), size = 0; at < until && size < PAGE_CHARACTERS; at++) {
      items.push(read(at));
      size += JSON.stringify(items.at(-1)).length;
    }
    return items;
  }

  return {
    status: async () => statusOf(host, launch),
    result: ({ id }) => inbox.result(id),
    idle: () => inbox.arrived.then(() => inbox.idle()),
    view: async () => ({ text: printView(view.current().lines), lines: [...view.current().lines] }),
    zoom: async ({ id, n }) => tree.zoom({ id, n }),
    messages: ({ from, limit }) =>
      page(from, Math.min(from + limit, session.state.messages), (id) => session.message(id)),
    events: ({ from, limit }) => page(from, Math.min(from + limit, session.state.events), (seq) => session.event(seq)),
    async lines({ n, from, limit, asOf = Infinity }) {
      tree.check({ id: 0, n });
      return page(from, Math.min(from + limit, Math.floor(session.state.messages / n)), (at): DatedLine => {
        const id = at * n;
        const line = tree.line({ id, n }, asOf);
        const text = line?.sources.every((seq) => seq <= asOf) ? line.text : undefined;
        const { date } = session.message(id);
        return { id, n, text, dates: [date, n === 1 ? date : session.message(id + n - 1).date] };
      });
    },
    async summaries({ n, from, limit }) {
      tree.check({ id: 0, n });
      const length = Math.min(limit, Math.floor(session.state.messages / n) - from);
      return Array.from({ length }, (_, at) => describeSummary(session, { id: (from + at) * n, n }) ?? []).flat();
    },
    hasOrigins: async ({ origins }) => origins.map((origin) => session.hasOrigin(origin)),
    async request({ seq }) {
      const { preamble, entries } = await contextOfRequest(session, tree, seq);
      const { model, digest } = session.event<"request">(seq).body;
      return { model, digest, ...preamble, entries };
    },
    context: () => new TurnContext(host, launch, host.signal).preview(),
    usage: () => usageRows(session.journal, session.state),
    instructions: async () => readInstructions(launch.cwd).files,
    async tools() {
      const tools = describeTools(offeredTools(host, launch), settingsOf(host, launch).mode, host.config);
      return withRules(tools, host, launch.cwd);
    },
    plugins: async () => registry.describePlugins(),
    commands: async () =>
      registry
        .items("command")
        .filter(({ hidden }) => !hidden)
        .map(({ name, description, usage }) => ({ name, description, usage })),
    async query({ name, input = {} }) {
      const found = registry.find("query", name);
      if (!found) throw new AnnalError("not-found", `No plugin answers the query ${name}; see \`annal plugins\`.`);
      try {
        return { result: await found.item.run(copyJson(input), host.contextFor(found.plugin, launch, host.signal)) };
      } catch (error) {
        throw registry.blameUnlessBuiltIn(found.plugin, `query ${name}`, error);
      }
    },
    verify({ head, from = 0 }) {
      const { journal, state } = session;
      const report = host.live.reporter("Verifying", state.events);
      return from > 0 ? verifyFrom(journal, from, head, report) : verifyProjection(journal, state, head, report);
    },
  };
}
