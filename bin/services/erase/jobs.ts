// Keeps what a session has yet to erase in a sealed file, so that a crash cannot leave an erasure half done.
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type EraseTarget, type Home, openJson, quietly, type Sealer, sealJson } from "../../../core/index.ts";
import { undefinedIfMissing } from "../../../plugins/lib/system.ts";
import { jobsFolderOf, listJobs } from "./due.ts";

export interface Job extends EraseTarget {
  /** The other sessions that are to get the same job. */
  others?: string[];
  /** The user asked for it here, or it came through the main chat. Any other may be a stranger's. */
  wholeProject?: boolean;
  /** Events from this seq on keep their text. */
  until?: number;
}

/** A public session's store is in the clear, so its writer's key seals the job. */
const sealerFor = (home: Home, id: string): Sealer =>
  home.keysOf(id).writer ? home.writerSealerOf(id) : home.sealerOf(id);

/** The file is written in place, since a temporary one that a crash left behind would keep the text for good. */
export async function addJob(home: Home, id: string, job: Job): Promise<void> {
  await mkdir(jobsFolderOf(home), { recursive: true, mode: 0o700 });
  const path = join(jobsFolderOf(home), `${id}.${home.world.random(8).toString("hex")}`);
  await writeFile(path, sealJson(sealerFor(home, id), job), { mode: 0o600, flush: true });
}

/** A file that does not open was cut short before its erasure began, and gives an empty job. */
export async function jobsOf(home: Home, id: string): Promise<{ job: Job; remove(): Promise<void> }[]> {
  const paths = listJobs(home).flatMap((name) => (name.startsWith(id) ? join(jobsFolderOf(home), name) : []));
  return Promise.all(
    paths.map(async (path) => {
      async function read(): Promise<Job | undefined> {
        const sealed = await readFile(path).catch(undefinedIfMissing);
        return quietly(() => openJson<Job>(sealerFor(home, id), sealed!));
      }
      const job = await read();
      async function remove(): Promise<void> {
        // Another process may have been in the middle of writing it.
        if (job || !(await read())) await rm(path, { force: true });
      }
      return { job: job ?? { texts: [], messages: [] }, remove };
    }),
  );
}

/** Gives a session that was made from `from` the jobs that `from` has yet to do. */
export async function copyJobs(home: Home, from: string, to: string): Promise<void> {
  for (const { job } of await jobsOf(home, from)) {
    const messages = job.messages.map((message) => ({ ...message, sessions: [...message.sessions, to] }));
    await addJob(home, to, { ...job, messages, until: undefined });
  }
}

export const sessionsWithJobs = (home: Home): string[] => [...new Set(listJobs(home).map((name) => name.slice(0, 64)))];
