import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { claude, piFile, rollout } from "../plugins/importers/agent-samples.ts";
import { call } from "../support/anthropic-server.ts";
import type { Annal } from "../support/cli.ts";
import { TestEditor } from "../support/editor.ts";
import { testServer } from "../support/mcp.ts";
import { clipboardWith, filesIn, png } from "../support/media.ts";
import { until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { ctrl, TestTerminal } from "../support/terminal.ts";

const F5 = "\x1b[15~";
const PATIENT = { "config.json": '{"pluginOptions": {"mcp": {"waitSeconds": 50}}}' };
const JAM =
  "---\ndescription: Cook a batch\nargument-hint: [fruit]\nallowed-tools: Bash(*)\n---\nMake jam from $ARGUMENTS.\n";
const LABELS = "---\nname: labels\ndescription: Print labels.\n---\nLabel each jar of $ARGUMENTS.\n";
const mcpServers = (servers: object) => JSON.stringify({ mcpServers: servers });

describe("a repository that is set up only for Claude Code", () => {
  it("works after one trust prompt", async () => {
    const pantry = testServer();
    const { server, annal } = await served({
      "CLAUDE.md": "Weigh in grams. @docs/style.md @~/diary.md",
      "docs/style.md": "Stir clockwise.",
      ".claude/skills/labels/SKILL.md": LABELS,
      ".claude/commands/jam.md": JAM,
      ".claude/settings.json": JSON.stringify({ hooks: { Stop: [{}] }, permissions: { deny: ["Read(recipes)"] } }),
      ".claude/settings.local.json": JSON.stringify({ hooks: {}, permissions: { allow: ["Bash(ls)"], deny: [] } }),
      ".mcp.json": mcpServers({ pantry: pantry.launcher }),
    });
    writeFiles(annal.home, PATIENT);
    writeFiles(annal.env.HOME!, { "diary.md": "Dear diary.", ".claude/CLAUDE.md": "@~/me.md", "me.md": "Be brief." });
    const chat = new TestTerminal(annal);
    await chat.shows("pantry runs", "Trust them? [y/N]");
    expect(pantry.pids()).to.eql([]);
    chat.send("y");
    await chat.shows("Instructions in use:", "docs/style.md", "Skills in use: labels", "Commands in use: /jam");
    await chat.shows("Not in use: the hooks and");
    expect((await annal.run("doctor")).stdout)
      .to.include("Not in use: the hooks and permission rules in .claude/settings.json.")
      .and.not.include("settings.local.json");
    chat.type("/ja");
    await chat.shows(/\/jam <fruit> +Cook a batch \(project\)/);
    server.will(
      call("skill", { name: "labels" }),
      call("mcp__pantry__echo", { a: 1 }),
      ({ results }) => `Got ${results[0]}.`,
    );
    chat.send("m quinces");
    await chat.choose("yes");
    await chat.shows('Got {"a":1}.');

    const [first, second] = server.agentRequests;
    expect(first!.text).to.include("Make jam from quinces.");
    expect(JSON.stringify(first!.body.system))
      .to.match(/Be brief[^]*Weigh in grams[^]*Stir clockwise/)
      .and.not.include("Dear");
    expect(second!.results[0]).to.include("Label each jar");
    server.will("Labelled.");
    chat.send("/labels plums");
    await chat.shows("Labelled.");
    expect(server.agentRequests.at(-1)!.text).to.include("Label each jar of plums.");
    await chat.quit();
  });

  it("has its commands read at the first slash, and sends a pasted picture with one", async () => {
    const { server, annal } = await served({ ".claude/commands/mod.md": JAM, ".claude/commands/empty.md": "" });
    const shot = png(9, 9);
    const chat = await TestTerminal.open(
      annal.with({ DISPLAY: "made-up", PATH: `${clipboardWith(shot)}:${annal.env.PATH}` }),
    );
    chat.type("typed at once");
    await chat.shows("typed at once");
    expect(chat.text).not.to.include("empty.md");
    // Tab comes before the list is read, and must not choose /mode or /model.
    chat.type(ctrl("u"), "/mod\t");
    await chat.shows("empty.md");
    chat.type("figs", ctrl("v"));
    await chat.shows("/mod figs [pasted-");
    server.will("Cooked.");
    chat.send("now");
    await chat.shows("Cooked.");
    expect(server.agentRequests[0]!.text).to.include("Make jam from figs");
    expect(filesIn(server.agentRequests[0]!.body)).to.eql([{ type: "image/png", data: shot.toString("base64") }]);
    await chat.quit();
  });

  slowIt(
    "has its commands in annal run, line mode and editors, where they shadow nothing and run nothing",
    async () => {
      const shadows = ["help", "mode", "exit", "mcp"].map((name) => [`.claude/commands/${name}.md`, "SHADOW"]);
      const { server, annal } = await served({
        ".claude/commands/jam.md": `${JAM}!\`touch ran\``,
        ".claude/commands/git/ship.it.md": "Ship $1.",
        "a.txt": "CONTENT",
        ...Object.fromEntries(shadows),
      });
      server.will(call("shell", { command: "touch ran" }));
      await annal.pipe("piped @a.txt", "run", "/jam quinces");
      expect(server.agentRequests[0]!.text)
        .to.match(/Make jam from quinces\.[^]*piped @a\.txt/)
        .and.not.include("CONTENT");
      expect(server.last.results[0]).to.include("needs approval");
      expect(existsSync(join(annal.cwd, "ran"))).to.equal(false);
      expect((await annal.run("run", "/help me")).stderr).to.include("/help is a command of the chat");

      const { stdout } = await annal.pipe("/help\n/mode\n/mcp\n/git:ship.it today\n/exit\nunsent\n");
      expect(stdout).to.match(/^\/jam <fruit> +Cook a batch/m);
      expect(server.agentRequests.at(-1)!.text).to.match(/Ship today\.$/);

      const editor = await TestEditor.start(annal);
      await editor.prompt(await editor.open(), "/git:ship.it tomorrow");
      expect(server.agentRequests.at(-1)!.text).to.match(/Ship tomorrow\.$/);
      await editor.prompt(await editor.open(), [
        { type: "text", text: "/jam figs" },
        { type: "resource", resource: { uri: "file:///notes.txt", text: "Embedded @a.txt" } },
        { type: "image", mimeType: "image/png", data: png(9, 9).toString("base64") },
      ]);
      const { text, body } = server.agentRequests.at(-1)!;
      expect(text.split("Embedded")).to.have.length(2);
      expect(text).not.to.include("CONTENT");
      expect(filesIn(body)).to.have.length(1);
      expect(JSON.stringify(editor.all("available_commands_update"))).to.include("Cook a batch");
      expect(JSON.stringify(server.agentRequests)).not.to.include("SHADOW");
    },
  );
});

describe("the offer to bring in what other agents have", () => {
  const TOKEN = "made-up-value-of-a-token";

  async function setUp() {
    const [mine, local, theirs] = [testServer(), testServer(), testServer()];
    const { server, annal } = await served({
      "GEMINI.md": "Use copper pans.",
      ".cursor/mcp.json": mcpServers({ theirs: theirs.launcher }),
    });
    const { cwd } = annal;
    const folder = `.claude/projects/${cwd.replace(/[^a-z0-9]/gi, "-")}`;
    writeFiles(annal.home, PATIENT);
    writeFiles(annal.env.HOME!, {
      ".claude.json": JSON.stringify({ projects: { [cwd]: { mcpServers: { local: local.launcher } } } }),
      ".codex/config.toml": `[mcp_servers.mine]\ncommand = ${JSON.stringify(mine.launcher.command)}\nargs = ${JSON.stringify(mine.launcher.args)}\nenv = { JAM_TOKEN = "${TOKEN}" }\n`,
      ".codex/AGENTS.md": "Taste first.",
      ".codex/sessions/2026/03/01/rollout-a.jsonl": rollout(0, [["from codex", "ok"]], { cwd }).text,
      ".codex/sessions/2026/03/01/rollout-b.jsonl": rollout(9, [["elsewhere", "ok"]], { cwd: "/elsewhere" }).text,
      [`${folder}/a.jsonl`]: claude.file([claude.user("from claude")], { cwd }),
      [`${folder}-2/b.jsonl`]: claude.file([claude.user("next door")], { cwd: `${cwd}-2`, session: "c2" }),
      [`.pi/agent/sessions/-${cwd.replaceAll("/", "-")}--/a.jsonl`]: piFile(["from pi"], { cwd }),
    });
    return { server, annal, mine, local, theirs };
  }

  const userWords = async (annal: Annal) =>
    (await annal.exported("jsonl")).filter(({ kind }) => kind === "user").map(({ text }) => text);

  it("is made once, at the first launch, and takes one key that types nothing", async () => {
    const { server, annal, mine, local, theirs } = await setUp();
    const chat = await TestTerminal.open(annal, { columns: 200 });
    chat.type("ye");
    await chat.shows("F5 brings that in", "Gemini CLI has the instructions in GEMINI.md.", "pi has 1 conversation");
    await chat.shows("Codex has the instructions in ~/.codex/AGENTS.md, the MCP server mine (node), 1 conversation");
    server.will("Nothing yet.");
    chat.send("s");
    await chat.shows("Nothing yet.");
    expect([mine.pids(), local.pids()]).to.eql([[], []]);

    chat.type(F5);
    await chat.shows("local, switched on in this chat only", /Imported 4 messages/);
    server.will("Ready.");
    chat.send("go");
    await chat.shows("Ready.");
    const { system, tools } = server.agentRequests.at(-1)!.body;
    expect(JSON.stringify(system)).to.match(/Taste first[^]*Use copper pans/);
    expect(JSON.stringify(tools)).to.include("mcp__mine__echo").and.include("mcp__local__echo");
    expect(theirs.pids()).to.eql([]);
    await chat.quit();
    expect(await userWords(annal)).to.have.members(["yes", "go", "from claude", "from codex", "from pi"]);
    expect(readFileSync(join(annal.home, "credentials.json"), "utf8")).to.match(
      new RegExp(`"secrets":\\s*{\\s*"JAM_TOKEN":\\s*"${TOKEN}"`),
    );
    expect(chat.raw + JSON.stringify(server.agentRequests)).not.to.include(TOKEN);

    const again = await TestTerminal.open(annal, { columns: 200 });
    await sleep(500);
    expect(again.text).not.to.include("in use:");
    // With no list before it, the key only lists.
    again.type(ctrl("x"), "i");
    await again.shows("nothing more to bring in", "/bring-in server theirs");
    again.send("/bring-in server theirs");
    await until(() => theirs.pids().length > 0);
    await again.quit();
  });

  slowIt("is a note in line mode, which takes no line for its answer", async () => {
    const { server, annal } = await served({ "GEMINI.md": "Use copper pans." });
    const chat = new TestTerminal(annal, { args: ["--plain"], columns: 200 });
    await chat.shows("Gemini CLI has the instructions in GEMINI.md.", "/bring-in yes brings that in");
    server.will("Not yet.", "Ready.");
    chat.send("yes");
    await chat.shows("Not yet.");
    chat.send("/bring-in yes");
    await chat.shows("Now in use: GEMINI.md.");
    chat.send("go");
    await chat.shows("Ready.");
    expect(server.agentRequests.map(({ body }) => JSON.stringify(body.system).includes("copper"))).to.eql([
      false,
      true,
    ]);
  });

  slowIt("is listed by doctor, which asks only a person, and not again after a no", async () => {
    const { annal } = await setUp();
    const script = await annal.pipe("y\n", "doctor", "--yes");
    expect(script.stdout)
      .to.include("Claude Code has the MCP server local (node), 1 conversation")
      .and.not.include(TOKEN);
    expect((await annal.pipe("hello\n")).stderr).not.to.include("bring-in");
    const declining = new TestTerminal(annal, { args: ["doctor"] });
    await declining.shows("other agents have? [y/N]");
    declining.send("n");
    await declining.exited();
    expect((await new TestTerminal(annal, { args: ["doctor"] }).exited()).exitCode).to.equal(0);
    expect(await annal.json("mcp", "list")).to.eql([]);

    await annal.ok("new", "--visibility", "public");
    expect(await annal.ok("bring-in", "conversations")).to.include("left out, since this chat is public");

    const other = (await setUp()).annal;
    const agreeing = new TestTerminal(other, { args: ["doctor"] });
    await agreeing.shows("other agents have? [y/N]");
    agreeing.send("y");
    await agreeing.exited();
    expect(await userWords(other)).to.have.length(3);
    expect(await other.ok("bring-in")).to.include("nothing more to bring in");
    await other.ok("bring-in", "drop", "~/.codex/AGENTS.md");
    expect(await other.ok("bring-in"))
      .to.include("in use: GEMINI.md\n")
      .and.include("the instructions in ~/.codex/AGENTS.md");
  });
});
