import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { pluginStoreOf } from "../../core/api/plugin-store.ts";
import { Home } from "../../core/index.ts";
import { shinglesAfter } from "../../plugins/tools/blame/keys.ts";
import { RELEASES } from "../compatibility/release.ts";
import { call, calls } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { history, jsonLines, served } from "../support/served.ts";
import { KEYS, TestTerminal } from "../support/terminal.ts";
import { tracesOf } from "../support/traces.ts";
import { read, repository } from "../support/worktrees.ts";

const write = (path: string, content: string) => call("write", { path, content });
const before = (old: string, line: string, path = "app.js") => call("edit", { path, old, new: `${line}\n${old}` });
const prompts = async (annal: Annal, ...args: string[]) =>
  (await annal.json("blame", ...args)).map(({ prompt }: any) => prompt);

const APP = "const one = 1;\nconst two = 2;\nconst three = 3;\nconst four = 4;\nconst five = 5;\n";

describe("annal blame and annal why", () => {
  it("name the user's request for work of any session, after a rename, in a fork and on a second device", async () => {
    const { server, annal, git } = await repository({ "src/app.js": APP });
    const inSrc = annal.with({}, join(annal.cwd, "src"));
    expect(await annal.json("blame", "src/app.js")).to.eql(
      [1, 2, 3, 4, 5].map((line) => ({ line, session: null, message: null, prompt: null })),
    );

    server.will(before("const one", "waitForTheProxy(250);"), "The proxy drops early requests.");
    await inSrc.pipe("Make it wait\n/approve\n", "--mode", "approve");
    server.will(
      call("delegate", { task: "Add the log" }),
      before("const two", "logEveryRequest();", "src/app.js"),
      "Added.",
      "A child added it.",
    );
    await annal.ok("run", "-c", "--mode", "auto", "Log requests");
    server.will(before("const three", "onlyInAPlainRun();", "src/app.js"), "Done.");
    await annal.ok("run", "Do it in a run");
    git("commit", "-qam", "Work");
    server.will(
      before("const five", "closeTheSocket();", "src/app.js"),
      call("delegate", { task: "Add the flush" }),
      before("const four", "flushTheQueue();", "src/app.js"),
      "Added.",
      "It leaked.",
    );
    await annal.ok("run", "--worktree", "leak", "--mode", "auto", "Fix the leak");
    await annal.ok("finish", "leak", "merge", "--yes");
    git("mv", "src/app.js", "src/main.js");

    const all = [
      "Make it wait",
      null,
      "Log requests",
      null,
      "Do it in a run",
      null,
      "Fix the leak",
      null,
      "Fix the leak",
      null,
    ];
    const { session } = await annal.json("status");
    const blamed = await inSrc.json("blame", "main.js");
    expect(blamed.map(({ prompt }: any) => prompt)).to.eql(all);
    expect(blamed[0]).to.eql({ line: 1, session, message: 0, prompt: "Make it wait" });
    expect(await annal.ok("blame", "src/main.js")).to.match(
      /^#0 +\d{4}-\d\d-\d\d Make it wait +1\) waitForTheProxy\(250\);\n +2\) const one = 1;\n/,
    );
    const { stdout, stderr } = await annal.run("why", "src/main.js:1:7");
    expect(stdout).to.match(
      /message 0:\n {2}Make it wait\n[^]*The proxy drops early requests\.[^]*Model: +anthropic\/[^]*Approved by: +the user\n/,
    );
    expect(stderr).to.include(`annal export --session ${session.slice(0, 8)} --format markdown --from 0`);
    expect(await annal.ok("why", "src/main.js:3")).to.match(
      /A child added it\.[^]*by the child session[^]*the mode allowed it/,
    );
    const leak = await annal.json("why", "src/main.js:9");
    expect(leak).to.include({ reply: "It leaked.", tool: "edit" });

    await annal.ok("fork");
    expect((await annal.json("blame", "src/main.js"))[0]).to.eql({
      ...blamed[0],
      session: (await annal.json("status")).session,
    });
    expect(await prompts(annal, "src/main.js")).to.eql(all);

    await annal.ok("sync", "push", scratch(), "--session", session);
    const other = new Annal({ "src/main.js": read(annal.cwd, "src/main.js") });
    await other.ok("sync", "pull", await annal.ok("sync", "link", "--write", "--session", session), "--yes");
    const pulled = await new Home(other.home).open(session);
    const index = await pluginStoreOf(other.home, pulled.journal, "annal.blame").get<any>("index");
    await pulled.close();
    expect(index.numbers, "the pull has built the index").to.be.above(0);
    // A plain run tells the main chat nothing.
    expect(await other.json("blame", "src/main.js")).to.eql(
      blamed.with(4, { line: 5, session: null, message: null, prompt: null }),
    );
    expect(await other.json("why", "src/main.js:9")).to.eql(leak);
  });

  it("open the chat at the request, from the screen and from the shell", async () => {
    const { server, annal } = await served({ "app.js": APP });
    server.will(before("const one", "waitForTheProxy(250);"), "The proxy drops early requests.");
    await annal.ok("run", "-c", "Make it wait");
    await annal.ok(
      "import",
      join(scratch({ "chat.jsonl": jsonLines(history(60)) }), "chat.jsonl"),
      "--compactor",
      "extractive",
    );
    server.will(before("const two", "logEveryRequest();"), "Done.");
    await annal.ok("run", "Log in a run");

    const screen = await TestTerminal.open(annal);
    await screen.shows("Message number 59");
    screen.send("/blame app.js");
    await screen.shows(/#0 [\d-]+ Make it wait.*\n.*1\) waitForTheProxy.*\n.*No known request.*\n.*2\) const one/);
    screen.type(KEYS.escape);
    await screen.hides("No known request");
    screen.send("/why app.js:1");
    await screen.shows("Approved by:", "The proxy drops early requests.");
    screen.type(KEYS.escape);
    await screen.hides("Approved by:");
    await screen.shows("▌ Make it wait");
    screen.send("/why app.js:3");
    await screen.shows("Approved by:");
    screen.type(KEYS.escape);
    await screen.shows("Main chat", "▌ Log in a run");
    await screen.quit();

    const shell = new TestTerminal(annal, { args: ["why", "app.js:1"] });
    await shell.shows("Open the chat there? [y/N]");
    shell.send("y");
    await shell.shows("▌ Make it wait");
    expect((await shell.quit()).exitCode).to.equal(0);
  });

  it("give the agent the main chat's words only where recall would", async () => {
    const { server, annal } = await served({ "app.js": APP });
    server.will(before("const one", "waitForTheProxy(250);"), "Waited.");
    await annal.ok("run", "-c", "Our vendor Quillon needs a pause");
    const told = async (...flags: string[]) => {
      server.will(call("why", { path: "app.js", line: 1 }), "ok");
      const { session } = await annal.json("run", ...flags, "hello");
      return { session, text: (await annal.exported("jsonl", "--session", session))[2].text };
    };
    const { session, text } = await told();
    expect(text).to.include("Quillon");
    expect((await annal.run("fork", "--session", session, "--visibility", "public")).stderr).to.include(
      "holds text of the project's main chat",
    );
    for (const flags of [["--no-memory"], ["--visibility", "public"], ["--visibility", "shared"]])
      expect((await told(...flags)).text, flags.join(" ")).to.include("no request is known");
  });

  it("keep no digest of an erased text, and go on for the other lines", async () => {
    const { server, annal } = await served();
    const secret = "const phrase = unlock(plum, walrus, kettle, seventeen, marble, onion, harbour, violet);";
    server.will(write("app.js", `${APP}${secret}\n`), "Wrote it.");
    await annal.ok("run", "-c", "Write it");
    const { session } = await annal.json("status");
    async function storedDigests() {
      const opened = await new Home(annal.home).open(session);
      const store = pluginStoreOf(annal.home, opened.journal, "annal.blame");
      const chunk = new Int32Array(Uint8Array.from((await store.get<Uint8Array>("chunk 0"))!).buffer);
      const { keys = [] } = (await store.getBackedUp<any>("keys", () => ({})))!;
      await opened.close();
      return shinglesAfter({ start: 1, rows: [`+${secret}`] }).filter(
        (key) => chunk.includes(key) || keys.includes(key),
      );
    }
    expect(await storedDigests()).not.to.eql([]);
    expect(
      (await annal.pipe("plum, walrus, kettle, seventeen, marble, onion, harbour, violet", "erase", "--yes")).status,
    ).to.equal(0);
    expect(await storedDigests()).to.eql([]);
    expect(await prompts(annal, "app.js")).to.eql([...Array(5).fill("Write it"), null]);
  });

  it("lose a report's copy of a message that is erased whole, and ask before the copies are shared", async () => {
    const { server, annal } = await repository({ "app.js": APP });
    const [first, second, third] = ["plumWalrusKettle", "marbleonionharbour", "violetCopperLantern"];
    server.will(before("const one", `${first}(1);`), "Done.");
    const { session } = await annal.json("run", "--worktree", "w", "Pin 4711");
    const table = `seq -f 'row %g of '$(echo ${second.toUpperCase()} | tr A-Z a-z) 3000 > table`;
    server.will(call("shell", { command: table }), "Made.");
    await annal.ok("run", "-c", "--worktree", "w", "--mode", "auto", "Make a table");
    server.will(write("more.js", `${third}(2);\n`), "Added.");
    await annal.ok("run", "-c", "--worktree", "w", "Add one more");
    const reported = async () =>
      (await annal.exported("events")).flatMap(({ type, body }) =>
        type === "plugin:annal.blame:reported" ? body.edits : [],
      );
    expect((await annal.run("share", join(scratch(), "main.annal"))).stderr).to.match(
      /diffs behind 3 reports of side sessions.*Nothing was shared/,
    );

    const messages = await annal.exported("jsonl", "--session", session);
    const idOf = (kind: string, part: string) =>
      String(messages.find((each) => each.kind === kind && JSON.stringify(each).includes(part)).id);
    const erase = (id: string, ...flags: string[]) => annal.ok("erase", "--message", id, "--yes", ...flags);
    await erase(idOf("tool", first), "--session", session);
    await erase(String(Number(idOf("tool", "seq -f")) + 1), "--session", session);
    await erase(idOf("user", "Pin 4711"), "--session", session);
    expect((await reported()).map(({ request, diff }) => [request.prompt, diff.includes(third) || diff])).to.eql([
      ["", "[message erased]"],
      ["Make a table", "[message erased]"],
      ["Add one more", true],
    ]);
    const traces = (text: string) => tracesOf(text, annal.home).filter((path) => !path.includes("/worktrees/"));
    expect(traces(first)).to.eql([]);
    // Undo keeps its copy of the file that the command made, which is no part of the result.
    expect(traces(`of ${second}`).filter((path) => !path.includes(`${session}/journal k`))).to.eql([]);

    await erase("2");
    expect(JSON.stringify((await reported())[2])).not.to.match(new RegExp(`${third}|Add one|Added`));
  });

  it("read what release 0.1 wrote, and say what is wrong with a file or a line", async () => {
    const annal = new Annal({ "greeting.txt": "héllo 世界\n", "a.bin": "\0", "dir/a": "" });
    cpSync(join(RELEASES, "0.1.0", "home"), annal.home, { recursive: true });
    const { session } = JSON.parse(readFileSync(join(RELEASES, "0.1.0", "expected.json"), "utf8"));
    expect(await annal.json("why", "greeting.txt:1", "--session", session)).to.include({
      session,
      prompt: "edit the greeting",
      reply: "The greeting is edited.",
    });
    const faults = {
      "greeting.txt": "Name a file and a line",
      "greeting.txt:2": "has lines 1 to 1",
      "gone:1": "no file gone",
      "a.bin:1": "binary",
      "dir:1": "not a regular file",
    };
    for (const [place, cause] of Object.entries(faults))
      expect((await annal.run("why", place)).stderr).to.include(cause);
  });
});

describe("annal export --commits", () => {
  it("writes the requests behind a branch or a commit, after a rebase too, and changes nothing", async () => {
    const { server, annal, git } = await repository({
      "app.js": APP,
      "old.js": "const unusedHelper = () => nothing;\n",
    });
    server.will(before("const one", "beforeTheBranch();"), "Earlier.");
    await annal.ok("run", "-c", "Earlier work");
    git("commit", "-qam", "Earlier");
    git("checkout", "-qb", "feature");
    server.will(
      "No.",
      calls(before("const two", "waitForTheProxy(250);"), write("é b.js", "export const pause = 250;\n")),
      "It **waits** now.\n<img src=x>",
    );
    await annal.ok("run", "-c", "Something private, with no edit");
    await annal.ok("run", "-c", "Make it wait\nThe proxy is slow.");
    git("add", "-A");
    git("commit", "-qm", "Wait");
    server.will(call("shell", { command: "rm old.js" }), "Removed.");
    await annal.ok("run", "--mode", "auto", "Drop the helper");
    writeFiles(annal.cwd, { "app.js": `${read(annal.cwd, "app.js")}mine();\n` });
    git("commit", "-qam", "Drop");
    git("checkout", "-q", "main");
    git("commit", "-qm", "Meanwhile", "--allow-empty");
    git("rebase", "-q", "main", "feature");

    const state = () => git("for-each-ref") + git("status", "--porcelain") + git("count-objects");
    const untouched = state();
    const text = await annal.ok("export", "--commits", "feature");
    expect(text.match(/^#.*/gm)).to.eql(["## How `feature` was made", "### 1. Make it wait", "### 2. Drop the helper"]);
    for (const part of [
      "1 of the 3 added lines",
      "> The proxy is slow.",
      "It **waits** now.",
      "`app.js` (+1), `é b.js` (+1)",
      "`old.js` (lines removed)",
      "`anthropic/",
    ])
      expect(text).to.include(part);
    expect(text).not.to.match(/private|Earlier|<img/);
    expect(await annal.ok("export", "--format", "pull-request")).to.equal(text);
    expect((await annal.ok("export", "--commits", "HEAD~1")).match(/^###.*/gm)).to.eql(["### 1. Make it wait"]);
    expect((await annal.ok("export", "--commits", "main~2..HEAD")).match(/^###/gm)).to.have.length(3);
    expect((await annal.run("export", "--commits", "nowhere")).stderr).to.include('no commit or branch "nowhere"');
    expect(state()).to.equal(untouched);
  });
});
