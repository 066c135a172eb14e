import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { checkConfig, applyConfig, HOOKS_PLUGIN } from "../../../bin/services/config/layers.ts";
import type { Plugin } from "../../../core/index.ts";
import { newComplaints } from "../../../plugins/tools/hooks/complaints.ts";
import type { Hooks } from "../../../plugins/tools/hooks/hook.ts";
import hooks from "../../../plugins/tools/hooks/index.ts";
import { afterCrash, expectRequestsRebuilt, never, rejection, results } from "../../support/drive.ts";
import { commitAll, describeSandboxed, openSandboxed } from "../../support/sandbox.ts";
import { scratch, until } from "../../support/scratch.ts";
import { call, calls, textOf } from "../../support/scripted.ts";
import { openUndo } from "./open-tools.ts";
import { slowIt } from "../../support/size.ts";

const pluginsFor = (configured: Hooks): Record<string, Plugin<never>> => ({
  hooks: (annal) => hooks(annal, configured),
});
const open = (files: Record<string, string>, configured: Hooks) => openUndo(files, { plugins: pluginsFor(configured) });
const write = (path: string, content: string) => call("write", { path, content });
const edit = (path: string, old: string, replacement: string) => call("edit", { path, old, new: replacement });
const told = async (chat: { events(type: string): Promise<any[]> }) =>
  (await chat.events("nudge")).map(({ body }) => body.text as string);
const LINT = '! grep -Hn bad -- "$@"';

describe("hooks", () => {
  it("block a call with their reason, and when they are broken", async () => {
    const chat = await open(
      { a: "a" },
      {
        beforeCall: [
          { command: `if grep -q '"command":"touch'; then echo No touching.; exit 2; fi`, tools: ["shell"] },
          { command: "no-such-program", tools: ["edit"] },
          { command: "sleep 9", tools: ["li*"], seconds: 0.1 },
        ],
      },
    );
    expect(await chat.ok("shell", { command: "echo fine" })).to.equal("fine\n");
    expect(await chat.use("shell_start", { command: "touch b" }))
      .to.include({ outcome: "denied" })
      .and.have.property("text")
      .that.matches(/blocked it\. No touching\.$/);
    expect((await chat.use("write", { path: "b", content: "" })).text).to.match(
      /`no-such-program` failed.*hooks.beforeCall.*not found/s,
    );
    expect((await chat.use("list")).text).to.include("timeout of 0.1 s");
    await chat.ok("read", { path: "a" });
    expect(chat.tree()).to.eql({ a: "a" });
  });

  slowIt("tell the model a bounded amount in one step, and count the rest", async () => {
    const chat = await open({}, { afterEdit: [{ check: 'seq -f "$1:%g is bad" 500; exit 1' }] });
    await chat.turn(calls(...["a", "b", "c", "d", "e", "f", "g"].map((name) => write(name, "x"))));
    const text = (await told(chat)).join("\n");
    expect(text).to.include("./d:1 is bad").and.include("3 further runs").and.not.include("./e:");
  });

  slowIt("tell the model only a check's new complaints, in its next request", async () => {
    const name = "-$(touch x) 'y'.js";
    const chat = await open({ "a.js": "one\nbad old\n" }, { afterEdit: [{ check: LINT, files: ["*.js"] }] });
    await chat.turn(
      edit("a.js", "one", "one\ntwo"),
      calls(edit("a.js", "two", "bad new"), write(name, "bad\n"), write("c.md", "bad")),
    );
    const [text, ...others] = await told(chat);
    expect(others).to.eql([]);
    expect(text).to.include(`./a.js:2:bad new\n./${name}:1:bad\n`).and.not.include("bad old").and.not.include("c.md");
    expect(textOf(chat.model.last)).to.include(text);
    expect(chat.tree()).to.have.keys("a.js", name, "c.md");
    await expectRequestsRebuilt(chat);
  });

  slowIt("let a formatter rewrite a file with no harm to the next edit, or to /undo", async () => {
    const chat = await open({ a: "x;\n" }, { afterEdit: [{ format: `sed -i 's/  */ /g' "$1"` }] });
    await chat.turn(
      calls(edit("a", "x;", "y  =  1;"), edit("a", "y  =", "z  ="), write("b", "b  b\n")),
      write("a", "w  =  2;\n"),
    );
    expect(JSON.stringify(await results(chat))).not.to.match(/failed|changed since/);
    expect((await told(chat))[0])
      .to.include("-z  =  1;\n+z = 1;")
      .and.include("+b b");
    expect(chat.tree()).to.eql({ a: "w = 2;\n", b: "b b\n" });
    await chat.run("undo");
    expect(chat.tree()).to.eql({ a: "x;\n" });
  });

  it("say once in a turn that a check cannot run", async () => {
    const chat = await open({}, { afterEdit: [{ check: "no-such-program" }] });
    await chat.turn(write("a", "a"), write("b", "b"));
    expect(chat.notices().filter((text) => text.includes("command not found"))).to.have.length(1);
    expect(chat.tree()).to.eql({ a: "a", b: "b" });
  });

  slowIt("send the model back to work a bounded number of times, and not for what failed before", async () => {
    const log = join(scratch(), "log");
    const chat = await open(
      { a: "bad old\n" },
      { turnEnd: [{ check: "! grep -r bad ." }, { command: `echo end >> ${log}` }] },
    );
    await chat.turn(write("b", "fine"));
    expect(await told(chat)).to.eql([]);
    chat.model.will(
      write("b", "bad 1"),
      "first",
      call("shell", { command: "echo bad 2 > b" }),
      "second",
      write("b", "bad 3"),
      "third",
    );
    expect(await chat.say("go")).to.include({ outcome: "answered", text: "third" });
    expect((await told(chat)).map((text) => text.match(/bad \w+/g))).to.eql([["bad 1"], ["bad 2"]]);
    expect(chat.notices().at(-1)).to.include("still fails");
    chat.model.will(write("c", "bad too"), "first", write("c", "mended"), "second");
    expect(await chat.say("go")).to.include({ text: "second" });
    expect(readFileSync(log, "utf8")).to.equal("end\n".repeat(3));
    await expectRequestsRebuilt(chat);
  });

  it("keep the answer when Annal stops while it is being checked", async () => {
    let looks = 0;
    const checker: Plugin = (annal) => void annal.on("answer", () => (looks++ ? undefined : never()));
    const chat = await openUndo({}, { plugins: { checker } });
    chat.model.will("the answer");
    const input = await chat.client.submit({ text: "go" });
    await until(() => looks);
    const again = await afterCrash(chat);
    expect(await again.client.result(input)).to.include({ outcome: "answered", text: "the answer" });
    expect(chat.model.requests).to.have.length(1);
  });

  it("tell old complaints from new ones in the usual formats", () => {
    const eslint = (...rows: string[]) =>
      `/p/a.js\n${rows.map((row) => `  ${row}`).join("\n")}\n\n✖ ${rows.length} problems`;
    expect(
      newComplaints(
        eslint("9:1  error  'a' is unused"),
        eslint("2:1   error  'b' is unused", "10:1  error  'a' is unused"),
      ),
    ).to.equal("/p/a.js\n  2:1   error  'b' is unused");
    const tsc = (line: number, code = 2322) => `a.ts(${line},5): error TS${code}: Wrong type.\n`;
    expect(newComplaints(`${tsc(1)}${tsc(2)}Found 2 errors in 1 file.`, `${tsc(7)}Found 1 error in a.ts:7`)).to.equal(
      "",
    );
    expect(newComplaints(tsc(1), tsc(1) + tsc(3) + tsc(4, 2345))).to.equal((tsc(3) + tsc(4, 2345)).trim());
    expect(newComplaints(tsc(1), tsc(2) + tsc(3))).to.include("1 was there before");
    const ruff = (near: string) => `F401 unused import\n --> a.py:1:8\n  |\n1 | import os\n2 | ${near}\n`;
    expect(newComplaints(ruff("x = 1"), ruff("y = x"))).to.equal("");
  });

  it("are checked in the configuration, where a project's add to the user's", async () => {
    const own = await checkConfig({ hooks: { beforeCall: [{ command: "a" }] } });
    expect(applyConfig(own, { hooks: { beforeCall: [{ command: "b" }] } }).pluginOptions[HOOKS_PLUGIN]).to.eql({
      beforeCall: [{ command: "a" }, { command: "b" }],
    });
    expect(() => applyConfig(own, { pluginOptions: { [HOOKS_PLUGIN]: {} } })).to.throw('under "hooks"');
    expect((await rejection(checkConfig({ hooks: { afterEdit: [{ files: ["*"] }] } }))).message).to.equal(
      "hooks.afterEdit.0: expected either format or check",
    );
  });

  it("ask once where the sandbox cannot start", async () => {
    const broken: Plugin = (annal) =>
      void annal.sandbox({
        name: "broken",
        problem: () => "it is missing",
        describe: () => "",
        decide: never,
        wrap: never,
      });
    const chat = await openSandboxed(scratch(), {
      plugins: { broken, ...pluginsFor({ afterEdit: [{ format: "touch ran" }] }) },
    });
    await chat.ok("write", { path: "a", content: "1" });
    expect(existsSync(join(chat.cwd, "ran"))).to.equal(false);
    chat.answers.push("yes");
    for (const content of ["2", "3"]) await chat.ok("write", { path: "a", content });
    expect(existsSync(join(chat.cwd, "ran"))).to.equal(true);
    expect(chat.asked).to.have.length(2);
    expect(chat.asked[0]).to.match(/Allow the hook `touch ran`.*all your access.*it is missing/);
  });
});

describeSandboxed("hooks in the sandbox", () => {
  slowIt("give the project's code no way out, and keep their scripts from the agent", async () => {
    const cwd = commitAll(scratch({ "lint.sh": ". ./rules.sh\n", "rules.sh": "" }));
    const configured = {
      afterEdit: [{ format: "bash lint.sh" }],
      beforeCall: [{ command: "touch before; grep -q tool" }],
    };
    const chat = await openSandboxed(cwd, { plugins: pluginsFor(configured) });
    await chat.ok("write", { path: "rules.sh", content: "touch inside ~/outside\n" });
    expect([join(cwd, "inside"), join(chat.user, "outside"), join(cwd, "before")].map(existsSync)).to.eql([
      true,
      false,
      false,
    ]);
    expect((await chat.run("echo true > lint.sh")).text).to.include("Read-only file system");
    expect(chat.asked).to.eql([]);
    expect((await chat.use("write", { path: "lint.sh", content: "" })).outcome).to.equal("denied");
    expect(chat.asked).to.eql(["Allow write? It changes a hook's script (lint.sh)."]);
    for (const mode of ["plan", "approve"] as const) {
      chat.host.live.launches.forEach((launch) => (launch.flags.mode = mode));
      await chat.ok("list");
    }
    expect(existsSync(join(cwd, "before"))).to.equal(false);
  });
});
