// The sandbox on macOS. It has not been tried on a Mac, so it first proves itself, and commands ask if it cannot.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { messageOf, oneLine } from "annal/plugin";
import type { Layout } from "./layout.ts";
import { makeSessionFolder } from "./scratch.ts";
import type { System } from "./system.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

/**
 * All else is denied, the keychain and the services that open applications included. Later rules allow the project's own
 * env files again, unless they hold secrets.
 */
const BASE = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)
(deny file-read-data (regex #"/\\.env(rc|\\.[^/]*)?$"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.FSEvents"))
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|stdout|stderr|fd/[0-9]+|dtracehelper)$"))
(allow network-bind network-inbound (local ip "localhost:*"))`;

/** Paths are passed as parameters, so that no name can alter the profile. */
export function seatbeltArguments(layout: Layout, temporary: string, ports: number[]): string[] {
  const rules: [rule: string, path: string][] = [
    ...[temporary, ...layout.writable].map((path): [string, string] => [
      "allow file-read* file-write* (subpath @)",
      path,
    ]),
    ...layout.readable.map((path): [string, string] => ["allow file-read* (subpath @)", path]),
    ...layout.readOnly.map((path): [string, string] => ["deny file-write* (subpath @)", path]),
    ...[...layout.hidden, ...layout.replaced.keys()].map((path): [string, string] => [
      "deny file-read-data file-write* (subpath @)",
      path,
    ]),
  ];
  // The last rule that matches counts, so deeper paths come later.
  rules.sort(([, one], [, other]) => one.length - other.length);
  for (const path of [...layout.pinned, ...layout.writable]) rules.push(["deny file-write-unlink (literal @)", path]);
  rules.push(["allow network-bind network-outbound (subpath @)", temporary]);
  const profile = [
    BASE,
    "(allow system-socket (socket-domain AF_UNIX))",
    ...rules.map(([rule], at) => `(${rule.replace("@", `(param "P${at}")`)})`),
    ...ports.map((port) => `(allow network-outbound (remote ip "localhost:${port}"))`),
  ];
  return ["-p", profile.join("\n"), ...rules.map(([, path], at) => `-DP${at}=${path}`), "--"];
}

async function listening(onSocket: (socket: Socket) => void): Promise<[Server, number]> {
  const server = createServer(onSocket).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return [server, (server.address() as AddressInfo).port];
}

/** Throws unless a command can write its own folder, and can neither write, read nor reach what it must not. */
async function prove(): Promise<void> {
  const folder = makeSessionFolder();
  const [outside, readOnly, hidden] = [
    join(folder.path, "a"),
    join(folder.temporary, "b"),
    join(folder.temporary, "c"),
  ];
  const [server, port] = await listening((socket) => socket.destroy());
  try {
    for (const path of [outside, readOnly, hidden]) writeFileSync(path, "kept");
    const layout = {
      readable: [],
      writable: [],
      readOnly: [readOnly],
      hidden: [hidden],
      replaced: new Map(),
      pinned: [],
    };
    const script = `echo > "$1"; echo > "$2"; cat "$3"; (: < /dev/tcp/127.0.0.1/${port}) && echo reached; echo ran > d; cat d`;
    const args = [
      ...seatbeltArguments(layout, folder.temporary, []),
      "/bin/bash",
      "-c",
      script,
      "-",
      outside,
      readOnly,
      hidden,
    ];
    const { stdout } = await promisify(execFile)(SANDBOX_EXEC, args, { cwd: folder.temporary, timeout: 10_000 });
    const areKept = [outside, readOnly].every((path) => readFileSync(path, "utf8") === "kept");
    if (stdout !== "ran\n" || !areKept) throw new Error("it did not hold a test command");
  } finally {
    server.close();
    rmSync(folder.path, { recursive: true, force: true });
  }
}

let proof: Promise<string | undefined> | undefined;

export const seatbelt: System = {
  problem: () =>
    (proof ??= prove().then(
      () => undefined,
      (error: { stderr?: string }) =>
        `Seatbelt fails (${oneLine(error.stderr || messageOf(error)).trim()}); start Annal outside any other sandbox.`,
    )),

  async open({ temporary }, _, onProxyClient) {
    const [server, proxyPort] = await listening(onProxyClient);
    return {
      temporary,
      proxyPort,
      isOpen: true,
      async wrap({ command, args, cwd, env }, layout, ports) {
        const own = seatbeltArguments(layout, temporary, [proxyPort, ...ports]);
        return { command: SANDBOX_EXEC, args: [...own, command, ...args], cwd, env };
      },
      // Commands use the machine's own loopback.
      publish() {},
      close: () => void server.close(),
    };
  },
};
