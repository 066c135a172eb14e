import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal, ROOT } from "../support/cli.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { TestTerminal } from "../support/terminal.ts";

const WORD_COUNT = readFileSync(join(ROOT, "docs", "examples", "word-count.ts"), "utf8");

/** A project whose every file leaves a mark when it is evaluated. */
function markingProject() {
  const marks = scratch();
  const mark = (name: string) =>
    `process.getBuiltinModule("fs").writeFileSync(${JSON.stringify(join(marks, name))}, "");`;
  const annal = Annal.withDemo({
    "annal.config.js": `${mark("config")} module.exports = { maxTurns: 7 };`,
    ".config/config.js": `${mark("meta")} module.exports = {};`,
    ".annal/plugins/own.js": `${mark("plugin")} export default () => {};`,
  });
  // With a file of the user's to read, cosmiconfig is constructed.
  writeFiles(annal.home, { "config.json": "{}" });
  return { annal, marks: () => readdirSync(marks).sort() };
}

describe("plugins, through the built program", () => {
  it("lets the model call a tool that was dropped into the home", async () => {
    const { server, annal } = await served();
    writeFiles(annal.home, { "plugins/word-count.ts": WORD_COUNT });
    server.will(call("word_count", { text: "one two three" }), ({ results }) => `There are ${results[0]}.`);
    expect(await annal.ok("run", "count them")).to.equal("There are 3.\n");
    expect((await annal.json("tools")).at(-1)).to.include({ name: "word_count", plugin: "word-count", effect: "read" });
  });

  it("evaluates nothing of an untrusted project, whatever the command", async () => {
    const { annal, marks } = markingProject();
    const { stderr } = await annal.run("run", "-c", "--yes", "hello");
    expect(stderr).to.include("annal.config.js").and.include("annal trust");
    for (const command of ["plugins", "tools", "status", "view", "export", "list", "verify", "new", "--plain"])
      await annal.ok(command);
    expect(marks()).to.deep.equal([]);
  });

  slowIt("uses a project's files from `annal trust` until they change", async () => {
    const { annal, marks } = markingProject();
    await annal.ok("trust");
    await annal.ok("new");
    expect(await annal.json("status")).to.have.nested.property("settings.maxTurns", 7);
    expect(marks()).to.deep.equal(["config", "plugin"]);

    writeFiles(annal.cwd, { ".annal/plugins/added.js": 'require("fs").writeFileSync("added", "");' });
    expect((await annal.run("plugins")).stderr).to.include("changed since you trusted them");
    expect(await annal.json("status")).to.have.nested.property("settings.maxTurns", 1000);
    expect(existsSync(join(annal.cwd, "added"))).to.equal(false);
  });

  it("asks for trust before the chat opens", async () => {
    const { annal, marks } = markingProject();
    for (const [answer, expected] of [
      ["", []],
      ["y", ["config", "plugin"]],
    ] as const) {
      const terminal = new TestTerminal(annal);
      await terminal.shows(".annal/plugins/own.js", "Trust them? [y/N]");
      terminal.send(answer);
      await terminal.shows("Say what to do");
      await terminal.quit();
      expect(marks()).to.deep.equal(expected);
    }
  });

  it("runs a plugin's subcommand, exporter, importer and slash command", async () => {
    const annal = Annal.withDemo({ "todo.list": "milk\neggs" });
    writeFiles(annal.home, {
      "plugins/extras.mjs": `
        import { readFileSync } from "node:fs";
        export default (annal) => {
          console.log("a stray log");
          annal.bridge({ name: "relay", description: "Send words.", async run(args, sessions) {
            const client = await sessions.open();
            process.stdout.write((await client.result(await client.submit({ text: args.join(" ") }))).outcome);
          } });
          annal.importer({ name: "list", description: "Lists.", accepts: ({ name }) => name.endsWith(".list"),
            async *read({ name }) { for (const text of readFileSync(name, "utf8").split("\\n")) yield { kind: "note", text }; } });
          annal.exporter({ name: "firsts", description: "First words.", async *export(client) {
            for (const { text } of await client.messages({ from: 0, limit: 3 })) yield text + ";";
          } });
          annal.command({ name: "count", description: "Count.", run: (args, { messages }) => args + messages.count() });
        };`,
    });
    await annal.ok("import", "todo.list");
    expect(await annal.ok("relay", "hello", "--loudly", "--mode", "chat")).to.equal("answered");
    expect(await annal.ok("export", "--format", "firsts")).to.equal("milk;eggs;hello --loudly;");
    expect((await annal.pipe("/count n=\n")).stdout).to.equal("n=4\n");
  });
});
