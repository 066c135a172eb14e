// Two homes of the built program that write at the same time, or whose drive is slow or away.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { AnthropicServer, call } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { testServer } from "../support/mcp.ts";
import { filesBelow, scratch, until, writeFiles } from "../support/scratch.ts";
import { slowIt } from "../support/size.ts";
import { TestTerminal } from "../support/terminal.ts";
import { tipOf } from "../bin/services/sync/round-trip.ts";

/** Each home has its own copy of the drive, and `deliver` does the work of the syncing service. */
async function twoHomes(prepare = async (_annal: Annal, _server: AnthropicServer): Promise<unknown> => undefined) {
  const server = await AnthropicServer.start();
  server.otherwise = "ok";
  const [a, b] = [new Annal({}, server.env), new Annal({}, server.env)];
  const [driveA, driveB] = [scratch(), scratch()];
  const deliver = () => {
    cpSync(driveA, driveB, { recursive: true, force: false });
    cpSync(driveB, driveA, { recursive: true, force: false });
  };
  await a.ok("run", "-c", "shared");
  await prepare(a, server);
  await a.ok("sync", "push", driveA);
  deliver();
  await b.ok("sync", "pull", await a.ok("sync", "link", "--write"), "--from", driveB);

  /** B takes a turn, and the files that it adds to its drive are returned under the paths that they get in A's. */
  async function turnOfB(text: string) {
    const before = filesBelow(driveB);
    await b.ok("run", "-c", text);
    const added = filesBelow(driveB).filter((path) => !before.includes(path));
    return added.map((path) => ({ path: path.replace(driveB, driveA), bytes: readFileSync(path) }));
  }
  return { server, a, b, driveA, driveB, deliver, turnOfB };
}

const liveWords = async (annal: Annal) =>
  (await annal.exported("events")).flatMap(({ type, body }) =>
    type === "message" && body.kind === "user" && !body.imported ? [body.text] : [],
  );

describe("two homes that sync", () => {
  slowIt("keep offline turns in the chat, and the other home's rename and setting too", async () => {
    const { a, b, driveB, deliver } = await twoHomes();
    renameSync(driveB, `${driveB}-away`);
    for (const text of ["one", "two", "three"]) await b.ok("run", "-c", text);
    renameSync(`${driveB}-away`, driveB);
    await a.ok("rename", "X");
    await a.ok("set", "max-turns", "7");
    deliver();
    await b.ok("sync", "pull");
    expect(await liveWords(b)).to.deep.equal(["shared", "one", "two", "three"]);
    expect((await b.json("status")).title).to.equal("X");
    for (const annal of [a, b]) {
      deliver();
      await annal.ok("sync", "pull");
      expect(await annal.json("list")).to.have.length(1);
    }
    expect(await tipOf(a)).to.deep.equal(await tipOf(b));
    expect(await a.json("status")).to.nested.include({ title: "X", "settings.maxTurns": 7 });
  });

  slowIt("keep a late turn in the chat, though the other home has pushed more summaries since", async () => {
    const { a, b, deliver } = await twoHomes(async (annal, server) => {
      const text = "A line to be summarised. ".repeat(40);
      server.will(...Array.from({ length: 16 }, (_, at) => ({ text, ...call("list", { glob: `${at}*` }) })));
      await annal.ok("run", "-c", "read");
    });
    await b.ok("run", "-c", "late");
    const [late, screen] = [await tipOf(b), await TestTerminal.open(a)];
    await until(async () => (await tipOf(a)).events > late.events);
    await screen.quit();
    deliver();
    for (const annal of [a, b]) {
      await annal.ok("sync", "pull");
      expect(await liveWords(annal)).to.deep.equal(["shared", "read", "late"]);
      expect(await annal.json("list")).to.have.length(1);
    }
  });

  slowIt("tell the model of the other branch once, and let it recall both on either home", async () => {
    const { server, a, b, deliver } = await twoHomes();
    await a.ok("run", "-c", "the gate code is marmalade");
    await b.ok("run", "-c", "the gate colour is vermilion");
    for (const annal of [a, b, a, b]) {
      await annal.ok("sync", "push");
      if (annal === b) deliver();
    }
    for (const annal of [a, b]) {
      deliver();
      server.will(call("recall", { query: "gate" }), "found");
      await annal.ok("run", "-c", "look it up");
      const [opening, answer] = server.agentRequests.slice(-2);
      expect(opening!.text).to.include("Two machines wrote");
      expect((await annal.ok("export", "--format", "jsonl")).match(/Two machines wrote/g)).to.have.length(1);
      for (const text of [opening!.text, answer!.results[0]])
        expect(text).to.include("marmalade").and.include("vermilion");
    }
  });

  slowIt("learn of a shorter branch whose files come late, though its home never comes back", async () => {
    const { server, a, deliver, turnOfB } = await twoHomes();
    await turnOfB("the gate colour is vermilion");
    for (const text of ["one", "two", "three"]) await a.ok("run", "-c", text);
    deliver();
    for (const text of ["four", "five"]) {
      await a.ok("run", "-c", text);
      expect(server.agentRequests.at(-1)!.text).to.include("vermilion").and.include("Two machines wrote");
      expect((await a.ok("export", "--format", "jsonl")).match(/vermilion|Two machines wrote/g)).to.have.length(2);
    }
  });

  slowIt("show no model the other branch's demo talk or refused message", async () => {
    const { server, a, b, deliver } = await twoHomes();
    await b.ok("run", "-c", "--model", "demo", "gate for the demo");
    server.will({ stop: "refusal" });
    await b.run("run", "-c", "gate that is refused");
    server.will({ status: 400 }, { status: 400 }, { status: 400 });
    await b.run("run", "-c", "gate that is refused with a 400");
    await b.ok("run", "-c", "gate that is fine");
    for (const text of ["one", "two", "three", "four", "five"]) await a.ok("run", "-c", text);
    deliver();
    server.will(call("recall", { query: "gate" }), "found");
    await a.ok("run", "-c", "look it up");
    const { text, results } = server.agentRequests.at(-1)!;
    expect(results[0]).to.include("gate that is fine");
    expect(text).not.to.match(/for the demo|that is refused/);
    expect(await a.ok("export", "--format", "jsonl"))
      .to.include("gate for the demo")
      .and.include("gate that is refused");
    await a.ok("verify");
  });

  slowIt("keep undo and a switched-off MCP server on the home whose history gives way", async () => {
    const { server, a, b, driveB, deliver } = await twoHomes();
    const mcp = testServer();
    await b.ok("mcp", "add", "s", "--", ...mcp.words);
    renameSync(driveB, `${driveB}-away`);
    server.will(call("write", { path: "b.txt", content: "from B" }));
    await b.pipe("/mcp disable s\nwrite it\n", "--plain");
    renameSync(`${driveB}-away`, driveB);
    await a.ok("run", "-c", "from A");
    deliver();
    expect((await b.run("sync", "pull")).stderr).to.include("is kept as the fork");

    const started = mcp.pids().length;
    expect(existsSync(join(b.cwd, "b.txt"))).to.equal(true);
    const { stdout, stderr } = await b.pipe("go on\n/undo\n", "--plain");
    expect(stdout + stderr).to.include("Undid");
    expect(existsSync(join(b.cwd, "b.txt"))).to.equal(false);
    expect(mcp.pids()).to.have.length(started);
    expect(JSON.stringify(server.agentRequests.at(-1)!.body.tools)).not.to.include("mcp__s__");
  });

  slowIt("refuse a script's turn while a pack is missing, and hold a typed one until it comes", async () => {
    const { server, a, deliver, turnOfB } = await twoHomes();
    await turnOfB("first of B");
    for (const { path, bytes } of await turnOfB("second of B")) writeFileSync(path, bytes);
    const [before, requests] = [await tipOf(a), server.agentRequests.length];
    const refused = await a.run("run", "-c", "too early");
    expect(refused.status).to.equal(3);
    expect(refused.stderr).to.include("has not arrived");
    expect(await tipOf(a)).to.deep.equal(before);

    const screen = await TestTerminal.open(a, { columns: 200 });
    screen.send("typed");
    await screen.shows("Your message waits");
    expect(server.agentRequests).to.have.length(requests);
    deliver();
    await until(() => server.agentRequests.length > requests);
    await screen.quit();
    expect(await liveWords(a)).to.deep.equal(["shared", "first of B", "second of B", "typed"]);
  });

  slowIt("let a held message through at /sync skip", async () => {
    const { a, turnOfB } = await twoHomes();
    await turnOfB("first of B");
    for (const { path, bytes } of await turnOfB("second of B")) writeFileSync(path, bytes);
    const screen = await TestTerminal.open(a, { columns: 200 });
    screen.send("typed");
    await screen.shows("/sync skip goes on");
    screen.send("/sync skip");
    await screen.shows("The chat goes on without");
    await screen.quit();
    expect(await liveWords(a)).to.deep.equal(["shared", "typed"]);
  });

  slowIt("fail a pull while a pack is half copied, until it is whole or skipped", async () => {
    const { a, turnOfB } = await twoHomes();
    const [{ path, bytes }] = (await turnOfB("from B")) as [{ path: string; bytes: Buffer }];
    for (const [name, size] of [
      [`${path}.part`, 10],
      [path, 0],
      [path, bytes.length / 2],
    ] as const) {
      writeFileSync(name, bytes.subarray(0, size));
      const { status, stderr } = await a.run("sync", "pull");
      expect(status).to.equal(3);
      expect(stderr).to.include("more is on its way");
      if (name !== path) rmSync(name);
    }
    expect((await a.run("run", "-c", "too early")).status).to.equal(3);
    await a.ok("sync", "skip");
    await a.ok("run", "-c", "without it");
    writeFileSync(path, bytes);
    await a.ok("sync", "push", "--check");
    const texts = (await a.exported("jsonl")).map(({ text }) => text);
    expect(texts).to.include.members(["from B", "without it"]).and.not.include("too early");
  });

  slowIt("pull before the next turn, though the clock was set back under the open chat", async () => {
    const { server, a, deliver, turnOfB } = await twoHomes();
    const flag = join(scratch(), "set-back");
    const clock = `const now = Date.now; Date.now = () => now() - (require("fs").existsSync(${JSON.stringify(flag)}) ? 3600000 : 0);`;
    a.env.NODE_OPTIONS = `--require ${join(scratch({ "clock.cjs": clock }), "clock.cjs")}`;
    const screen = await TestTerminal.open(a, { columns: 200 });
    await screen.shows("· synced ·");
    await turnOfB("from B");
    deliver();
    writeFileSync(flag, "");
    screen.send("from A");
    await screen.shows("from B", "from A");
    await until(() => server.agentRequests.at(-1)!.text.endsWith("from A"));
    await screen.quit();
    expect(await liveWords(a)).to.deep.equal(["shared", "from B", "from A"]);
  });

  slowIt("carry children and their children, sealed", async () => {
    const { server, a, b, driveA, deliver } = await twoHomes();
    server.will(call("delegate", { task: "outer task" }), call("delegate", { task: "inner task" }), "inner answer");
    await a.ok("run", "-c", "--mode", "auto", "go");
    deliver();
    await b.ok("sync", "pull");
    const childrenOf = async (annal: Annal) =>
      ((await annal.json("list")) as any[])
        .filter(({ parent }) => parent)
        .map(({ session, head, title }) => ({ session, head, title }));
    const children = await childrenOf(b);
    expect(children)
      .to.have.length(2)
      .and.have.deep.members(await childrenOf(a));
    const inner = children.find(({ title }) => title === "inner task")!.session;
    expect(await b.ok("export", "--session", inner)).to.include("inner answer");
    await b.ok("verify", "--session", inner);
    for (const path of filesBelow(driveA)) expect(readFileSync(path, "latin1")).not.to.include("inner");
  });

  slowIt("ask before a first push into an empty mount point, and not before one into a new folder", async () => {
    const annal = new Annal();
    const [mountPoint, drive] = [join(scratch(), "mnt", "drive"), scratch()];
    mkdirSync(mountPoint, { recursive: true });
    await annal.ok("new");
    await annal.ok("sync", "push", join(drive, "annal"));
    rmSync(join(drive, "annal"), { recursive: true });
    await annal.ok("new");
    for (const target of [mountPoint, join(mountPoint, "annal"), drive, join(drive, "annal")]) {
      const { status, stderr } = await annal.run("sync", "push", target);
      expect(status).to.equal(2);
      expect(stderr).to.match(/may not be mounted.*--yes/);
    }
    expect([...readdirSync(mountPoint), ...readdirSync(drive)]).to.be.empty;
    expect((await annal.json("sync", "status")).remotes).to.be.empty;
    await annal.ok("sync", "push", join(drive, "annal"), "--yes");
    writeFiles(mountPoint, { "photo.jpg": "" });
    await annal.ok("sync", "push", join(mountPoint, "annal"));
  });

  slowIt("keep the remote when one link is pulled several times at once", async () => {
    const { a } = await twoHomes();
    const [link, other] = [await a.ok("sync", "link", "--write"), new Annal()];
    await Promise.all([1, 2, 3].map(() => other.ok("sync", "pull", link)));
    expect(await tipOf(other)).to.deep.equal(await tipOf(a));
    expect((await other.json("sync", "status")).remotes[0].events).to.equal((await tipOf(a)).events);
  });
});
