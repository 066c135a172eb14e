// Finds the sandbox that applies to a launch, and has it decide on a command and start it.
import { isDeepStrictEqual } from "node:util";
import type { ProcessSpec } from "../api/plugin-context.ts";
import type { SandboxDecision, SandboxLimits } from "../api/sandbox.ts";
import type { CheckedCall, ProcessContext, Sandbox, SandboxContext, SandboxProcessContext, Tool } from "../api/tool.ts";
import type { Status } from "../api/types.ts";
import type { Confinement } from "../session/events.ts";
import type { Mode } from "../session/settings.ts";
import { abortable, withController } from "../util/abort.ts";
import { messageOf } from "../util/errors.ts";
import { copyJson } from "../util/json.ts";
import { settingsOf } from "./chat-settings.ts";
import { askWhileRunning } from "./consents.ts";
import { foldersOf } from "./folders.ts";
import type { Registered, Registry } from "./registry.ts";
import { remember, rulesFor } from "./rules.ts";
import type { Environment, HostConfig, Launch, Runtime } from "./runtime.ts";

/** Grants are kept as the rules of a tool with this name would be. */
export const SANDBOX_RULES = "sandbox";
export const NO_SANDBOX: Confinement = { name: "none" };
/** The first check waits, so that it does not slow the launch. */
const FIRST_CHECK_MS = 150;

/** The sandbox for commands in this mode, unless the user has turned it off. It may yet fail to start. */
export function sandboxIn(
  mode: Mode,
  { registry, config }: { registry: Registry; config: HostConfig },
  env: Environment,
): Registered<Sandbox> | undefined {
  const isOff = config.permissions.sandbox === false || env.ANNAL_SANDBOX?.trim().toLowerCase() === "off";
  return !isOff && (mode === "review" || mode === "plan") ? registry.all("sandbox").at(-1) : undefined;
}

/** An outsider gets no shell in `plan` mode, since a sandboxed command can read beyond the project. */
function sandboxOf(host: Runtime, launch: Launch): Registered<Sandbox> | undefined {
  const { mode } = settingsOf(host, launch);
  return launch.outsider && mode === "plan" ? undefined : sandboxIn(mode, host, launch.env ?? host.environment);
}

/** Whether each sandbox could start when it was last checked. Undefined while the first check is under way. */
const canStart = new WeakMap<Sandbox, boolean | undefined>();

export async function problemOf(sandbox: Sandbox, folders: string[]): Promise<string | undefined> {
  const problem = await (async () => sandbox.problem(folders))().catch(messageOf);
  canStart.set(sandbox, problem === undefined);
  return problem;
}

/** Starts the check that `describeSandbox` waits for, so that its processes run while the context is prepared. */
export function checkSandboxAhead(host: Runtime, launch: Launch): void {
  const sandbox = sandboxOf(host, launch)?.item;
  if (sandbox && !canStart.has(sandbox)) void problemOf(sandbox, foldersOf(launch));
}

/** Undefined in `chat` mode, and until the sandbox has been checked. Clients are told when that is done. */
export function sandboxStatusOf(host: Runtime, launch: Launch): Status["sandbox"] {
  if (!host.registry.items("sandbox").length || settingsOf(host, launch).mode === "chat") return undefined;
  const sandbox = sandboxOf(host, launch)?.item;
  if (!sandbox) return "off";
  if (!canStart.has(sandbox) && launch.attended) {
    canStart.set(sandbox, undefined);
    const check = (): void =>
      void problemOf(sandbox, foldersOf(launch)).then(() => host.live.notify({ type: "sandbox" }));
    setTimeout(check, FIRST_CHECK_MS).unref();
  }
  const known = canStart.get(sandbox);
  return known === undefined ? undefined : known ? "on" : "unavailable";
}

/** What the sandbox makes of a tool's calls, as far as is known. Undefined if it has no say in them. */
export function sandboxPermissionOf(host: Runtime, launch: Launch, tool: Tool): "runs" | "asks" | undefined {
  const sandbox = tool.command && sandboxOf(host, launch)?.item;
  return sandbox && (launch.outsider || canStart.get(sandbox) === false ? "asks" : "runs");
}

/** The fact for the model's status block. */
export async function describeSandbox(host: Runtime, launch: Launch, signal: AbortSignal): Promise<string[]> {
  const { plugin, item: sandbox } = sandboxOf(host, launch) ?? {};
  if (!sandbox) return [];
  const problem = await abortable(problemOf(sandbox, foldersOf(launch)), signal);
  if (problem !== undefined) return [`Sandbox: none, so the user approves each command, since ${problem}`];
  const description = sandbox.describe(host.contextFor(plugin!, launch, signal));
  return [launch.outsider ? `${description} In this turn the owner must still approve each command.` : description];
}

export function pluginFilesOf(host: Runtime): string[] {
  return [...host.registry.pluginPaths(), ...host.configuration().trustedFiles];
}

/** How one command is to run. */
export interface CommandPlan {
  confinement: Confinement;
  /** What the user must agree to, whatever the tool's rules and overrides say. */
  ask?: string;
  grants?: string[];
  /** Why the sandbox cannot start. */
  problem?: string;
  /** Missing for a command that runs outside. */
  wrap?(
    this: void,
    process: ProcessSpec,
    more: Pick<ProcessContext, "purpose" | "call" | "onExit">,
  ): Promise<ProcessSpec>;
}

/** Plans the commands of one turn. */
export class CommandPlanner {
  private readonly grantedForTurn = new Set<string>();

  constructor(
    private readonly host: Runtime,
    private readonly launch: Launch,
    private readonly signal: AbortSignal,
  ) {}

  /** Whether the call has started before, as ahead of a crash, with at least the freedom that it would have now. */
  ranAsFreely(call: number, confinement: Confinement): boolean {
    const { session } = this.host;
    for (let seq = session.state.events - 1, first = session.message(call).seq; seq > first; seq--) {
      const event = session.event(seq);
      if (event.type !== "call.started" || event.body.call !== call) continue;
      const { sandbox = NO_SANDBOX } = event.body;
      return sandbox.name === NO_SANDBOX.name || isDeepStrictEqual(sandbox, copyJson(confinement));
    }
    return false;
  }

  /** Undefined if the call is no command, or no sandbox applies. */
  async plan({ command, byPlugin }: CheckedCall, limits: SandboxLimits): Promise<CommandPlan | undefined> {
    const { host, launch, signal } = this;
    const { mode } = settingsOf(host, launch);
    // Nobody approves a plugin's command, so it is confined in every mode but `auto`.
    const env = launch.env ?? host.environment;
    const found =
      command && (byPlugin ? sandboxIn(mode === "auto" ? mode : "review", host, env) : sandboxOf(host, launch));
    if (!found) return undefined;
    const { plugin, item: sandbox } = found;
    const problem = await abortable(problemOf(sandbox, foldersOf(launch)), signal);
    if (problem !== undefined) {
      return {
        confinement: NO_SANDBOX,
        problem,
        ask: mode === "plan" ? "With no sandbox, it could change files." : undefined,
      };
    }

    const contextNow = (): SandboxContext => this.contextFor(plugin, limits);
    const deciding = async (): Promise<SandboxDecision> => sandbox.decide(structuredClone(command), contextNow());
    const { ask, grants, ...decided } = await abortable(deciding(), signal).catch((error: unknown) => {
      throw host.registry.blameUnlessBuiltIn(plugin, `sandbox ${sandbox.name}`, error);
    });
    if (!decided.confinement) return { confinement: NO_SANDBOX, ask: ask ?? "It runs outside the sandbox." };
    const confinement = { ...decided.confinement, name: sandbox.name };
    const request: SandboxProcessContext["request"] = (grant, title, open) =>
      withController(signal, (asking) => {
        open.addEventListener("abort", () => asking.abort());
        return this.request(plugin, command.line, grant, title, asking.signal);
      });
    const wrap: CommandPlan["wrap"] = async (process, more) =>
      sandbox.wrap(process, { ...contextNow(), ...more, confinement, request });
    return { confinement, ask, grants, wrap };
  }

  private contextFor(plugin: string, limits: SandboxLimits): SandboxContext {
    const { host, launch, signal } = this;
    const masker = host.session.masker();
    return {
      ...host.contextFor(plugin, launch, signal),
      ...limits,
      // What the owner has granted for their own work is not an outsider's to use.
      grants: launch.outsider ? [] : [...rulesFor(host, launch.cwd, SANDBOX_RULES), ...this.grantedForTurn],
      pluginFiles: pluginFilesOf(host),
      secrets: { find: (text) => masker.find(text), learn: (path, text) => masker.learn(path, text) },
    };
  }

  private async request(
    plugin: string,
    line: string,
    grant: string,
    title: string,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { host, launch } = this;
    const detail = { text: line, format: "command" as const };
    const answer = await askWhileRunning(host, launch, signal, { plugin, title, detail, rules: [grant] });
    if (answer?.choice === "turn") this.grantedForTurn.add(grant);
    if (answer?.choice === "always") await remember(host, launch.cwd, SANDBOX_RULES, [grant]);
    return answer !== undefined && answer.choice !== "no";
  }
}
