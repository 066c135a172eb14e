// Several sessions and processes that change one project's files.
import { execFileSync } from "node:child_process";
import { linkSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { withFileLock } from "../../core/index.ts";
import { call } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { treeOf } from "../support/project.ts";
import { until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { sideBySide } from "../support/side-by-side.ts";
import { TestTerminal } from "../support/terminal.ts";

const write = (path: string) => call("write", { path, content: "x" });

describe("runs side by side", () => {
  it("lose no edit of one file, and no setting", () => sideBySide({ runs: 3, rounds: 3 }));

  it("lose no edit when each has a home of its own", () =>
    sideBySide({ runs: 3, rounds: 3, settings: false, homeOf: () => new Annal().home }));

  it("lose no provider's list of models", async () => {
    const { server, annal } = await served();
    const path = join(annal.home, "models.json");
    const { finished } = await withFileLock(path, async () => {
      const started = annal.start("models", "--discover", "anthropic");
      await until(() => server.lookUps[0]);
      await new Promise((resolve) => setTimeout(resolve, 500));
      writeFiles(annal.home, { "models.json": '{"ollama": ["toy"]}' });
      return started;
    });
    await finished;
    expect(JSON.parse(readFileSync(path, "utf8"))).to.have.keys("ollama", "anthropic");
  });
});

describe("/undo after another session's edit", () => {
  async function chatThenRun() {
    const { server, annal } = await served();
    server.will(write("a.txt"), "Done.", write("b.txt"), "Done.");
    await annal.ok("run", "--continue", "write a");
    await annal.ok("run", "write b");
    return annal;
  }

  it("names that edit and changes nothing, until it is undone where it was made", async () => {
    const annal = await chatThenRun();
    const { stdout, stderr } = await annal.pipe("/undo\n");
    const [, session] = /latest edit, to b\.txt, .*`annal --session (\w+)`/.exec(stdout + stderr)!;
    expect(treeOf(annal.cwd)).to.have.keys("a.txt", "b.txt");
    await annal.pipe("/undo\n", "--plain", "--session", session!);
    expect(treeOf(annal.cwd)).to.have.keys("a.txt");
    await annal.pipe("/undo\n");
    expect(treeOf(annal.cwd)).to.deep.equal({});
  });

  it("keeps the names sealed, follows the project through git init, and forgets a deleted session", async () => {
    const annal = await chatThenRun();
    const records = () => treeOf(join(annal.home, "edits"));
    expect(JSON.stringify(records())).not.to.include(".txt");
    execFileSync("git", ["init"], { cwd: annal.cwd, env: annal.env, stdio: "ignore" });
    const { stdout, stderr } = await annal.pipe("/undo\n");
    const [, session] = /latest edit, to b\.txt, .*`annal --session (\w+)`/.exec(stdout + stderr)!;
    await annal.ok("delete", "--session", session!, "--yes");
    expect(Object.keys(records())).to.have.length(1);
    expect((await annal.pipe("/undo\n")).stdout).to.include("Removed a.txt");
  });

  it("does not name an edit of the chat that its fork has undone", async () => {
    const { server, annal } = await served();
    server.will(write("a.txt"), "Done.", write("b.txt"), "Done.");
    await annal.pipe("write a\nwrite b\n");
    await annal.ok("use", (await annal.json("fork")).session);
    await annal.pipe("/undo\n/undo\n");
    expect(treeOf(annal.cwd)).to.deep.equal({});
  });

  it("undoes the chat's earlier turn if the user chooses that", async () => {
    const annal = await chatThenRun();
    const terminal = await TestTerminal.open(annal, { columns: 200 });
    terminal.send("/undo");
    await terminal.shows("latest edit, to b.txt");
    await terminal.choose("Undo this chat's turn");
    await terminal.shows("Removed a.txt");
    expect(treeOf(annal.cwd)).to.have.keys("b.txt");
  });

  it("names it in a chat with no edits of its own, and undoes the chat's own later edit with no question", async () => {
    const { server, annal } = await served();
    server.will(write("b.txt"), "Done.", write("a.txt"), "Done.");
    await annal.ok("run", "write b");
    const { stdout } = await annal.pipe("write a\n/undo\n/undo\n");
    expect(stdout).to.match(/Removed a\.txt[^]*No file was changed\. The project's latest edit, to b\.txt/);
    expect(treeOf(annal.cwd)).to.have.keys("b.txt");
  });
});

describe("an edit of a hard link", () => {
  it("says that the link was split", async () => {
    const { server, annal } = await served({ "a.txt": "old\n" });
    linkSync(join(annal.cwd, "a.txt"), join(annal.cwd, "b.txt"));
    const edit = (old: string, text: string) => call("edit", { path: "a.txt", old, new: text });
    server.will(edit("old", "new"), edit("new", "newer"));
    await annal.ok("run", "go");
    const [first, second] = server.agentRequests.slice(1).map(({ results }) => results[0]);
    expect(first).to.include("a.txt was a hard link, which is now split");
    expect(second).not.to.include("link");
    expect(readFileSync(join(annal.cwd, "b.txt"), "utf8")).to.equal("old\n");
  });
});
