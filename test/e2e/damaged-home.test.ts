import { createHash } from "node:crypto";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect } from "chai";
import { Home } from "../../core/index.ts";
import { eventsOf } from "../faults/promises.ts";
import { call } from "../support/anthropic-server.ts";
import { Annal, ROOT } from "../support/cli.ts";
import { testServer } from "../support/mcp.ts";
import { filesBelow, scratch, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";

function withDigitChanged(bytes: Buffer) {
  const digit = bytes.toString("latin1").search(/[0-9a-f]{40}(?![^]*[0-9a-f]{64})/);
  const at = digit < 0 ? bytes.length >> 1 : digit + 20;
  return bytes.length === 0 ? bytes : bytes.fill(bytes[at] === 0x30 ? "1" : "0", at, at + 1);
}

const DAMAGE: Record<string, (path: string) => void> = {
  emptied: (path) => writeFileSync(path, ""),
  garbled: (path) => writeFileSync(path, createHash("shake256", { outputLength: 300 }).digest()),
  "changed in one digit": (path) => writeFileSync(path, withDigitChanged(readFileSync(path))),
  missing: (path) => rmSync(path),
};

/** Reading them here saves a launch for each damaged file, and verifies the journal too. */
async function messagesOfChat(annal: Annal) {
  const { events } = await eventsOf(annal, new Home(annal.home).current(annal.cwd)!);
  return events.filter(({ type }) => type === "message");
}

describe("a home with one damaged file", () => {
  it("opens the chat from the spare copy of its keys, which repair restores", async () => {
    const { annal } = await served();
    await annal.ok("run", "-c", "hello");
    const { session, head } = await annal.json("status");
    const path = join(annal.home, "keys", `${session}.json`);
    const keys = JSON.parse(readFileSync(path, "utf8"));
    for (const damage of Object.values(DAMAGE)) {
      damage(path);
      expect(await annal.ok("repair")).to.include("Restored its keys");
      expect(JSON.parse(readFileSync(path, "utf8"))).to.eql(keys);
    }
    for (const each of [`${path}.copy`, path]) {
      DAMAGE["changed in one digit"]!(each);
      expect(await annal.json("verify")).to.include({ head });
    }
    for (const file of filesBelow(annal.home).filter((each) => !each.startsWith(path))) {
      expect(readFileSync(file, "latin1"), file).not.to.include(keys.reader).and.not.include(keys.writer);
    }
  });

  it("protects a session of release 0.1.0 once it has been opened", async () => {
    const release = join(ROOT, "test", "fixtures", "releases", "0.1.0");
    const { session } = JSON.parse(readFileSync(join(release, "expected.json"), "utf8"));
    const annal = new Annal();
    cpSync(join(release, "home"), annal.home, { recursive: true });
    const { head } = await annal.json("status", "--session", session);
    writeFileSync(join(annal.home, "keys", `${session}.json`), "");
    await annal.ok("repair", "--session", session);
    expect(await annal.json("verify", "--session", session)).to.include({ head });
  });

  for (const [name, damage] of Object.entries(DAMAGE)) {
    slowIt(`keeps the project's chat, switches and remote, whichever file is ${name}`, async function () {
      this.timeout(600_000);
      const { server, annal } = await served({}, { ANNAL_MCP: JSON.stringify({ off: testServer().launcher }) });
      writeFiles(annal.home, { "config.json": "{}" });
      await annal.pipe("/mcp disable off\n", "--plain");
      server.will(call("write", { path: "a.txt", content: "a" }), "Written.");
      await annal.ok("run", "-c", "write a");
      const remote = scratch();
      await annal.ok("sync", "push", remote);
      const messages = await messagesOfChat(annal);
      const saved = [annal.home, remote].map((folder) => ({ folder, copy: scratch() }));
      for (const { folder, copy } of saved) cpSync(folder, copy, { recursive: true });

      const lost: string[] = [];
      for (const path of filesBelow(annal.home)) {
        for (const { folder, copy } of saved) {
          rmSync(folder, { recursive: true });
          cpSync(copy, folder, { recursive: true });
        }
        damage(path);
        const goOn = () => annal.pipe("/mcp\nand now?\n", "--plain");
        let { status, stdout, stderr } = await goOn();
        if (status !== 0) {
          // A configuration that cannot be read never fails open: the user must mend it or move it away.
          if (path.endsWith("config.json") && stderr.includes("config.json")) rmSync(path);
          else if (stderr.includes("annal repair")) await annal.run("repair");
          ({ status, stdout, stderr } = await goOn());
        }
        const kept = status === 0 ? (await messagesOfChat(annal)).slice(0, -2) : [];
        const isWhole = JSON.stringify(kept) === JSON.stringify(messages) && /^off .*: disabled$/m.test(stdout);
        const hasRemote = (await annal.run("sync", "status")).stdout.includes(remote);
        if (!isWhole || !hasRemote) lost.push(`${relative(annal.home, path)}: ${stderr}`);
      }
      expect(lost).to.eql([]);
    });
  }
});
