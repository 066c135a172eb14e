import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { Annal, PROGRAM } from "../support/cli.ts";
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

describe("shell completion", () => {
  it("completes commands, flags and choices in bash, and runs none of them", async () => {
    const annal = new Annal({}, { SHELL: "/bin/bash" });
    const folder = scratch({
      annal: `#!/bin/sh\nexec "${process.execPath}" "${PROGRAM}" "$@"\n`,
      script: await annal.ok("completion"),
    });
    chmodSync(join(folder, "annal"), 0o755);
    function complete(...words: string[]) {
      const script = `. "$0"; COMP_WORDS=(annal "$@"); COMP_CWORD=$#; _annal_yargs_completions; echo "\${COMPREPLY[@]}"`;
      const env = { ...annal.env, PATH: `${folder}:${annal.env.PATH}` };
      return execFileSync("bash", ["-c", script, join(folder, "script"), ...words], {
        cwd: annal.cwd,
        env,
        encoding: "utf8",
      })
        .trim()
        .split(" ");
    }
    expect(complete("re")).to.include.members(["recall", "relay", "repair"]);
    expect(complete("new", "--vis")).to.deep.equal(["--visibility"]);
    expect(complete("new", "--visibility", "sh")).to.deep.equal(["shared"]);
    expect(complete("")).to.include("run").and.not.include("$0");
    expect(complete("export", "--format", "")).to.include.members(["html", "events"]);
    expect(complete("--mode", "a")).to.deep.equal(["approve", "auto"]);
    expect(complete("sync", "pu")).to.deep.equal(["push", "pull"]);
    expect(complete("login", "a")).to.deep.equal(["anthropic"]);
    expect(complete("relay", "--p")).to.deep.equal(["--port"]);
    expect(complete("import", "")).to.deep.equal([""]);
    expect(await annal.json("list")).to.be.empty;
  });
});
