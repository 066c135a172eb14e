import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./scratch.ts";

/** A launcher of mcp-server.mjs, and what that server has logged. */
export function testServer(behaviour = "plain") {
  const logFile = join(scratch(), "log");
  const args = [join(import.meta.dirname, "mcp-server.mjs"), behaviour, logFile];
  const log = (): any[] =>
    (existsSync(logFile) ? readFileSync(logFile, "utf8").split("\n").slice(0, -1) : []).map((line) => JSON.parse(line));
  return {
    launcher: { command: process.execPath, args },
    words: [process.execPath, ...args],
    logFile,
    log,
    pids: (): number[] => log().flatMap(({ pid }) => pid ?? []),
    calls: (): string[] => log().flatMap(({ method, params }) => (method === "tools/call" ? [params.name] : [])),
  };
}

/** An orphan that nothing has reaped still takes signals, but is not running. */
export function isRunning(pid: number) {
  try {
    return !execFileSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" })
      .trim()
      .startsWith("Z");
  } catch {
    return false;
  }
}
