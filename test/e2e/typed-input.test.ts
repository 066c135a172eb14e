import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, openSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { filesBelow, until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { ctrl, KEYS, TestTerminal } from "../support/terminal.ts";

const NOTES = "!touch x\n![logo](a.png)\n";
const TOKEN = "made-up-Zq81xK4mPw7vT2nB9cL5";

const said = async (annal: Annal) =>
  (await annal.exported("jsonl")).flatMap(({ kind, text }) => (kind === "user" ? [text.trim()] : []));

async function fromFile(annal: Annal, text: string, ...args: string[]) {
  writeFiles(annal.cwd, { "notes.md": text });
  const stdio = [openSync(join(annal.cwd, "notes.md"), "r"), "ignore", "ignore"] as any;
  const child = spawn(process.execPath, [annal.program, ...args], { cwd: annal.cwd, env: annal.env, stdio });
  return (await once(child, "exit"))[0];
}

function fromPipe(annal: Annal, text: string) {
  const { child, finished } = annal.start();
  child.stdin.end(text);
  return finished;
}

describe("text that is no script", () => {
  for (const [name, give] of Object.entries({
    "a redirected file": (annal: Annal) => fromFile(annal, NOTES),
    "a file that is redirected to --plain": (annal: Annal) => fromFile(annal, NOTES, "--plain"),
    "a pipe without --plain": (annal: Annal) => fromPipe(annal, NOTES),
  })) {
    it(`runs no line of ${name} in the shell`, async () => {
      const { annal } = await served();
      await give(annal);
      expect(await said(annal)).to.deep.equal(["!touch x", "![logo](a.png)"]);
      expect(existsSync(join(annal.cwd, "x"))).to.equal(false);
    });
  }

  it("answers no question, and stops at a command that changes something", async () => {
    const { server, annal } = await served();
    server.will(call("shell", { command: "touch x" }));
    const status = await fromFile(annal, "go\n/mode\ny\n1\n/mode auto\nlater\n");
    expect([status, readdirSync(annal.cwd)]).to.deep.equal([1, ["notes.md"]]);
    expect((await annal.json("status")).settings.mode).to.equal("review");
    expect(await said(annal)).to.deep.equal(["go", "y", "1"]);
  });

  it("answers from a pipe without --plain by /approve alone", async () => {
    const { server, annal } = await served();
    server.will(call("shell", { command: "touch x" }));
    await fromPipe(annal, "go\ny\n1\n");
    expect(readdirSync(annal.cwd)).to.deep.equal([]);
    server.will(call("shell", { command: "touch x" }));
    await fromPipe(annal, "go\n/approve\n");
    expect(readdirSync(annal.cwd)).to.deep.equal(["x"]);
  });

  it("sends a paste of several lines, or of an image, as a message", async () => {
    const { server, annal } = await served();
    const terminal = await TestTerminal.open(annal);
    for (const [at, text] of ["!touch x\nand more", "![logo](a.png)", "/rename x\ny"].entries()) {
      terminal.paste(text);
      terminal.type(KEYS.enter);
      await until(() => server.agentRequests[at]?.text.includes(text));
    }
    await terminal.quit();
    const plain = new TestTerminal(annal, { args: ["--plain"] });
    await plain.shows("> ");
    plain.type("!touch x\r!touch y");
    await plain.shows("not run: !touch x");
    plain.type(KEYS.enter);
    await plain.shows("not run: !touch y");
    plain.send("!touch typed");
    await until(() => existsSync(join(annal.cwd, "typed")));
    await plain.quit();
    expect(await said(annal)).to.include("!touch y");
    expect(readdirSync(annal.cwd)).to.deep.equal(["typed"]);
  });
});

describe("stopping", () => {
  it("by Esc starts no queued message, and gives each terminal its own back", async () => {
    const { server, annal } = await served();
    server.will({ breaks: "stall" });
    const first = await TestTerminal.open(annal);
    first.send("go");
    await until(() => server.agentRequests.length === 1);
    const second = await TestTerminal.open(annal);
    second.send("theirs");
    await first.shows("queued  theirs");
    first.send("!touch x");
    first.type("mine", KEYS.enter, "draft", KEYS.escape);
    await first.shows("›  !touch x", "  mine", "  draft", "history: theirs");
    await second.shows("› theirs");
    expect(await annal.json("status")).to.deep.include({ queue: [], messages: 1 });
    expect(server.agentRequests).to.have.length(1);
  });

  it("by Ctrl+C in line mode prints what was queued, and leaves nothing to resume", async () => {
    const { server, annal } = await served();
    server.will({ breaks: "stall" });
    const terminal = new TestTerminal(annal, { args: ["--plain"] });
    terminal.send("go");
    await until(() => server.agentRequests.length === 1);
    terminal.send("next");
    await until(async () => (await annal.json("status")).queue.length === 1);
    terminal.type(ctrl("c"));
    await terminal.exited();
    expect(terminal.text).to.include("Not sent: next");
    await annal.pipe("");
    expect(server.agentRequests).to.have.length(1);
  });
});

describe("a secret in the user's message", () => {
  for (const args of [[], ["--plain"]]) {
    it(`is held in \`annal ${args.join("")}\` until it is edited, masked or handed over`, async () => {
      const { server, annal } = await served({}, { DEPLOY_TOKEN: TOKEN });
      const terminal = args.length > 0 ? new TestTerminal(annal, { args }) : await TestTerminal.open(annal);
      terminal.send(`use ${TOKEN}`);
      await terminal.shows("holds a secret");
      await terminal.choose("Edit it");
      await terminal.shows(new RegExp(`[›>] use ${TOKEN}`));
      expect(server.requests).to.deep.equal([]);
      terminal.send(" now");
      await terminal.choose("Send it masked");
      await until(() => server.agentRequests.length === 1);
      expect(server.last.text)
        .to.match(/use .+ now$/)
        .and.not.include(TOKEN);
      terminal.send(`really use ${TOKEN}`);
      await terminal.choose("Send it with the secret");
      await until(() => server.last.text.includes(`really use ${TOKEN}`));
    });
  }
});

describe("the prompt history", () => {
  const inTheClear = (annal: Annal, text: string) =>
    filesBelow(annal.home).filter((path) => {
      const bytes = readFileSync(path);
      return (
        bytes.includes(text) ||
        Buffer.from(/"sealed":"(.*)"/.exec(bytes.toString())?.[1] ?? "", "base64").includes(text)
      );
    });

  it("is sealed and masked, loses nothing of two terminals, and goes with its chat", async () => {
    const { server, annal } = await served();
    const terminals = [await TestTerminal.open(annal), await TestTerminal.open(annal)];
    for (const [at, terminal] of terminals.entries()) for (let n = 0; n < 10; n++) terminal.send(`/date ${at}0${n}`);
    terminals[0]!.type(`quinces ${server.key}`);
    await terminals[0]!.shows("› quinces");
    await terminals[0]!.kill("SIGTERM");
    await terminals[1]!.quit();
    expect(inTheClear(annal, "quinces")).to.deep.equal([]);

    const next = await TestTerminal.open(annal);
    next.type(ctrl("r"));
    await next.shows(/What you have sent ━+ 21/);
    next.type("quinces");
    await next.shows(/quinces \S/);
    expect(next.text).not.to.include(server.key);
    await next.kill("SIGTERM");
    await annal.ok("delete", "--yes");
    expect(readdirSync(join(annal.home, "history"))).to.deep.equal([]);
  });

  for (const first of ["the chat", "delete"]) {
    it(`of release 0.1.0 leaves the clear at ${first}`, async () => {
      const { annal } = await served();
      await annal.pipe("hello\n");
      const entries = [
        { project: annal.cwd, text: "older quinces" },
        { project: "/a/project/whose/chat/was/deleted", text: "other quinces" },
        { project: annal.cwd, text: "newer quinces" },
      ];
      writeFiles(annal.home, { "history.json": JSON.stringify({ entries }) });
      if (first === "delete") {
        await annal.ok("delete", "--yes");
        expect(readdirSync(join(annal.home, "history"))).to.deep.equal([]);
      } else {
        const terminal = await TestTerminal.open(annal);
        terminal.type(KEYS.up);
        await terminal.shows("› newer quinces");
        terminal.type(KEYS.up);
        await terminal.shows("› older quinces");
      }
      expect(inTheClear(annal, "quinces")).to.deep.equal([]);
    });
  }
});

describe("a slash command's arguments", () => {
  it("choose among the sessions, and are never dropped in silence", async () => {
    const { annal } = await served();
    for (const title of ["The Parser", "Billing"]) await annal.ok("new", "--title", title);
    const { stdout, stderr } = await annal.pipe(
      "/sessions parser\n/sessions quince\n/compact keep the API\n/date 1 2\n",
    );
    expect(stdout).to.include("The Parser").and.include('No session matches "quince"').and.not.include("Billing");
    expect(stderr).to.include("/compact takes nothing after it").and.include("one message's id");
    const terminal = await TestTerminal.open(annal);
    terminal.send("/sessions parser");
    await terminal.shows(/Sessions ━+ 1/, "The Parser");
  });
});

describe("the demo on the screen", () => {
  it("says that it is no model, also in a chat that has messages", async () => {
    const annal = new Annal();
    for (let opening = 0; opening < 2; opening++) {
      const terminal = await TestTerminal.open(annal, { columns: 200 });
      await terminal.shows("It is no language model", "offline demo · ");
      terminal.send("hello");
      await terminal.quit();
    }
  });
});

describe("a write's card", () => {
  it("counts every line, also of a diff that is clipped", async () => {
    const { server, annal } = await served();
    server.will(
      call("write", { path: "a.txt", content: "a line that is long enough for the diff to be clipped\n".repeat(3000) }),
    );
    const terminal = await TestTerminal.open(annal);
    terminal.send("go");
    await terminal.shows("+3000 -0");
  });
});

describe("a keyboard layout with no Latin letters", () => {
  it("has the shortcuts of a US one", async () => {
    for (const ctrlC of ["\x1b[1089;5u", "\x1b[1089::99;5u"]) {
      const terminal = await TestTerminal.open(new Annal());
      expect(terminal.raw).to.include("\x1b[>5u");
      // Ctrl+X s, and then Ctrl+C once to leave that pane and once to quit.
      terminal.type("\x1b[1095::120;5u", "ы");
      await terminal.shows("Type to search");
      terminal.type(ctrlC, ctrlC);
      await terminal.exited();
    }
  });
});
