// Homes that hold a long private chat, imported by the built program. With BENCH_KEEP they last between runs.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Annal } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { bytesBelow, runMetered } from "./figures.ts";
import { writeChat } from "./workload.ts";

export interface Built {
  session: string;
  importSeconds: number;
  importMegabytes: number;
  /** The first recall, which indexes whatever the import has not. */
  firstRecallSeconds: number;
  textBytes: number;
  diskBytes: number;
  mirrorBytes: number;
}

export interface LongChat extends Built {
  messages: number;
  annal: Annal;
  kept: boolean;
}

async function build(annal: Annal, home: string, messages: number): Promise<Built> {
  const file = join(scratch(), "chat.jsonl");
  const textBytes = writeChat(file, messages);
  const imported = await runMetered(annal, "import", file, "--compactor", "extractive");
  rmSync(file);
  const recalled = await runMetered(annal, "recall", "parser");
  const { session, visibility, unsummarized, messages: held } = await annal.json("status");
  if (visibility !== "private" || held !== messages || unsummarized !== 0) {
    throw new Error(`The import left a ${visibility} session of ${held} messages, ${unsummarized} unsummarized.`);
  }
  const mirrorBytes = bytesBelow(join(home, "mirror"));
  return {
    session,
    importSeconds: imported.seconds,
    importMegabytes: imported.peakMegabytes,
    firstRecallSeconds: recalled.seconds,
    textBytes,
    diskBytes: bytesBelow(home) - mirrorBytes,
    mirrorBytes,
  };
}

export async function longChat(messages: number, env: Record<string, string>): Promise<LongChat> {
  const folder = join(resolve(process.env.BENCH_KEEP ?? scratch()), `annal-scale-${messages}`);
  const [home, record] = [join(folder, "home"), join(folder, "built.json")];
  const annal = new Annal({}, { ...env, ANNAL_HOME: home });
  const kept = existsSync(record);
  if (!kept) {
    // What an interrupted build left.
    rmSync(home, { recursive: true, force: true });
    mkdirSync(home, { recursive: true, mode: 0o700 });
    writeFileSync(record, JSON.stringify(await build(annal, home, messages)));
  }
  return { ...(JSON.parse(readFileSync(record, "utf8")) as Built), messages, annal, kept };
}
