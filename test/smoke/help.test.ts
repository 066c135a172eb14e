import { chmodSync } from "node:fs";
import { expect } from "chai";
import { Annal } from "../support/cli.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

describe("annal doctor", () => {
  const levels = (stdout: string) =>
    JSON.parse(stdout)
      .filter(({ level }: any) => level !== "ok")
      .map(({ level, check }: any) => `${level} ${check}`);

  it("passes a sound set-up, and warns of the demo", async () => {
    expect(levels(await new Annal().ok("doctor", "--json"))).to.deep.equal(["warning model"]);
    expect(levels(await new Annal({}, { ANTHROPIC_API_KEY: "made-up-key" }).ok("doctor", "--json"))).to.be.empty;
  });

  it("names every problem at once, each with its way out", async () => {
    const annal = new Annal({ ".annalrc": "mode: auto" }, { ANNAL_MODEL: "anthropic" });
    const { session } = await annal.json("new");
    writeFiles(annal.home, {
      "plugins/bad.mjs": "throw new Error('boom')",
      [`sessions/${session}/damage.txt`]: "a test says so",
    });
    chmodSync(annal.home, 0o755);
    Object.assign(annal.env, { PATH: scratch(), LANG: "C" });
    const { status, stdout } = await annal.run("doctor", "--json");
    expect(status).to.equal(1);
    expect(levels(stdout)).to.include.members([
      "warning home",
      "problem configuration",
      "warning configuration",
      "problem model",
      "problem programs",
      "warning terminal",
      "problem sessions",
    ]);
    for (const way of ["chmod 700", "annal trust", "annal login anthropic", "annal repair"])
      expect(stdout).to.include(way);
  });
});
