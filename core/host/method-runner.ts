// Runs the rows of the method table against a host, for one client.
import { offeredTools } from "../agent/approval.ts";
import { instructionFiles } from "../agent/briefing.ts";
import { displayOf } from "../agent/call-display.ts";
import { settingsOf } from "../agent/chat-settings.ts";
import { checkChoices } from "../agent/choice.ts";
import { clearChat } from "../agent/clear.ts";
import { folderAt } from "../agent/folders.ts";
import { CompactorLineWriter } from "../agent/line-writer.ts";
import { suggestMentions } from "../agent/mentions.ts";
import { describeTools, withRules } from "../agent/permission.ts";
import { noteModeChange } from "../agent/plan-mode.ts";
import { prepareTurn } from "../agent/prepare.ts";
import type { Launch } from "../agent/runtime.ts";
import { restartCount } from "../agent/spending.ts";
import { TurnContext } from "../agent/turn-context.ts";
import { WarmContext } from "../agent/warm-context.ts";
import { methodsOf } from "../api/client.ts";
import type { MethodContext } from "../api/method-context.ts";
import { rowOf } from "../api/methods.ts";
import type { ForkOptions, Input } from "../api/types.ts";
import type { Address } from "../memory/tree.ts";
import { PURGE_KEY, Session } from "../session/session.ts";
import type { Settings, SettingsChange } from "../session/settings.ts";
import { withController } from "../util/abort.ts";
import { AnnalError, CLOSED } from "../util/errors.ts";
import { copyJson } from "../util/json.ts";
import { addHistory } from "./add-history.ts";
import { Host } from "./host.ts";
import { lendView } from "./lend-view.ts";
import { runInPlugin } from "./main-chat-access.ts";
import { receive } from "./receive.ts";
import { addReport } from "./report-text.ts";
import { runOnce } from "./send-once.ts";
import { listCommands, runCommand } from "./slash-commands.ts";
import { statusOf } from "./status.ts";
import { READING_METHODS } from "../api/reading-methods.ts";

export class MethodRunner {
  private rewriter: { session: Session; writer: CompactorLineWriter } | undefined;
  private readonly forks = new Map<AbortController, Promise<string>>();

  constructor(
    private readonly host: Host,
    private readonly launch: Launch,
  ) {}

  /** As over a socket, the result is plain JSON and shares no object with the host. */
  async call(name: string, params: unknown = {}): Promise<unknown> {
    const { host, launch } = this;
    const row = rowOf(name);
    const run = async (given: unknown): Promise<unknown> => {
      while (host.swapping) await host.swapping;
      const { session } = host;
      return host
        .runAs(launch, () => row.run(this.context(), given))
        .catch((error: unknown) => {
          // A read that a swap of the store has cut short runs again on the new one.
          const wasSwapped =
            error === CLOSED && !host.closing && (host.swapping !== undefined || host.session !== session);
          if (wasSwapped && name in READING_METHODS) return run(given);
          throw error;
        });
    };
    const afterPull = (given: unknown): Promise<unknown> =>
      row.writes && host.sync ? host.sync.afterPull(() => run(given)) : run(given);
    while (host.swapping) await host.swapping;
    return copyJson(await runOnce(() => host.session, name, afterPull, params));
  }

  /** Resolves once their files are removed. */
  async stopForks(reason: AnnalError): Promise<void> {
    for (const stop of this.forks.keys()) stop.abort(reason);
    await Promise.allSettled(this.forks.values());
  }

  private context(): MethodContext {
    const { host, launch } = this;
    const { tree, view, live, sync, inbox, registry, setup } = host;
    return {
      caller: launch,
      // The store may be swapped while a method waits.
      get session() {
        return host.session;
      },
      tree,
      view,
      live,
      sync,
      queue: {
        submit: (input) => this.submit(input),
        claim: (input) => inbox.claim(input, launch),
        arrived: inbox.arrived,
        withdraw: (input) => inbox.withdraw(input),
        cancel: (input) => inbox.cancel(input),
        resolve(choice) {
          host.start("needed");
          return inbox.resolve(choice, launch);
        },
        result: (input) => inbox.result(input),
        idle: () => inbox.arrived.then(() => inbox.idle()),
      },
      agent: {
        start: (summaries) => host.startFor(launch, summaries),
        set: (change) => this.set(change),
        addFolder: (path) => void (launch.folders ??= []).push(folderAt(path)),
        status: () => statusOf(host, launch),
        prepare: () => prepareTurn(host, launch),
        context: () => new TurnContext(host, launch, host.signal).preview(),
        dropContext: () => WarmContext.forget(host),
        clear: () => clearChat(host),
        instructions: () => instructionFiles(host, launch, host.signal),
        displayOf: (message) => displayOf(host.registry, message),
        tools: () =>
          withRules(
            describeTools(offeredTools(host, launch), settingsOf(host, launch).mode, host.config),
            host,
            launch.cwd,
          ),
      },
      memory: {
        addHistory(history) {
          host.noteWorker(launch);
          return addHistory(host.session, history);
        },
        summarize(free) {
          host.noteWorker(launch);
          host.start("needed");
          return host.summaries.finish(host.signal, free);
        },
        rewrite: (line) => this.rewrite(line),
      },
      side: {
        lendView: (bytes, forModel) => lendView(host, bytes, forModel),
        report: (ending) => host.reports.report(launch, ending),
        addReport: (report) => addReport(host, launch, report),
      },
      plugins: {
        describe: () => registry.describePlugins(),
        suggestMentions: (start) => suggestMentions(host, launch, start),
        commands: (which) => listCommands(host, launch, which),
        command: (entered) =>
          runCommand(
            host,
            launch,
            methodsOf((method, params) => this.call(method, params)),
            entered,
          ),
        run: (kind, call) => runInPlugin(host, launch, kind, call),
        reload: host.reload,
      },
      store: {
        fork: (options) => this.fork(options),
        stopForks: () => this.stopForks(new AnnalError("input", "The fork was stopped, and nothing of it is kept.")),
        bundle: (request) => setup.services.bundle(host, request),
        receive: (events) => receive(host.session, events).finally(() => this.finishErasure()),
        eraser: () => setup.services.eraser(host),
        sync: async (request) => (await setup.services.sync(host)).request(request, launch),
      },
    };
  }

  private async submit({ id = this.host.world.random(8).toString("hex"), ...input }: Input): Promise<{ id: string }> {
    const { host, launch } = this;
    host.noteWorker(launch);
    const queue = (): Promise<void> => host.runAs(launch, () => host.inbox.submit(id, input, launch));
    await (host.sync ? host.sync.submit({ ...input, id }, launch, queue) : queue());
    return { id };
  }

  private async set(change: SettingsChange): Promise<void> {
    const { host, launch } = this;
    const { session, inbox, live } = host;
    if (inbox.current?.parent && "mode" in change) {
      throw new AnnalError("usage", "A child that is working has its parent's mode; change it there, or /cancel here.");
    }
    await host.refresh(launch).catch(() => {});
    checkChoices(host, change);
    const noted = change.mode === undefined ? undefined : noteModeChange(host, launch, change.mode);
    noted?.catch(() => {});
    session.append("settings", change);
    // What the user sets now outweighs the flag that they launched with.
    for (const name of Object.keys(change)) delete launch.flags[name as keyof Settings];
    inbox.overrule(Object.keys(change));
    // There is one compactor for all terminals.
    if ("compactor" in change) for (const { flags } of live.launches) delete flags.compactor;
    await Promise.all([noted, "maxCost" in change && restartCount(host), session.durable()]);
  }

  private async finishErasure(): Promise<void> {
    const { host } = this;
    if (host.session.journal.store.get(PURGE_KEY)) await (await host.setup.services.eraser(host)).finishAll();
  }

  private rewrite(line: Address): Promise<boolean> {
    const { host, launch } = this;
    if (this.rewriter?.session !== host.session) {
      this.rewriter = {
        session: host.session,
        writer: new CompactorLineWriter(host, () => host.summaryLaunchFor(launch)),
      };
    }
    const { writer } = this.rewriter;
    return withController(host.signal, ({ signal }) => writer.rewrite(line, signal));
  }

  private fork(options: ForkOptions): Promise<string> {
    const stop = new AbortController();
    const made = this.host.setup.services.fork(this.host, options, stop.signal).finally(() => this.forks.delete(stop));
    this.forks.set(stop, made);
    return made;
  }
}
