// Finds and ends all that a command started, with nothing but `ps` and signals.
import { type ChildProcess, execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { quietly } from "annal/plugin";

/** How long processes get after each signal. With the time that `ps` may take, it stays under core's two seconds. */
const WAIT_MS = { SIGTERM: 400, SIGKILL: 300 };
const PS_TIMEOUT_MS = 400;
const POLL_MS = 20;

interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  session: number;
}

/** The descendants of a process that was started as the leader of a new session. */
export class ProcessTree {
  private readonly id: number;
  /** The groups are kept, because one cannot be traced to the leader once its parent has ended. */
  private groups: Set<number>;

  constructor(
    private readonly leader: ChildProcess,
    private readonly ps: string | undefined,
  ) {
    this.id = leader.pid!;
    this.groups = new Set([this.id]);
  }

  /** Runs `ps` only if a signal reaches the group, to rule out zombies, which accept signals too. */
  async hasOwnGroupLeft(): Promise<boolean> {
    return signalGroup(this.id, 0) && (await this.refresh());
  }

  /** Sends a signal that can be caught first, so that programs can remove their lock files, and then kills. */
  async end(): Promise<void> {
    let alive = await this.refresh();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      const told = new Set<number>();
      for (const deadline = performance.now() + WAIT_MS[signal]; alive && performance.now() < deadline;) {
        for (const group of this.groups) {
          if (!told.has(group)) signalGroup(group, signal);
          told.add(group);
        }
        await sleep(POLL_MS);
        alive = await this.refresh();
      }
    }
  }

  /** Brings `groups` up to date, and says whether there are any. Without `ps`, only the known ones are checked. */
  private async refresh(): Promise<boolean> {
    const leaderEnded = this.leader.exitCode !== null || this.leader.signalCode !== null;
    const rows = this.ps === undefined ? undefined : await listProcesses(this.ps);
    if (!rows) this.groups = new Set([...this.groups].filter((group) => signalGroup(group, 0)));
    // An id is reused only when its group and session are empty, so this one now belongs to an unrelated process.
    else if (leaderEnded && rows.some(({ pid }) => pid === this.id)) this.groups = new Set();
    else this.groups = this.groupsAmong(rows);
    return this.groups.size > 0;
  }

  private groupsAmong(rows: ProcessRow[]): Set<number> {
    // A set's loop also visits what is added during it.
    const members = new Set(rows.filter(({ group, session }) => session === this.id || this.groups.has(group)));
    for (const member of members) {
      for (const row of rows) if (row.parent === member.pid || row.group === member.group) members.add(row);
    }
    return new Set([...members].map(({ group }) => group));
  }
}

/** Returns whether the group existed. */
function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  return quietly(() => process.kill(-group, signal)) ?? false;
}

/** Every process but the zombies. macOS gives 0 for each session, which leaves parents and groups to go by. */
async function listProcesses(ps: string): Promise<ProcessRow[] | undefined> {
  const columns = ["pid", "ppid", "pgid", "sess", "stat"].flatMap((name) => ["-o", `${name}=`]);
  const options = { timeout: PS_TIMEOUT_MS, maxBuffer: Infinity };
  const listing = await promisify(execFile)(ps, ["-A", ...columns], options).catch(() => undefined);
  return listing?.stdout.split("\n").flatMap((line) => {
    const [pid, parent, group, session, state] = line.trim().split(/\s+/);
    // As groups, 0 and 1 would make `kill` reach Annal itself, or every process.
    if (!state || state.startsWith("Z") || !(Number(group) > 1)) return [];
    return [{ pid: Number(pid), parent: Number(parent), group: Number(group), session: Number(session) }];
  });
}
