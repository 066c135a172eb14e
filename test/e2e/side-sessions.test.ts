import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal, ROOT } from "../support/cli.ts";
import { describeSandboxed } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { history, jsonLines, served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { ctrl, KEYS, TestTerminal } from "../support/terminal.ts";
import { repository } from "../support/worktrees.ts";

const PASSWORD = { ANNAL_PASSWORD: "a made-up password" };

const reportsIn = async (annal: Annal) =>
  (await annal.exported("jsonl")).flatMap(({ kind, text }) => (kind === "work" ? [text] : []));

describe("side sessions, through the program", () => {
  it("give a split the main chat's memory, and the main chat its report", async () => {
    const { server, annal } = await served();
    const terminal = await TestTerminal.open(annal, { columns: 160 });
    server.will(
      "Noted.",
      call("zoom", { id: 0, n: 1, chat: "main" }),
      call("write", { path: "port", content: "8123" }),
      "It is saved.",
    );
    terminal.send("The port is 8123.");
    await terminal.shows("Noted.");
    terminal.type(ctrl("x"), "v");
    await terminal.shows("A new session");
    terminal.type(KEYS.enter);
    await terminal.hides("A new session");
    terminal.send("Save it.");
    await terminal.shows("It is saved.");
    expect(server.agentRequests[1]!.text).to.contain("main:0+1|user: The port is 8123.");
    expect(server.agentRequests[2]!.results.join()).to.contain("The port is 8123.");
    terminal.type(ctrl("x"), "x");
    await terminal.shows("Report of side session", "Changed files: port");

    server.will("It saved the port.", "Still here.");
    terminal.send("What did it do?");
    await terminal.shows("It saved the port.");
    expect(server.last.text).to.contain("Its last reply:\nIt is saved.");
    terminal.send("/new");
    await terminal.shows("A side session", "A clean start");
    terminal.type(KEYS.enter);
    await terminal.hides("It saved the port.");
    terminal.send("Hello.");
    await terminal.shows("Still here.");
    expect(server.last.text).to.contain("<main-chat>");
    await terminal.quit();
    expect(await reportsIn(annal)).to.have.length(2);
  });

  slowIt("are cached, travel without the main chat, and ask before they are shared", async () => {
    const { server, annal, git } = await repository({ "old.jsonl": jsonLines(history(60)) }, PASSWORD);
    await annal.ok("import", "old.jsonl", "--compactor", "extractive");
    await annal.ok("config", "set", "warmBytes", "0");
    const folder = join(scratch(), "linked");
    git("worktree", "add", folder);
    const linked = annal.with({}, folder);
    await linked.ok("run", "One.");
    expect(server.last.text).not.to.contain("<main-chat>");
    expect(await reportsIn(annal)).to.eql([]);
    await linked.ok("run", "-c", "Two.");
    const borrowed = server.last.usage.cache_creation_input_tokens;
    await linked.ok("run", "-c", "Three.");
    expect(server.last.text).to.contain("Message number 0 ");
    expect(server.last.usage.cache_creation_input_tokens).to.be.below(borrowed / 4);
    expect((await reportsIn(annal)).map((text) => /on the branch (\w+)/.exec(text)?.[1])).to.eql(["linked", "linked"]);

    const file = join(scratch(), "side.annal");
    const refused = await linked.run("share", file);
    expect(refused.stderr).to.match(/holds text of the project's main chat: \d+ lines.*Nothing was shared/);
    const exporting = new TestTerminal(linked, { args: ["export", "--format", "events"], columns: 200 });
    await exporting.shows(/lines of its memory.*Should that be exported too/);
    await exporting.kill("SIGKILL");
    expect(await linked.ok("export", "--format", "html")).not.to.contain("Message number 0 ");
    await linked.ok("share", file, "--yes");
    await linked.ok("backup", file, "--yes");
    await linked.ok("sync", "push", scratch());
    const link = await linked.ok("sync", "link", "--write");
    const { seq } = (await linked.exported("events")).findLast(({ type }) => type === "request");
    const [restored, pulled] = [0, 1].map(() => new Annal({}, { ...server.env, ...PASSWORD })) as [Annal, Annal];
    await restored.ok("import", file);
    await restored.ok("verify");
    const main = (await pulled.ok("new")).trim();
    const { session } = JSON.parse((await pulled.pipe(link, "sync", "pull", "--json")).stdout);
    expect((await pulled.json("status")).session).to.equal(main);
    expect(await pulled.ok("inspect", "--session", session, "--request", String(seq))).to.contain("Message number 0 ");
    expect((await restored.run("run", "-c", "Four.")).stderr).to.contain("is not on this machine");
    expect(server.last.text).to.contain("Message number 0 ");
  });

  slowIt("take the chosen model, and ask before an export or a public fork holds what they looked up", async () => {
    const { server, annal } = await served();
    await annal.ok("run", "-c", "The port is 8123.");
    await annal.ok("set", "model", "anthropic/claude-haiku-5-5");
    for (const lookUp of [call("zoom", { id: 0, n: 1, chat: "main" }), call("recall", { query: "port" })]) {
      const side = ["--session", (await annal.ok("new", "--side")).trim()];
      server.will(lookUp, "Found.");
      await annal.ok("run", ...side, "Look.");
      expect(server.last.body.model).to.equal("claude-haiku-5-5");
      const { status, stderr } = await annal.run("fork", "--visibility", "public", ...side);
      expect([status === 0, stderr.includes("main chat: 1 excerpt.")]).to.eql([false, true]);
      const exporting = new TestTerminal(annal, { args: ["export", "--format", "html", ...side], columns: 200 });
      await exporting.shows("main chat: 1 excerpt.");
      await exporting.kill("SIGKILL");
      expect(await annal.ok("export", ...side, "--from", "3"))
        .to.contain("Found.")
        .and.not.contain("8123");
      expect(await annal.ok("export", ...side)).to.contain("8123");
    }
  });

  slowIt("lose no report and make none twice, at whichever step they are killed", async function () {
    this.timeout(300_000);
    const { server, annal } = await served();
    await annal.ok("run", "-c", "Hello.");
    const side = (await annal.ok("new", "--side")).trim();
    const NODE_OPTIONS = `--require ${join(ROOT, "test", "support", "kill-at-write.cjs")}`;
    const replies: string[] = [];
    for (let step = 0, isKilled = true; isKilled; step++) {
      replies.push(`Reply number ${step}.`);
      server.will(replies.at(-1)!);
      const { status } = await annal.with({ NODE_OPTIONS, KILL_AT: String(step) }).run("run", "--session", side, "Go.");
      isKilled = status !== 0;
      await annal.ok("run", "-c", "What is new?");
      expect(server.last.text, `step ${step}`).to.contain(replies.at(-1));
    }
    expect(replies.length).to.be.above(7);
    expect((await reportsIn(annal)).map((text) => text.split("\n").at(-1))).to.eql(replies);
    expect(readdirSync(join(annal.home, "reports"))).to.eql([]);
  });
});

describeSandboxed("a side session in the sandbox", () => {
  slowIt("runs a command unasked and confined, and reports the file that it made", async () => {
    const { server, annal } = await repository({ a: "a\n" }, { ANNAL_SANDBOX: "" });
    await annal.ok("run", "-c", "Hello.");
    const side = (await annal.ok("new", "--side")).trim();
    server.will(call("shell", { command: `echo x > made; ls ${annal.home}/sessions; echo ran` }), "Done.");
    await annal.ok("run", "--session", side, "Go.");
    expect(server.last.results[0]).to.contain("ran").and.not.contain(side);
    expect((await reportsIn(annal)).join()).to.contain("Changed files: made");
  });
});
