// Lets other processes continue a host that Ctrl+Z has stopped. The host leaves a file for each of its sessions, and
// whoever continues it removes one first. A process that was stopped in any other way has none, and is left alone.
import { unlinkSync, writeFileSync } from "node:fs";
import { quietly } from "../../../core/index.ts";
import { type Address, wakeFileOf } from "./address.ts";
import { SocketServer } from "./socket-server.ts";

/** The pause gives the shell time to see that the job has stopped. */
const WAKE_SOON = 'sleep 0.3; rm "$1" && kill -CONT "$2"';

const remove = (file: string): boolean => quietly(() => (unlinkSync(file), true)) ?? false;
const fileOf = ({ host }: SocketServer): string => wakeFileOf(host.home, host.session.id);

/** Another process is attached, or has left a message that is still to be answered. */
function isNeeded({ connections, host }: SocketServer): boolean {
  const senders = [...host.inbox.launches.claimed.values()];
  return connections.size > 0 || (host.inbox.busy && senders.some((launch) => !host.live.launches.has(launch)));
}

export const areNeeded = (): boolean => [...SocketServer.all].some(isNeeded);

export async function allowWaking(): Promise<() => boolean> {
  const { spawn } = await import("node:child_process");
  const servers = [...SocketServer.all];
  await Promise.all(servers.map((server) => server.open()));
  const files = servers.map(fileOf).filter((file) => quietly(() => (writeFileSync(file, ""), true)));
  const needed = servers.find(isNeeded);
  if (needed) {
    const args = ["-c", WAKE_SOON, "sh", fileOf(needed), String(process.pid)];
    spawn("/bin/sh", args, { detached: true, stdio: "ignore", cwd: "/", env: { PATH: "/usr/bin:/bin" } })
      .on("error", () => {})
      .unref();
  }
  return () => files.map(remove).includes(false);
}

/** Continues a stopped host, if it allows that. */
export function wake({ pid, wakeFile }: Address): boolean {
  return remove(wakeFile) && quietly(() => process.kill(pid, "SIGCONT")) === true;
}
