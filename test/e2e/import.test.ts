import { readdirSync } from "node:fs";
import { expect } from "chai";
import * as samples from "../plugins/importers/samples.ts";
import { zipOf } from "../plugins/importers/support.ts";
import type { AnthropicServer } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { until } from "../support/scratch.ts";
import { history, jsonLines, served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { ctrl, KEYS, TestTerminal } from "../support/terminal.ts";

const MODEL = ["--compactor", "anthropic/claude-haiku-5-5"];
const texts = async (annal: Annal) => (await annal.exported("jsonl")).map(({ text }) => text);
const old = (count: number) => ({ "old.jsonl": jsonLines(history(count)) });

/** The compactor answers `count` requests, and then none. */
function stallAfter(server: AnthropicServer, count: number) {
  const { compactor } = server;
  const first = server.requests.length;
  server.compactor = (request) =>
    server.requests.length - first > count ? new Promise(() => {}) : (compactor as (each: unknown) => string)(request);
  return async () => {
    await until(() => server.requests.length - first > count + 1);
    server.compactor = compactor;
  };
}

describe("annal import", () => {
  it("reads a folder with a zip in it, and says what it passed over", async () => {
    const files = {
      "old/a.jsonl": samples.claudeCode(),
      "old/b.zip": zipOf({ "conversations.json": samples.claudeAi() }),
    };
    const annal = new Annal(files);
    const { stdout, stderr } = await annal.run("import", "old/");
    expect(stdout).to.match(/^Imported 10 messages/);
    expect(stderr).to.include("Passed over 7 records").and.include("--with-tools");
    expect(await annal.ok("view")).to.include("5+1|[history 2025-03-05] user: Why is the café page slow?");
    expect(await annal.json("import", "old", "--with-tools")).to.include({ imported: 4, known: 10 });
  });

  slowIt("pays nothing for a script that has not agreed, then or later, and rebuilds once it has", async () => {
    const { server, annal } = await served(old(32));
    expect((await annal.run("import", "old.jsonl")).stderr).to.match(/estimated cost of \$\d.*\n.*free extractive/);
    await annal.pipe("/view\n");
    const refused = await annal.run("memory", "rebuild");
    expect(refused).to.include({ status: 1 });
    expect(refused.stderr).to.include("estimated cost").and.include("--yes");
    expect(server.requests).to.be.empty;

    await annal.ok("run", "--model", "demo", "--continue", "--compactor", "extractive", "hello");
    const stalled = stallAfter(server, 6);
    const killed = annal.start("memory", "rebuild", "--yes");
    await stalled();
    killed.child.kill("SIGKILL");
    expect((await killed.finished).stderr).not.to.include("Warning");
    await annal.ok("view");
    expect((await annal.json("memory", "rebuild", ...MODEL)).rewritten).to.be.above(0);
    const summaries = (await annal.exported("events")).filter(({ type }) => type === "summary").map(({ body }) => body);
    const authors = new Map(summaries.map(({ id, n, author }) => [`${id}+${n}`, author]));
    expect(new Set(authors.values())).to.deep.equal(new Set([MODEL[1]]));
    expect(summaries.filter(({ author }) => author === MODEL[1])).to.have.length(authors.size);
    const [request] = await annal.json("inspect", "--type", "request");
    await annal.ok("inspect", "--request", String(request.seq));
    await annal.ok("verify");
  });

  it("shows its progress on a terminal, and says at Ctrl+C how to go on", async () => {
    const { server, annal } = await served(old(20));
    const stalled = stallAfter(server, 5);
    const terminal = new TestTerminal(annal, { args: ["import", "old.jsonl", "--yes", ...MODEL] });
    await stalled();
    await terminal.shows("Importing:");
    terminal.type(ctrl("c"));
    expect((await terminal.exited()).exitCode).to.equal(130);
    expect(terminal.text).to.contain("the same command goes on").and.not.contain("Importing:");
    await annal.ok("import", "old.jsonl", ...MODEL);
    expect(await annal.json("status")).to.include({ messages: 20, unsummarized: 0 });
  });

  slowIt("goes on after SIGKILL with no message twice, and leaves no file behind", async () => {
    const { server, annal } = await served({
      "old.jsonl": jsonLines(history(300).map((each) => ({ ...each, text: each.text.slice(0, 60) }))),
    });
    const stalled = stallAfter(server, 5);
    const killed = annal.start("import", "old.jsonl", ...MODEL);
    await stalled();
    killed.child.kill("SIGKILL");
    await killed.finished;
    expect(readdirSync(annal.home).filter((name) => name.includes("import"))).to.be.empty;
    expect(await annal.json("import", "old.jsonl", "--yes")).to.include({ imported: 44, known: 256 });
    expect(await texts(annal)).to.deep.equal(history(300).map(({ text }) => text.slice(0, 60)));
    expect(await annal.json("status")).to.include({ unsummarized: 0 });
  });

  it("prices and uses its own compactor when another process has the chat open", async () => {
    const { server, annal } = await served({ ...old(8), "more.jsonl": jsonLines(history(9).slice(1)) });
    const host = annal.start("--compactor", "extractive");
    await until(() => host.output.stderr.includes("Session"));
    expect((await annal.run("import", "old.jsonl")).stderr).not.to.include("cost");
    expect(server.requests).to.be.empty;
    expect((await annal.run("import", "more.jsonl", ...MODEL)).stderr).to.include("estimated cost");
    expect(server.requests).not.to.be.empty;
    expect((await annal.json("memory", "rebuild", ...MODEL)).rewritten).to.be.above(0);
  });

  it("asks on a terminal, and takes no, or the free compactor", async () => {
    const { server, annal } = await served(old(8));
    for (const [answer, result, count] of [
      ["", "Nothing was imported", 0],
      ["f", "Imported 8 messages", 8],
    ] as const) {
      const terminal = new TestTerminal(annal, { args: ["import", "old.jsonl"], columns: 200 });
      await terminal.shows("[y/f/N]");
      terminal.send(answer);
      await terminal.shows("estimated cost", result);
      await terminal.exited();
      expect(await annal.json("status")).to.include({ messages: count, unsummarized: 0 });
    }
    expect(server.requests).to.be.empty;
  });
});

describe("/import", () => {
  it("asks and imports in a script, and prints none of the history as a reply", async () => {
    const { server, annal } = await served(old(8));
    const { stdout, status } = await annal.pipe(
      "/import old.jsonl\n/import no\n/import old.jsonl\n/import yes\n/zoom 1\n",
    );
    expect(status).to.equal(0);
    expect(stdout).to.match(
      /^Summarising 8.*\nNothing was imported.\nSummarising 8.*\nImported 8 .*\n1\+1\|\[history .*\n$/,
    );
    expect(server.requests).not.to.be.empty;
  });

  it("shows its progress on the screen, and folds the history so that the chat stays in sight", async () => {
    const { server, annal } = await served(old(300));
    server.will("My answer.");
    const terminal = await TestTerminal.open(annal);
    terminal.send("my question");
    await terminal.shows("My answer.");
    server.compactor = () => new Promise(() => {});
    terminal.send("/import old.jsonl --yes");
    await terminal.shows("┃ my question", "256 imported messages", /[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏] Importing: .* of 300 messages/);
    terminal.send("/import no");
    await terminal.shows("The import was stopped");
    await terminal.hides("Importing:");
    terminal.type(ctrl("o"));
    await terminal.shows("talk, imported");
    terminal.type(ctrl("o"));
    await terminal.shows("┃ my question");
    terminal.type(ctrl("x"), "r", KEYS.up);
    await terminal.shows("Fork after message 255", "talk, imported");
  });

  for (const args of [[], ["--plain"]]) {
    it(`leaves the keyboard free ${args[0] ?? "on the screen"}, and can be stopped`, async () => {
      const { server, annal } = await served(old(8));
      server.compactor = () => new Promise(() => {});
      const terminal = new TestTerminal(annal, { args, columns: 200, rows: 60 });
      await terminal.shows(/Say what to do|\/help lists/);
      terminal.send("/import old.jsonl --yes");
      await until(() => server.requests.length > 0);
      terminal.send("/date 3");
      await terminal.shows("Message 3 is from");
      terminal.send("/import no");
      await terminal.shows("The import was stopped");
    });
  }
});
