// Ends the running commands if Annal is killed, so that none runs on beside its own retry, or past its timeout.
import { spawn } from "node:child_process";
import type { Socket } from "node:net";

/** Each line of input lists the process groups that are running. The input ends when Annal does, however it ends. */
const SCRIPT = `
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
for group in $groups; do kill -s TERM -- "-$group"; done
sleep 1
for group in $groups; do kill -s KILL -- "-$group"; done
`;

const groups = new Set<number>();
let input: Socket | undefined;

function report(): void {
  if (!input || input.destroyed) {
    const watchdog = spawn("/bin/sh", ["-c", SCRIPT], {
      cwd: "/",
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    });
    watchdog.on("error", () => {}).unref();
    input = (watchdog.stdin as Socket).on("error", () => {}).unref();
  }
  input.write(`${[...groups].join(" ")}\n`);
}

/** Returns the function that ends the watch. */
export function watchGroup(group: number): () => void {
  groups.add(group);
  report();
  return () => groups.delete(group) && report();
}
