import { existsSync, readdirSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect } from "chai";
import { MAX_KEPT_BYTES } from "../../plugins/tools/files/content.ts";
import { call } from "../support/anthropic-server.ts";
import { type Annal, ROOT } from "../support/cli.ts";
import { exactTreeOf, treeOf } from "../support/project.ts";
import { commitAll, describeSandboxed } from "../support/sandbox.ts";
import { until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";

const GENERATOR = `
  const fs = require("node:fs");
  fs.rmSync("gen", { recursive: true });
  fs.mkdirSync("gen/types", { recursive: true });
  for (const name of ["user", "order", "item"]) fs.writeFileSync("gen/types/" + name + ".ts", "export {};\\n");
  fs.writeFileSync("gen/run", "#!/bin/sh\\n", { mode: 0o755 });
  fs.symlinkSync("types", "gen/latest");`;

/** Runs a slash command in line mode. On a busy machine a command is slow enough to be asked about, and is undone too. */
async function slash(annal: Annal, line: string) {
  const { child, output, finished } = annal.start("--plain");
  child.stdin.write(`${line}\n`);
  const isAsked = () => output.stderr.includes("Undo these too");
  await until(() => output.stdout || isAsked());
  child.stdin.end(isAsked() ? "3\n" : "");
  return (await finished).stdout;
}

describe("what commands changed, through the built program", () => {
  it("is undone exactly after `sed -i` over 30 files, a formatter and a code generator", async () => {
    const sources = Array.from({ length: 30 }, (_, at) => [
      `src/${at}.ts`,
      `const  oldName=${at}${at % 2 ? "\r\n" : "\n"}`,
    ]);
    const { server, annal } = await served({
      ...Object.fromEntries(sources),
      "gen/stale.ts": "old",
      "gen.cjs": GENERATOR,
    });
    const commands = [
      "sed -i.bak s/oldName/newName/ src/*.ts && rm src/*.bak",
      `${ROOT}/node_modules/.bin/oxfmt src`,
      "node gen.cjs",
    ];
    const trees = [exactTreeOf(annal.cwd)];
    for (const command of commands) {
      server.will(call("shell", { command }), "Done.");
      await annal.ok("run", "-c", "--mode", "auto", `step ${trees.length}`);
      trees.push(exactTreeOf(annal.cwd));
    }
    const results = (await annal.exported("events")).flatMap(({ body }) => body.result ?? []);
    expect(results.map(({ diff }) => diff.match(/^\+\+\+ /gm).length)).to.deep.equal([30, 30, 6]);
    expect(results[1].diff).to.include("+const newName = 7;");

    for (const expected of trees.slice(0, -1).toReversed()) {
      expect(await slash(annal, "/undo")).to.include("Undid");
      expect(exactTreeOf(annal.cwd)).to.deep.equal(expected);
    }
    const { stdout } = await annal.pipe("/redo\n/redo\n/redo\n/rewind\n");
    expect(exactTreeOf(annal.cwd)).to.deep.equal(trees.at(-1));
    const id = /^(\d+) .* 36 files +step 2$/m.exec(stdout)![1];
    expect(await slash(annal, `/rewind ${id}`)).to.include(`Rewound to before message ${id}`);
    expect(exactTreeOf(annal.cwd)).to.deep.equal(trees[1]);
  });

  it("can be undone after a SIGKILL in the middle, though another session has run commands since", async () => {
    const { server, annal } = await served({ "local.db": "rows", a: "a" });
    server.will(call("shell", { command: "rm local.db; sleep 60" }));
    const running = annal.start("run", "-c", "--mode", "auto", "clean up");
    await until(() => !existsSync(join(annal.cwd, "local.db")));
    running.child.kill("SIGKILL");
    await running.finished;
    writeFiles(annal.cwd, { a: "mine" });
    server.will(call("shell", { command: "true" }), "Done.");
    await annal.ok("run", "--mode", "auto", "look");

    const { stderr } = await annal.run("resolve", "failed");
    expect(stderr).to.include("/undo can take back what has changed since it began");
    server.will("It failed.");
    await annal.pipe("/undo\n4\n2\n3\n");
    expect(treeOf(annal.cwd)).to.deep.equal({ "local.db": "rows", a: "mine" });
    const copies = join(annal.home, "snapshots");
    expect(readdirSync(copies).flatMap((name) => readdirSync(join(copies, name)))).to.have.members([
      "contents",
      "index",
      "contents",
      "index",
    ]);
  });
});

describeSandboxed("snapshots in the sandbox, through the built program", () => {
  it("loses no ignored database, .env or history to a command that runs unasked", async () => {
    const files = {
      ".gitignore": "*.db\n.env\n",
      ".env": "TOKEN=made-up-value-123\n",
      "small.db": "rows",
      "big.db": "",
      a: "a",
    };
    const { server, annal } = await served(files, { ANNAL_SANDBOX: "on" });
    truncateSync(join(annal.cwd, "big.db"), MAX_KEPT_BYTES + 1);
    commitAll(annal.cwd);
    await annal.ok("new");
    const before = exactTreeOf(annal.cwd);
    server.will(call("shell", { command: ": > big.db; : > .env; find . -mindepth 1 -delete" }), "Done.");
    await annal.ok("run", "-c", "clean up");
    expect(readdirSync(annal.cwd).sort()).to.deep.equal([".env", ".git", "big.db"]);
    await slash(annal, "/undo");
    expect(isDeepStrictEqual(exactTreeOf(annal.cwd), before)).to.equal(true);
  });
});
