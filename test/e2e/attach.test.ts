import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal, ROOT } from "../support/cli.ts";
import { latch } from "../support/drive.ts";
import { afterTest, scratch, until, writeFiles } from "../support/scratch.ts";
import { history, isAlive, jsonLines, served } from "../support/served.ts";
import { sized, slowIt } from "../support/size.ts";
import { dial, serve } from "../support/socket.ts";
import { ctrl, KEYS, TestTerminal } from "../support/terminal.ts";

const texts = async (annal: Annal) => (await annal.exported("jsonl")).map(({ text }) => text);

describe("a second terminal", () => {
  it("in line mode prints what others say, and does not repeat its own lines", async () => {
    const { annal } = await served();
    const { child, output, finished } = annal.start("--plain");
    child.stdin.write("my own line\n");
    await until(() => output.stdout.includes("ok"));
    await annal.ok("run", "--continue", "from elsewhere");
    child.stdin.end();
    expect((await finished).stderr)
      .to.include("user: from elsewhere\n")
      .and.not.to.include("my own line");
  });

  it("shows the same live chat, can type, approve and cancel, and goes on when the host is killed", async () => {
    const { server, annal } = await served();
    const host = await TestTerminal.open(annal);
    const secondary = await TestTerminal.open(annal);
    server.will(call("shell", { command: "echo ran >> runs" }), "It ran.", { text: "Stalling", breaks: "stall" });
    host.send("from the host");
    await secondary.shows("from the host", "[1] yes");
    await secondary.choose("yes");
    await host.shows("It ran.");
    secondary.send("from the second");
    await host.shows("from the second", "Stalling");
    host.type(KEYS.escape);
    await secondary.shows("Cancelled.");

    server.will({ text: "Half of it", breaks: "stall" }, "All of it.");
    secondary.send("last request");
    await secondary.shows("Half of it");
    expect(await texts(annal)).to.include("last request");
    await host.kill("SIGKILL");
    await secondary.shows("All of it.");
    await secondary.hides("Half of it");
    secondary.send("/status");
    await secondary.shows("projection");
    await annal.ok("verify");
    expect((await texts(annal)).slice(-3)).to.deep.equal(["from the second", "last request", "All of it."]);
    expect(readFileSync(join(annal.cwd, "runs"), "utf8")).to.equal("ran\n");
    expect(server.refused).to.be.empty;
  });

  slowIt(
    "is asked about a call that the killed host had started, and about one that a quitting host left",
    async () => {
      const { server, annal } = await served();
      const [first, second] = [
        await TestTerminal.open(annal, { args: ["--mode", "auto"] }),
        await TestTerminal.open(annal),
      ];
      server.will(
        call("shell", { command: "touch started; sleep 60" }),
        call("shell", { command: "touch next" }),
        "Done.",
      );
      first.send("go");
      await until(() => existsSync(join(annal.cwd, "started")));
      await first.kill("SIGKILL");
      await second.shows("What happened?", "[2] it was done");
      await annal.ok("set", "mode", "review");
      await second.choose("it was done");
      await second.shows("┃ touch next");
      const third = await TestTerminal.open(annal);
      await third.shows("┃ touch next");
      second.type(ctrl("c"));
      await second.exited();
      await until(
        async () => (await annal.exported("events")).filter(({ type }) => type === "approval.requested").length === 2,
      );
      await third.shows("[1] yes");
      await third.choose("yes");
      await third.shows("Done.");
    },
  );
});

describe("commands beside an open chat", () => {
  slowIt("all work, with their own directory and flags", async () => {
    const { server, annal } = await served(
      { ".git/HEAD": "", "sub/a": "", "old.jsonl": jsonLines(history(30)) },
      { ANNAL_PASSWORD: "made-up-password" },
    );
    await serve(annal);
    server.will(call("shell", { command: "pwd > where" }));
    expect(await annal.ok("run", "-c", "--cwd", "sub", "--mode", "auto", "go")).to.equal("ok\n");
    expect(readFileSync(join(annal.cwd, "sub", "where"), "utf8")).to.match(/sub\n$/);
    await until(async () => (await annal.json("status")).unsummarized === 0);
    const paid = server.requests.length;
    await annal.ok("import", "old.jsonl", "--compactor", "extractive");
    expect(server.requests).to.have.length(paid);

    const commands = [
      ["verify"],
      ["compact"],
      ["usage"],
      ["rename", "mine"],
      ["export", "-o", "a.html"],
      ["backup", "b.annal"],
      ["sync", "push", scratch()],
    ];
    await Promise.all(commands.map((args) => annal.ok(...args)));
    expect(await annal.json("import", "b.annal")).to.include({ outcome: "known" });
    const { session } = await annal.json("status");
    const fork = await annal.json("fork");
    expect(await annal.json("status")).to.include({ session: fork.session, messages: 34 });
    expect((await annal.run("delete", "--session", session, "--yes")).stderr).to.include("is open");
  });

  const RUNS = sized(5, 20);
  it(`${RUNS} runs at once each get their own answer and mode, in one valid chain`, async () => {
    const { server, annal } = await served();
    server.otherwise = ({ text }) => /Mode: (\w+)(?!.*Mode: ).*(job \d+)$/s.exec(text)!.slice(1).join(" ");
    const jobs = Array.from({ length: RUNS }, (_, at) => [["auto", "plan", "chat"][at % 3]!, `job ${at}`] as const);
    const answers = await Promise.all(jobs.map(([mode, job]) => annal.ok("run", "--continue", "--mode", mode, job)));
    expect(answers).to.deep.equal(jobs.map(([mode, job]) => `${mode} ${job}\n`));
    expect(server.agentRequests).to.have.length(RUNS);
    expect(await annal.json("list")).to.have.length(1);
    await annal.ok("verify");
  }).timeout(180_000);

  it("a run that is interrupted takes back its own message, and leaves the running turn alone", async () => {
    const { server, annal } = await served();
    const released = latch<string>();
    server.will(() => released.opened);
    const first = annal.start("run", "-c", "first");
    await until(() => server.requests.length === 1);
    const second = annal.start("run", "-c", "second");
    await until(async () => (await annal.json("pending")).length === 1);
    second.child.kill("SIGINT");
    expect((await second.finished).status).to.equal(130);
    released.open("the first answer");
    expect(await first.finished).to.include({ status: 0, stdout: "the first answer\n" });
    expect(await texts(annal)).to.deep.equal(["first", "the first answer"]);
  });
});

describe("annal serve", () => {
  slowIt("is driven by scripts, outlives its terminal, and ends on `annal stop`", async () => {
    const { server, annal } = await served();
    expect((await annal.run("submit", "--id", "early", "go")).stderr).to.include("waits for `annal`");
    expect((await annal.run("submit", "--id", "", "go")).status).to.equal(2);
    const shell = (command: string) => call("shell", { command });
    server.will(shell("touch a"), shell("touch b"), call("ask", { question: "Which?", choices: ["Left", "Right"] }), {
      breaks: "never",
    });
    const { pid, socket } = await annal.json("serve", "--detach");
    afterTest(() => isAlive(pid) && process.kill(pid, "SIGKILL"));
    process.kill(pid, "SIGHUP");
    expect([statSync(socket).mode & 0o777, statSync(dirname(socket)).mode & 0o777]).to.deep.equal([0o600, 0o700]);
    expect((await annal.run("serve")).stderr).to.include("serves this session already");
    await annal.ok("config", "profile", "late", "--provider", "anthropic");
    expect((await annal.json("status", "--model", "late")).settings.model).to.match(/^late\//);
    const follower = annal.start(
      "inspect",
      "--follow",
      "--json",
      "--from",
      "0",
      "--type",
      "turn.ended",
      "--limit",
      "1",
    );

    const asked = async (text: string) =>
      until(async () => (await annal.json("pending")).find((each: any) => JSON.stringify(each).includes(text)));
    await annal.ok("approve", (await asked("touch a")).id);
    await asked("touch b");
    await annal.ok("deny", "--reason", "not that one");
    await asked("Which?");
    await annal.ok("answer", "2");
    await until(() => server.requests.length === 4);
    expect(server.last.text).to.include("not that one").and.include("The user chose: Right");
    expect(["a", "b"].map((name) => existsSync(join(annal.cwd, name)))).to.deep.equal([true, false]);
    await annal.ok("submit", "--id", "early", "go");
    expect(await annal.json("cancel")).to.deep.equal({ cancelled: true });
    expect(JSON.parse((await follower.finished).stdout).body).to.deep.equal({
      outcome: "cancelled",
      inputs: ["early"],
    });

    await annal.ok("stop");
    await until(() => !isAlive(pid));
    expect((await annal.run("stop")).status).to.equal(1);
    expect(server.agentRequests).to.have.length(4);
  });

  it("remembers an approval that a script gives for always", async () => {
    const { server, annal } = await served();
    server.will(call("shell", { command: "touch a" }), call("shell", { command: "touch a" }), "both ran");
    const { pid } = await annal.json("serve", "--detach");
    afterTest(() => isAlive(pid) && process.kill(pid, "SIGKILL"));
    await annal.ok("submit", "go");
    await until(async () => (await annal.json("pending")).some(({ kind }) => kind === "approval"));
    await annal.ok("approve", "--always");
    await until(async () => (await texts(annal)).includes("both ran"));
  });

  it("stands by while a chat has the session, and takes its turn over", async () => {
    const { server, annal } = await served();
    const chat = await TestTerminal.open(annal);
    server.will({ text: "Half", breaks: "stall" }, "Finished with no screen.");
    chat.send("go");
    await chat.shows("Half");
    const { finished } = await serve(annal);
    await chat.kill("SIGHUP");
    await until(async () => (await texts(annal)).includes("Finished with no screen."));
    await annal.ok("stop");
    expect((await finished).status).to.equal(0);
  });
});

describe("the socket", () => {
  const hello = (annal: Annal) => ({ protocol: 1, cwd: annal.cwd });

  it("works from a long home path, and after a stale one", async () => {
    const annal = Annal.withDemo();
    annal.env.ANNAL_HOME = join(annal.home, "long-".repeat(30));
    for (const ending of ["SIGKILL", "SIGTERM"] as const) {
      const { child, finished, socket } = await serve(annal);
      expect(statSync(dirname(socket)).mode & 0o777).to.equal(0o700);
      expect(await annal.ok("run", "-c", "hi")).to.include("[demo]");
      child.kill(ending);
      await finished;
      expect(existsSync(socket)).to.equal(ending === "SIGKILL");
    }
  });

  it("has exactly the methods that docs/reference/methods.md lists", async () => {
    const annal = Annal.withDemo();
    const { result } = await (await dial(annal, (await serve(annal)).session)).call("hello", hello(annal));
    const page = readFileSync(join(ROOT, "docs", "reference", "methods.md"), "utf8");
    expect([...page.matchAll(/^\| `(\w+)`/gm)].map(([, name]) => name)).to.have.members([
      ...result.methods,
      "stop",
      "goodbye",
    ]);
  });

  it("refuses another protocol version, either way", async () => {
    const annal = Annal.withDemo();
    const { session, child, finished } = await serve(annal);
    const { call: ask } = await dial(annal, session);
    expect((await ask("hello", { ...hello(annal), protocol: 2 })).error.message).to.match(
      /speaks protocol 1, and this one 2/,
    );
    expect((await ask("status")).error.code).to.equal(-32601);
    child.kill();
    await finished;

    const path = join(scratch(), "s");
    const later = createServer((socket) =>
      socket.on("error", () => {}).write('{"jsonrpc":"2.0","id":1,"result":{"protocol":2}}\n'),
    );
    await once(later.listen(path), "listening");
    afterTest(() => later.close());
    mkdirSync(join(annal.home, "run"), { recursive: true });
    writeFiles(annal.home, { [`run/${session}.json`]: JSON.stringify({ socket: path, pid: 7 }) });
    expect((await annal.run("status")).stderr).to.include("(process 7) speaks protocol 2, and this one 1");
  });

  it("runs a command once when it is sent again, to the same host or the next", async () => {
    const annal = Annal.withDemo();
    const command = { messages: [{ kind: "note", text: "only once" }], once: { client: "test", number: 0 } };
    for (let hosts = 0; hosts < 2; hosts++) {
      const { session, child, finished } = await serve(annal);
      const { call: ask } = await dial(annal, session);
      await ask("hello", hello(annal));
      const answers = await Promise.all([ask("addHistory", command), ask("addHistory", command)]);
      expect(answers.map(({ error }) => error)).to.deep.equal([undefined, undefined]);
      child.kill("SIGKILL");
      await finished;
    }
    expect(await texts(annal)).to.deep.equal(["only once"]);
  });

  it("drops a client that stops reading or sends rubbish, and the chat goes on", async () => {
    const annal = Annal.withDemo();
    const { session } = await serve(annal);
    const [stuck, noisy, sound] = [await dial(annal, session), await dial(annal, session), await dial(annal, session)];
    for (const each of [stuck, sound]) await each.call("hello", hello(annal));
    stuck.socket.pause();
    noisy.socket.write('null\n{"a"\n[]\n');
    noisy.socket.write(Buffer.from([0xff, 10]));
    await until(() => noisy.socket.destroyed);
    for (let count = 0; count < 7; count++)
      await sound.call("addHistory", { messages: [{ kind: "note", text: "\u0001".repeat(1_000_000) }] });
    const { result } = await sound.call("submit", { text: "hi" });
    expect((await sound.call("result", result)).result.outcome).to.equal("answered");
    stuck.socket.resume();
    await until(() => stuck.socket.destroyed);
  });
});
