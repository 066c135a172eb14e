// Records where a session's host listens: `run/<id>.json` in the home names its socket.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { byteLength, type Home, quietly } from "../../../core/index.ts";

/** macOS takes 104 bytes with the closing NUL, and Linux four more. */
const MAX_SOCKET_PATH_BYTES = 103;
const FALLBACK_PREFIX = "/tmp/annal-socket-";

export interface Address {
  socket: string;
  pid: number;
  wakeFile: string;
}

const addressFileOf = (home: Home, id: string): string => join(home.path, "run", `${id}.json`);

/** It exists while the host is stopped by Ctrl+Z, and may be continued by a client. */
export const wakeFileOf = (home: Home, id: string): string => join(home.path, "run", `${id}.suspended`);

/** The address may be stale or half written. Only connecting shows whether a host is there. */
export function readAddress(home: Home, id: string): Address | undefined {
  const address = quietly(() => JSON.parse(readFileSync(addressFileOf(home, id), "utf8")) as Address | null);
  return typeof address?.socket === "string" ? { ...address, wakeFile: wakeFileOf(home, id) } : undefined;
}

/** Call this only while holding the session's lock. Only the owner can enter the socket's folder. */
export function newSocketPath(home: Home, id: string): string {
  removeAddress(home, id);
  mkdirSync(join(home.path, "run"), { recursive: true, mode: 0o700 });
  const inHome = join(home.path, "run", `${id.slice(0, 16)}.sock`);
  if (byteLength(inHome) > MAX_SOCKET_PATH_BYTES) return join(mkdtempSync(FALLBACK_PREFIX), "host.sock");
  rmSync(inHome, { force: true });
  return inHome;
}

export function writeAddress(home: Home, id: string, socket: string): void {
  writeFileSync(addressFileOf(home, id), `${JSON.stringify({ socket, pid: process.pid })}\n`, { mode: 0o600 });
}

export function removeAddress(home: Home, id: string): void {
  const folder = dirname(readAddress(home, id)?.socket ?? "");
  if (new RegExp(`^${FALLBACK_PREFIX}\\w+$`).test(folder)) quietly(() => rmSync(folder, { recursive: true }));
  for (const file of [addressFileOf(home, id), wakeFileOf(home, id)]) rmSync(file, { force: true });
}
