import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { Annal } from "../support/cli.ts";
import { rejection } from "../support/drive.ts";
import { TestEditor } from "../support/editor.ts";
import { until } from "../support/scratch.ts";

const PLUGIN = `export default (annal) => {
  annal.localCommand({
    name: "count",
    usage: "[UNIT]",
    description: "Count the messages",
    cli: {
      usage: "[unit]",
      positionals: { unit: { type: "string" } },
      flags: { twice: { type: "boolean", describe: "Count each twice" } },
    },
    async run(unit, { client, flags }) {
      if (unit === "nothing") throw new Error("It broke.");
      const count = (await client.status()).messages * (flags?.twice ? 2 : 1);
      return { text: count + " " + unit, json: { count } };
    },
  });
  annal.command({
    name: "publish",
    description: "Push from the host",
    run: async (url, { client }) => "sent " + (await client.sync({ action: "push", url, confirmed: true })).sent,
  });
};`;

async function withPlugin() {
  const annal = Annal.withDemo();
  mkdirSync(join(annal.home, "plugins"));
  writeFileSync(join(annal.home, "plugins", "count.mjs"), PLUGIN);
  await annal.ok("run", "-c", "hello");
  return annal;
}

describe("a local command", function () {
  this.timeout(60_000);

  it("of a user's plugin is a subcommand, with flags, help and JSON, and a slash command", async () => {
    const annal = await withPlugin();
    expect(await annal.ok("count", "messages", "--twice")).to.equal("4 messages\n");
    expect(await annal.json("count")).to.deep.equal({ count: 2 });
    expect(await annal.ok("count", "--help")).to.match(/annal count \[unit\].*--twice +Count each twice/s);
    expect(await annal.run("count", "--thrice")).to.include({ status: 2, stdout: "" });
    expect((await annal.run("count", "nothing")).stderr).to.include(
      "Plugin count failed in its command /count: It broke.",
    );
    const { stdout } = await annal.pipe(`/count lines\n/publish ${join(annal.env.HOME!, "remote")}\n`);
    expect(stdout).to.match(/^2 lines\nsent [1-9]\d*\n$/);
  });

  it("is listed and run by an editor, built in or not", async () => {
    const annal = await withPlugin();
    const editor = await TestEditor.start(annal);
    const thread = await editor.open();
    const { availableCommands } = await until(() => editor.all("available_commands_update")[0]);
    const names = availableCommands.map(({ name }: any) => name);
    expect(names).to.include.members(["view", "status", "model", "rename", "sync", "count", "undo"]);
    expect(names)
      .to.have.members([...new Set(names)])
      .and.not.include("theme");

    for (const line of ["/rename Parser", "/zoom 0", "/count lines", "/mode plan"]) await editor.prompt(thread, line);
    expect(editor.text()).to.match(/This session is now "Parser".*hello.*2 lines.*The mode is plan/s);
    expect(editor.all("current_mode_update").at(-1).currentModeId).to.equal("plan");
    expect((await rejection(editor.prompt(thread, "/login openai"))).message).to.include("annal login");
    expect((await rejection(editor.prompt(thread, "/compact it"))).message).to.include("takes nothing");
    expect(await annal.json("status")).to.include({ title: "Parser", messages: 2 });
  });

  it("exports, imports, lists, forks and starts sessions from an editor", async () => {
    const annal = await withPlugin();
    const { session, cwd } = await annal.json("status");
    const editor = await TestEditor.start(annal);
    const thread = await editor.open();
    writeFileSync(join(cwd, "notes.txt"), "The parser is in src/parse.ts.");
    for (const line of ["/export ./chat.md", "/import notes.txt --free", "/sessions", "/cancel", "/fork"])
      await editor.prompt(thread, line);
    expect(readFileSync(join(cwd, "chat.md"), "utf8")).to.include("hello");
    expect(editor.text()).to.match(
      /Exported 2 messages.*Imported 1 message.*\* [0-9a-f]{8}.*No turn is running.*now this/s,
    );
    const fork = await annal.json("status");
    expect(fork.messages).to.equal(3);
    expect(fork.session).to.not.equal(session);

    await editor.prompt(thread, "/new Fresh");
    expect(await annal.json("status")).to.include({ title: "Fresh", messages: 0 });
  });
});
