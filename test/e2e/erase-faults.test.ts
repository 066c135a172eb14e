// An erasure in the built program, stopped at one step after another, and its result in bundles.
import { expect } from "chai";
import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Home } from "../../core/index.ts";
import { Chance, seeds } from "../faults/chance.ts";
import { Annal, ROOT } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { tracesOf } from "../support/traces.ts";

const SECRET = "violet-anchor-4471";
const KILLER = `--require ${join(ROOT, "test", "support", "kill-at-step.cjs")}`;
/** More than an erasure of this project has. With ANNAL_TEST_STRIDE=1, it is stopped at each. */
const STEPS = 400;
const STRIDE = Number(process.env.ANNAL_TEST_STRIDE ?? 41);

/** A main chat, a fork, a child and a side session, each of which has the secret. */
async function project() {
  const annal = Annal.withDemo({}, { ANNAL_PASSWORD: "a long password" });
  const home = new Home(annal.home);
  const main = await home.openCurrent(annal.cwd);
  const relative = (relation: "fork" | "child") => ({ parent: { session: main.id, hash: main.state.head!, relation } });
  const sessions = [main];
  for (const body of [relative("fork"), relative("child"), { side: true as const }])
    sessions.push(await home.create(annal.cwd, { visibility: "private", ...body }));
  for (const session of sessions) {
    for (const text of ["Before.", `The code is ${SECRET}.`, "After."]) session.addMessage({ kind: "note", text });
    await session.close();
  }
  return { annal, ids: sessions.map(({ id }) => id) };
}

async function textsIn(annal: Annal, ids: string[]) {
  const texts = [];
  for (const id of ids) {
    const session = await new Home(annal.home).open(id);
    texts.push([0, 1, 2].map((message) => session.message(message).text).join(" "));
    await session.close();
  }
  return [...new Set(texts)];
}

const ERASED = ["Before. The code is [erased]. After."];
const erase = (annal: Annal) => annal.pipe(SECRET, "erase", "--yes");

describe("an erasure that meets a fault", () => {
  for (const seed of seeds("0")) {
    it(`is finished by the next opening of any session, after a kill or a full disk, with the seed ${seed}`, async () => {
      const chance = new Chance(`erase ${seed}`);
      const { annal, ids } = await project();
      const before = scratch();
      cpSync(annal.home, before, { recursive: true });
      let finished = 0;
      for (let step = chance.below(STRIDE); step < STEPS; step += STRIDE) {
        for (const name of readdirSync(annal.home)) rmSync(join(annal.home, name), { recursive: true });
        cpSync(before, annal.home, { recursive: true });
        const FAIL_WITH = chance.pick([undefined, undefined, "ENOSPC"]);
        const { stderr } = await erase(annal.with({ NODE_OPTIONS: KILLER, KILL_AT: String(step), FAIL_WITH }));
        if (!stderr.includes("Stopped at this step.")) break;
        const isBegun = tracesOf(SECRET, annal.home).some((path) => path.includes("/erasing/"));
        await annal.ok("verify", "--session", chance.pick(ids));
        const [texts, where] = [await textsIn(annal, ids), `step ${step}, ${FAIL_WITH ?? "killed"}`];
        // A kill before the job was written leaves everything as it was.
        if (!isBegun && texts.join() === `Before. The code is ${SECRET}. After.`) continue;
        expect([texts, tracesOf(SECRET, annal.home)], where).to.eql([ERASED, []]);
        finished += 1;
      }
      expect(finished).to.be.above(0);
    }).timeout(900_000);
  }

  it("runs beside another erasure and an opening, and waits for a damaged session's repair", async () => {
    const { annal, ids } = await project();
    await annal.ok("verify", "--session", ids[1]!);
    rmSync(join(annal.home, "sessions", ids[1]!, "journal", "CURRENT"));
    const others = [
      annal.pipe("Before.", "erase", "--yes", "--session", ids[3]!),
      annal.run("status", "--session", ids[2]!),
    ];
    const [{ stdout, stderr }] = await Promise.all([erase(annal), ...others]);
    expect(stdout + stderr).to.contain("annal repair");
    await annal.ok("repair", "--session", ids[1]!);
    await annal.ok("verify");
    expect([await textsIn(annal, ids), tracesOf(SECRET, annal.home)]).to.eql([["█ The code is [erased]. After."], []]);
  });

  it("is not undone by an old backup with a child, and a new backup carries it to a clean home", async () => {
    const { annal, ids } = await project();
    const [main, , child] = ids as [string, string, string];
    await annal.ok("backup", "old.annal");
    await erase(annal);
    await annal.ok("backup", "new.annal");
    const other = Annal.withDemo({}, { ANNAL_PASSWORD: "a long password" });
    await other.ok("import", join(annal.cwd, "new.annal"));
    for (const each of [annal, other]) {
      for (const id of [main, child])
        for (const folder of ["sessions", "mirror"])
          rmSync(join(each.home, folder, id), { recursive: true, force: true });
      await each.ok("import", join(annal.cwd, "old.annal"));
      expect([await textsIn(each, [main, child]), tracesOf(SECRET, each.home)]).to.eql([ERASED, []]);
      expect((await each.json("verify", "--session", child)).erased.events).to.equal(1);
    }
  });
});
