// The demo, refusals, and what else a model is or is not shown.
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { RELEASES } from "../compatibility/release.ts";
import { call, calls } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { writeFiles } from "../support/scratch.ts";
import { jsonLines, served } from "../support/served.ts";

const long = (words: string) => `${words}. `.repeat(60);

describe("the demo", () => {
  it("answers `annal run` only when it is named", async () => {
    const annal = new Annal();
    for (const flags of [[], ["-c"]]) {
      const { status, stderr } = await annal.run("run", ...flags, "write README.md for this project");
      expect([status, stderr.includes("annal login")]).to.deep.equal([1, true]);
    }
    expect([await annal.json("list"), existsSync(join(annal.cwd, "README.md"))]).to.deep.equal([[], false]);
    expect(await annal.ok("run", "--model", "demo", "list")).to.include("[demo]");
  });

  it("changes nothing unasked when it stands in for a missing key, in any mode", async () => {
    const annal = new Annal();
    const { stdout } = await annal.pipe(
      "write README.md for this project\nrun touch README.md\n",
      "--plain",
      "--mode",
      "auto",
    );
    expect(stdout).to.include("[demo]");
    expect(existsSync(join(annal.cwd, "README.md"))).to.equal(false);
  });

  it("leaves nothing that a model or a compactor is shown, or can find", async () => {
    const { server, annal } = await served();
    writeFiles(annal.home, { "config.json": '{"view": {"high": 2000, "low": 1000}}' });
    const keyless = annal.with({ ANTHROPIC_API_KEY: undefined });
    await keyless.pipe(`${long("quince")}\nquince\nlist\n`, "--plain");
    await annal.pipe(`${long("real words")}\n`, "--plain");
    await annal.ok("run", "-c", "--model", "demo", "quince again");
    server.will(
      calls(call("zoom", { id: 0, n: 8 }), call("zoom", { id: 0, n: 1 }), call("recall", { query: "again stand-in" })),
      "done",
    );
    await annal.pipe(`look back\n${long("more")}\n${long("more")}\n${long("more")}\n`, "--plain");

    expect(server.compactorRequests).not.to.deep.equal([]);
    expect(server.last.text).to.include("real words");
    for (const { text } of server.requests) expect(text).not.to.match(/quince|\[demo\]/);
    expect(await annal.ok("zoom", "0", "1")).to.include("quince");
    for (const { seq } of await annal.json("inspect", "--type", "request", "--from", "30", "--limit", "2"))
      await annal.ok("inspect", "--request", String(seq));
  });

  it("is left out of a chat of the first release too, which did not mark its turns", async () => {
    const { server, annal } = await served();
    const release = join(RELEASES, "0.1.0");
    const { session } = JSON.parse(readFileSync(join(release, "expected.json"), "utf8"));
    cpSync(join(release, "home"), annal.home, { recursive: true });
    for (const _ of [1, 2]) {
      server.will(calls(call("zoom", { id: 0, n: 8 }), call("zoom", { id: 3, n: 1 })), "done");
      await annal.ok("run", "--session", session, long("look back"));
    }
    expect(server.last.results[0]).to.include("Message number 0");
    for (const { text } of server.requests) expect(text).not.to.match(/\[demo\]|\. is empty|user: list/);
    expect(await annal.ok("zoom", "3", "1", "--session", session)).to.include("[demo]");
    await annal.ok("verify", "--session", session);
  });
});

describe("a refusal", () => {
  it("of a tool's result leaves that step out of later requests and summaries, and keeps the rest of its turn", async () => {
    const { server, annal } = await served({ "a.txt": "harmless", "b.txt": long("FORBIDDEN") });
    writeFiles(annal.home, { "config.json": '{"view": {"high": 2000, "low": 1000}}' });
    server.refuses = "FORBIDDEN";
    server.will(call("read", { path: "a.txt" }), call("read", { path: "b.txt" }));
    expect((await annal.run("run", "-c", "read both")).status).to.equal(1);
    expect(await annal.ok("run", "-c", "hi")).to.equal("ok\n");
    expect(server.last.text).to.include("calls: read a.txt").and.to.include("read both");
    const before = server.requests.length;
    await annal.pipe(`${long("one")}\n${long("two")}\n${long("three")}\n${long("four")}\n`, "--plain");
    for (const { text } of server.requests.slice(before)) expect(text).not.to.include("FORBIDDEN");
    expect(await annal.ok("recall", "FORBIDDEN")).to.include("FORBIDDEN");
  });

  it("of something in the memory fails one turn, and not the next ones", async () => {
    const { server, annal } = await served({ "old.jsonl": jsonLines([{ kind: "user", text: "FORBIDDEN" }]) });
    await annal.ok("import", "old.jsonl", "--yes");
    server.refuses = "FORBIDDEN";
    const statuses = [];
    for (const _ of [1, 2, 3]) statuses.push((await annal.run("run", "-c", "hi")).status);
    expect(statuses).to.deep.equal([1, 0, 0]);
  });
});

describe("the results of one reply", () => {
  const names = Array.from({ length: 18 }, (_, at) => `file-${at}.txt`);
  const files = Object.fromEntries(
    names.map((name) => [name, `START ${name}\n${`${"x".repeat(99)}\n`.repeat(240)}END ${name}\n`]),
  );
  const readAll = calls(...names.map((path) => call("read", { path })));

  it("are all shown whole, though they start a fresh context", async () => {
    const { server, annal } = await served(files);
    server.will(readAll, "done");
    await annal.ok("run", "read them");
    expect(await annal.json("inspect", "--type", "context")).to.have.length(2);
    for (const name of names) expect(server.last.text).to.include(`END ${name}`);
  });

  it("are each shown by their start, with the way to the rest, where the window is too small", async () => {
    const { server, annal } = await served(files);
    writeFiles(annal.home, { "config.json": '{"models": {"anthropic/claude-sonnet-5-6": {"window": 64000}}}' });
    server.will(readAll, "done");
    await annal.ok("run", "read them");
    for (const name of names) expect(server.last.text).to.include(`START ${name}`);
    expect(server.last.text).to.include("gives all of it");
  });
});
