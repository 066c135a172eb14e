import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { AnnalError, shortId } from "../../../core/index.ts";
import { DEMO_NOTICE, Printer } from "../../../tui/line/printer.ts";
import { readAddress } from "../../services/attach/address.ts";
import type { SocketClient } from "../../services/attach/socket-client.ts";
import { whenStopped } from "../../services/signals.ts";
import type { Invocation } from "../invocation.ts";
import { print, tell } from "../output.ts";
import type { CliCommand } from "./command.ts";

const POLL_MS = 20;
const STOP_SECONDS = 30;

async function connectToHost(invocation: Invocation, session: string): Promise<SocketClient | undefined> {
  return (await invocation.sessions()).connect(session, invocation.newLaunch());
}

/** Runs the same command in the background, and passes on what it says until it is ready. */
async function detach(): Promise<void> {
  const args = process.argv.slice(1).filter((arg) => !/^--detach(=|$)/.test(arg));
  const child = spawn(process.execPath, args, { detached: true, stdio: ["ignore", "pipe", "pipe"] });
  child.stderr.pipe(process.stderr);
  const ready = once(child.stdout.setEncoding("utf8"), "data").then(([line]) => print(line as string));
  await Promise.race([ready, once(child, "close").then(([status]) => (process.exitCode = Number(status ?? 1)))]);
}

export const serve: CliCommand<{ detach?: boolean }> = {
  usage: "serve",
  description: "Host the session with no screen, so that work goes on when the terminal closes",
  flags: { detach: { type: "boolean", describe: "Go into the background" } },
  example: ["annal serve --detach", "Then `annal` attaches to it, and `annal stop` ends it"],
  async action(invocation, flags) {
    if (flags.detach) return detach();
    invocation.role = "serve";
    await invocation.warnOfSetup();
    const sessions = await invocation.sessions();
    const ended = Promise.race([
      whenStopped({ outlivesTerminal: true }),
      new Promise<void>((resolve) => (sessions.onStop = resolve)),
    ]);
    const client = await invocation.openCurrent();
    const { session } = client;
    const other = sessions.hostOf(session) ? undefined : await connectToHost(invocation, session);
    await other?.close();
    if (other?.welcome.role === "serve") {
      throw new AnnalError(
        "locked",
        `Process ${other.welcome.pid} serves this session already; \`annal stop\` ends it.`,
      );
    }

    if ((await client.status()).standIn) tell(DEMO_NOTICE);
    client.subscribe(new Printer({ progress: tell }).take);
    await client.attend({ attended: true });
    await client.start({ summaries: "eager" });
    await sessions.listening(session);
    const state = other ? `; it takes over when process ${other.welcome.pid} closes it` : "";
    const ready = { session, pid: process.pid, socket: readAddress(invocation.home, session)?.socket };
    await invocation.print(ready, `Serving session ${shortId(session)} as process ${process.pid}${state}.`);
    await ended;
  },
};

export const stop: CliCommand<object> = {
  usage: "stop",
  description: "End `annal serve`. A running turn is suspended, and goes on at the next opening",
  example: ["annal stop", "An attached chat takes over"],
  async action(invocation) {
    const session = invocation.existing();
    const host = await connectToHost(invocation, session);
    const { stopped } = ((await host?.call("stop", {})) ?? { stopped: 0 }) as { stopped: number };
    await host?.close();
    if (!host || stopped === 0) {
      const holder = host ? `; process ${host.welcome.pid} has it open, and is left alone` : "";
      throw new AnnalError("not-found", `No \`annal serve\` is running for session ${shortId(session)}${holder}.`);
    }
    const { role, pid } = host.welcome;
    for (let waited = 0; role === "serve" && readAddress(invocation.home, session)?.pid === pid; waited += POLL_MS) {
      if (waited > STOP_SECONDS * 1000)
        throw new AnnalError("locked", `Process ${pid} has not stopped; end it with kill.`);
      await sleep(POLL_MS);
    }
    await invocation.print({ session, stopped: true }, `Stopped serving session ${shortId(session)}.`);
  },
};
