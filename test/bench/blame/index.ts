// How right blame is on generated histories, and how long `annal why` takes in a long chat.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { Home } from "../../../core/index.ts";
import { diffOfChanges } from "../../../plugins/tools/files/diff.ts";
import { call } from "../../support/anthropic-server.ts";
import { Annal } from "../../support/cli.ts";
import { cleanUp, scratch, writeFiles } from "../../support/scratch.ts";
import { served } from "../../support/served.ts";
import { median, report } from "../figures.ts";
import { Dice } from "../recall/dice.ts";
import { longChat } from "../scale-homes.ts";
import { Code } from "./code.ts";
import { play, type Score, scoreOf } from "./history.ts";
import { updateMirror } from "../../../bin/services/sync/mirror.ts";

/** The rules were tuned on the seeds 1, 2, 101 and 102. */
const SEEDS = [201, 202, 203];
const TURNS = 200;
const MESSAGES = Number(process.env.BENCH_MESSAGES ?? 100_000);
/** Every tenth edit goes to the first file, which grows to several thousand lines. */
const FILES = 400;

export async function measureBlameQuality() {
  const scores: Score[] = [];
  for (const seed of SEEDS) scores.push(await play(seed, TURNS).then(scoreOf).finally(cleanUp));
  const sum = (field: keyof Score) => scores.reduce((total, score) => total + score[field], 0);
  for (const [at, score] of scores.entries()) console.log(`Seed ${SEEDS[at]}: ${JSON.stringify(score)}`);
  report("The agent's lines with the right request", (100 * sum("right")) / sum("agents"), "%", "95% or more");
  report("The agent's lines with a wrong request", (100 * sum("wrong")) / sum("agents"), "%", "under 1%");
  report("A person's lines with a request", (100 * sum("claimed")) / sum("persons"), "%");
}

/** Journals turns of ten messages, one edit each, without a host. So no index is kept meanwhile, as in an older release. */
async function writeTurns({ home, cwd }: Annal) {
  const dice = new Dice(1);
  const code = new Code(dice);
  const files = Array.from({ length: FILES }, () => code.function());
  const session = await new Home(home).openCurrent(cwd);
  const contentOf = (lines: string[], digest: string) =>
    ({ kind: "file", bytes: Buffer.from(`${lines.join("\n")}\n`), digest }) as never;
  while (session.state.messages < MESSAGES) {
    const index = dice.share() < 0.1 ? 0 : dice.below(FILES);
    const old = files[index]!;
    files[index] = old.toSpliced(1 + dice.below(old.length - 2), 0, ...code.statements(2));
    const change = {
      path: join(cwd, `file-${index}.js`),
      before: contentOf(old, "old"),
      after: contentOf(files[index], "new"),
    };
    const diff = await diffOfChanges([change], cwd);
    const input = String(session.state.messages);
    session.append("turn.started", { input });
    session.addMessage({ kind: "user", text: `Please ${code.name()} the ${code.noun()}`, input });
    for (const name of ["read", "grep", "edit", "shell"]) {
      const { id } = session.addMessage({ kind: "tool", text: `${name} {}`, call: { id: "call", name } });
      session.addMessage({
        kind: "echo",
        text: code.function().join("\n"),
        result: { call: id, name, outcome: "done", ...(name === "edit" && { diff }) },
      });
    }
    const { id } = session.addMessage({ kind: "talk", text: "It is done." });
    session.append("turn.ended", { outcome: "answered", inputs: [input], answer: id });
    if (id % 1000 === 999) await session.durable();
  }
  await updateMirror(new Home(home), session);
  await session.close();
  writeFiles(cwd, Object.fromEntries(files.map((lines, index) => [`file-${index}.js`, `${lines.join("\n")}\n`])));
  return files;
}

async function timeWhy(annal: Annal, place: string) {
  const began = performance.now();
  const { prompt } = await annal.json("why", place);
  if (prompt === null) throw new Error(`${place} has no request.`);
  return performance.now() - began;
}

async function medianOf(annal: Annal, place: string) {
  const times = [];
  for (let run = 0; run < 5; run++) times.push(await timeWhy(annal, place));
  return median(times);
}

export async function measureBlame() {
  const { annal, server } = await served();
  const files = await writeTurns(annal);
  report(`why, building the index of ${MESSAGES} messages`, await timeWhy(annal, "file-1.js:2"), "ms");
  report(`why, in a file of ${files[1]!.length} lines`, await medianOf(annal, "file-1.js:2"), "ms", "under 1 s");
  report(`why, in a file of ${files[0]!.length} lines`, await medianOf(annal, "file-0.js:2"), "ms", "under 1 s");

  await annal.ok("sync", "push", scratch());
  const other = new Annal({}, server.env);
  cpSync(annal.cwd, other.cwd, { recursive: true });
  await other.ok("sync", "pull", await annal.ok("sync", "link", "--write"), "--yes");
  report("why, the first time on a second device", await timeWhy(other, "file-1.js:2"), "ms", "under 1 s");

  const fresh = await served();
  const long = await longChat(MESSAGES, fresh.server.env);
  fresh.server.will(call("write", { path: "new.js", content: `export const made = ${Date.now()};\n` }), "Written.");
  await long.annal.ok("run", "--session", long.session, "Write it");
  const first = performance.now();
  if ((await long.annal.json("why", "new.js:1", "--session", long.session)).prompt !== "Write it")
    throw new Error("The line has no request.");
  report(`why, the first time after an import of ${MESSAGES}`, performance.now() - first, "ms", "under 1 s");
}
