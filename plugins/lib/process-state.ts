// Asks the system how a process stands under job control.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { quietly } from "annal/plugin";

export interface ProcessState {
  isStopped: boolean;
  /** Another job has the process's terminal. */
  isInBackground: boolean;
}

/** The state's letters, the process group, and the terminal's foreground group. */
function fieldsOf(pid: number): (string | undefined)[] {
  if (process.platform !== "linux") {
    const columns = execFileSync("/bin/ps", ["-o", "stat=,pgid=,tpgid=", "-p", String(pid)], { encoding: "utf8" });
    return columns.trim().split(/\s+/);
  }
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const [state, , group, , , foreground] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return [state, group, foreground];
}

/** Both are false for a process that cannot be seen. */
export function stateOfProcess(pid: number): ProcessState {
  const [state = "", group, foreground] = quietly(() => fieldsOf(pid)) ?? [];
  return { isStopped: /^t/i.test(state), isInBackground: Number(foreground) > 0 && foreground !== group };
}
