import { setTimeout as sleep } from "node:timers/promises";
import { AnnalError, blame, type Bridge, type BridgeContext, Registry } from "../../../core/index.ts";
import { table } from "../../../plugins/lib/format.ts";
import { Lines } from "../../../tui/line/lines.ts";
import { reserveStandardOutput } from "../../../tui/terminal/output.ts";
import { runInChildProcess, takePeer } from "../../services/bridge-peer.ts";
import { BridgeSessions } from "../bridge-sessions.ts";
import { BUILT_INS } from "../../services/built-ins.ts";
import { Stopped, whenStopped } from "../../services/signals.ts";
import type { Invocation } from "../invocation.ts";
import { print } from "../output.ts";
import { signalOf } from "../progress.ts";
import { endBackgroundWork, slashCommandsOf } from "./slash.ts";
import { installationSecret } from "../../services/sync/secrets.ts";

const GRACE_MS = 2000;

/** Loads only the built-in plugins, since help and completion must work with no home or a broken configuration. */
export async function builtInRegistry(): Promise<Registry> {
  const registry = new Registry();
  for (const [name, plugin] of Object.entries(BUILT_INS))
    await registry.load({ name, origin: "built-in" }, () => plugin);
  return registry;
}

export const builtInBridges = async (): Promise<Bridge[]> => (await builtInRegistry()).items("bridge");

function section(title: string, meanings: Record<string, string> = {}, start = ""): string {
  const rows = Object.entries(meanings).map(([typed, meaning]) => [`  ${start}${typed}`, meaning]);
  return rows.length > 0 ? `${title}:\n${table(rows)}\n\n` : "";
}

function helpOf({ name, description, usage, flags, example }: Bridge): string {
  const sections = [
    section("Commands", usage, `annal ${name} `),
    section("Options", flags),
    section("Examples", example && { [example[0]]: example[1] }),
  ];
  return `annal ${name}\n\n${description}\n\n${sections.join("")}See \`annal --help\` for the common flags.`;
}

/** Resolves to false if no plugin has a bridge of this name. */
export async function runBridge(invocation: Invocation, name: string, args: string[]): Promise<boolean> {
  const wantsHelp = ["--help", "-h"].includes(args.find((arg) => ["--", "--help", "-h"].includes(arg)) ?? "");
  const peer = await takePeer();
  const needsPeer = (bridge?: Bridge): boolean => bridge?.protocol === true && !peer && !wantsHelp;
  // This check comes before the user's plugins load, since they may print while loading.
  if (needsPeer((await builtInBridges()).find((each) => each.name === name)))
    return runInChildProcess().then(() => true);
  await invocation.warnOfSetup();
  const bridge = (await invocation.setup()).registry.find("bridge", name);
  if (!bridge) return false;
  // A bridge that lists no flags handles --help itself.
  if (bridge.item.flags && wantsHelp) return print(helpOf(bridge.item)).then(() => true);
  // A bridge may print its own results.
  reserveStandardOutput(false);
  if (needsPeer(bridge.item)) return runInChildProcess().then(() => true);

  invocation.role = "chat";
  const sessions = new BridgeSessions(invocation);
  const stopped = whenStopped();
  const signal = signalOf(stopped);
  let lines: Lines | undefined;
  const context: BridgeContext = {
    home: invocation.home.path,
    cwd: invocation.cwd,
    json: invocation.flags.json === true,
    askHidden: (question) => (lines ??= new Lines()).askHidden(question, signal),
    dialog: () => ({ ...(lines ??= new Lines()).dialog, signal }),
    signal,
    installation: (transport) => installationSecret(invocation.home, transport),
    peer,
    open: (match, placement) => sessions.open(match, placement),
    create: (options) => sessions.create(options),
    commands: (session) => slashCommandsOf(sessions.invocationOf(session)),
    openOwn: (key, placement) => sessions.openCurrentOf(`${name}:${key}`, placement),
  };
  const work = Promise.resolve().then(() => bridge.item.run(args, context));
  try {
    const result = await Promise.race([stopped, work]);
    if (typeof result === "string") await print(result);
    return true;
  } catch (error) {
    if (!(error instanceof Stopped)) {
      throw error instanceof AnnalError ? error : blame(bridge.plugin, `bridge ${name}`, error);
    }
    await Promise.race([work.catch(() => {}), sleep(GRACE_MS)]);
    throw error;
  } finally {
    await endBackgroundWork().finally(() => sessions.close());
  }
}
