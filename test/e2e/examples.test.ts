import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { Annal, ROOT } from "../support/cli.ts";
import { writeFiles } from "../support/scratch.ts";

function withExample(name: string) {
  const annal = Annal.withDemo();
  writeFiles(annal.home, { [`plugins/${name}`]: readFileSync(join(ROOT, "docs", "examples", name)) });
  return annal;
}

describe("docs/examples", () => {
  it("has a guard that blocks, or asks even in auto mode", async () => {
    const annal = withExample("no-force-push.ts");
    const tried = async (words: string) => (await annal.run("run", "--mode", "auto", `run echo ${words} > out`)).stderr;
    expect(await tried("git push --force")).to.include("never force-pushed");
    expect(await tried("git push")).to.include("It pushes.");
    expect(existsSync(join(annal.cwd, "out"))).to.equal(false);
    await tried("git status");
    expect(existsSync(join(annal.cwd, "out"))).to.equal(true);
  });

  it("has an exporter", async () => {
    const annal = withExample("requests.ts");
    await annal.ok("run", "-c", "first\nrequest");
    expect(await annal.ok("export", "--format", "requests")).to.match(/^\d{4}-\d\d-\d\d first request\n$/);
  });

  it("has a compactor", async () => {
    const annal = withExample("first-words.ts");
    writeFiles(annal.cwd, { "a.jsonl": JSON.stringify({ kind: "user", text: "é".repeat(600), date: "2025-01-02" }) });
    await annal.ok("import", "a.jsonl", "--compactor", "first-words");
    expect(await annal.ok("view")).to.include(`0+1|[history 2025-01-02] user: ${"é".repeat(231)}…\n`);
  });

  it("has a slash command whose state outlasts the process", async () => {
    const annal = withExample("bookmark.ts");
    await annal.pipe("hello\n/bookmark the greeting\n");
    expect((await annal.pipe("/bookmark\n")).stdout).to.equal("the greeting: /zoom 1\n");
  });
});

describe("annal plugins new", () => {
  it("writes a tool that works as it stands, and replaces nothing", async () => {
    const annal = Annal.withDemo();
    const { stdout, stderr } = await annal.run("plugins", "new", "my-tool");
    expect(stdout).to.equal(`${join(annal.home, "plugins", "my-tool.mjs")}\n`);
    expect(await annal.ok("run", "--model", "demo", /'(.*)'/.exec(stderr)![1]!)).to.include("```\n3\n```");
    for (const name of ["my-tool", "read", "../up"])
      expect((await annal.run("plugins", "new", name)).status).to.equal(2);
  });
});
