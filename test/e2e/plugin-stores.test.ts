// Undo and /mcp switches lie outside the journal, and must outlive whatever builds the database anew.
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import type { Annal } from "../support/cli.ts";
import { testServer } from "../support/mcp.ts";
import { filesBelow } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";

async function editedChat(...flags: string[]) {
  const off = testServer();
  const { server, annal } = await served(
    {},
    { ANNAL_MCP: JSON.stringify({ off: off.launcher, on: testServer().launcher }) },
  );
  const { session } = await annal.json("new", ...flags);
  await annal.pipe("/mcp disable off\n", "--plain");
  server.will(call("write", { path: "a.txt", content: "a made-up line" }), "Written.");
  await annal.ok("run", "-c", "write a");
  return { server, annal, folder: join(annal.home, "sessions", session) };
}

const switches = async (annal: Annal) =>
  Array.from((await annal.pipe("/mcp\n", "--plain")).stdout.matchAll(/^(\w+) \(.*\): (\w+)/gm), ([, name, state]) =>
    state === "disabled" ? `${name} disabled` : name,
  );

async function expectCarried(annal: Annal) {
  expect(await switches(annal)).to.eql(["off disabled", "on"]);
  expect((await annal.pipe("/undo\n", "--plain")).stdout).to.include("Removed a.txt");
  expect(existsSync(join(annal.cwd, "a.txt"))).to.equal(false);
}

describe("what plugins stored", () => {
  it("outlives a fork, a fork of that, and a repair", async () => {
    const { annal } = await editedChat();
    await annal.ok("fork");
    const { session } = await annal.json("fork");
    rmSync(join(annal.home, "sessions", session, "journal", "CURRENT"));
    expect(await annal.ok("repair")).to.include("Rebuilt");
    await expectCarried(annal);
  });

  slowIt("is sealed in a private fork of a public chat, and opens in a public fork of that", async () => {
    const { annal } = await editedChat("--visibility", "public");
    const { session } = await annal.json("fork", "--visibility", "private");
    for (const path of filesBelow(annal.home).filter((each) => each.includes(session))) {
      expect(readFileSync(path, "latin1")).not.to.match(/made-up line|a\.txt/);
    }
    await annal.ok("fork", "--visibility", "public");
    await expectCarried(annal);
  });

  it("keeps the turns apart that a fork at an earlier event gives the same ids", async () => {
    const { server, annal } = await editedChat();
    await annal.ok("fork", "--at", "0");
    server.will(call("write", { path: "b.txt", content: "b" }), "Done.");
    await annal.ok("run", "-c", "write b");
    expect((await annal.pipe("/undo\n", "--plain")).stdout).to.include("Removed b.txt.");
    await expectCarried(annal);
  });

  it("keeps a server off when the whole database is lost, and all of them if the backup is lost too", async () => {
    const { annal, folder } = await editedChat();
    rmSync(folder, { recursive: true });
    await annal.ok("repair");
    expect(await switches(annal)).to.eql(["off disabled", "on"]);

    for (const lost of [folder, join(annal.home, "plugin-state")]) rmSync(lost, { recursive: true });
    await annal.ok("repair");
    expect(await switches(annal)).to.eql(["off disabled", "on disabled"]);
    await annal.pipe("/mcp enable on\n", "--plain");
    expect(await switches(annal)).to.eql(["off disabled", "on"]);
  });

  it("keeps a server off when LevelDB loses its last writes without a trace", async () => {
    const { annal, folder } = await editedChat();
    await annal.pipe("/mcp disable on\n", "--plain");
    for (const log of filesBelow(folder).filter((path) => path.endsWith(".log"))) writeFileSync(log, "");
    expect(await switches(annal)).to.eql(["off disabled", "on disabled"]);
  });

  it("is carried from a home that release 0.1.0 wrote", async () => {
    const release = join(import.meta.dirname, "..", "fixtures", "releases", "0.1.0");
    const { session } = JSON.parse(readFileSync(join(release, "expected.json"), "utf8"));
    const { annal } = await served();
    cpSync(join(release, "home"), annal.home, { recursive: true });
    // The release's remote is gone, which is said after the diff.
    const diffOf = async (id: string) =>
      (await annal.pipe("/diff all\n", "--plain", "--session", id)).stderr.split(/── Diff ──|Not all is pushed/)[1];
    const diff = await diffOf(session);
    expect(diff).to.match(/^\+\w/m);
    expect(await diffOf((await annal.json("fork", "--session", session)).session)).to.equal(diff);
    writeFileSync(join(annal.home, "sessions", session, "head.json"), "");
    await annal.ok("repair", "--session", session, "--yes");
    expect(await diffOf(session)).to.equal(diff);
  });
});
