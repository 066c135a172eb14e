import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { filesBelow, writeFiles } from "../support/scratch.ts";
import { jsonLines, served } from "../support/served.ts";
import { verifyIndependently } from "../support/verifier.ts";

async function chatOf(prompt: string) {
  const annal = Annal.withDemo({ "a.txt": "some text" });
  await annal.ok("run", "-c", prompt);
  return { annal, events: await annal.exported("events") };
}

describe("the exported journal", () => {
  it("verifies by the documented rules, with none of Annal's code", async () => {
    const { annal, events } = await chatOf('read a.txt Café 日本 😀 "quoted"');
    const head = verifyIndependently(events);
    expect(await annal.json("status")).to.include({ head, events: events.length });
  });

  it("fails with 3 and names the event, for a changed, missing, reordered or foreign line and a cut end", async () => {
    const [{ annal, events }, other] = await Promise.all([chatOf("read a.txt"), chatOf("read a.txt")]);
    const { head } = await annal.json("status");
    const changed = { ...events[3], body: { ...events[3].body, text: "read b.txt" } };
    const cases: [string, object[], string][] = [
      ["changed", events.with(3, changed), "event 3"],
      ["missing", events.toSpliced(4, 1), "event 4"],
      ["reordered", events.with(5, events[6]).with(6, events[5]), "event 5"],
      ["foreign", events.with(2, other.events[2]), "event 2"],
      ["cut", events.slice(0, 7), "event 7"],
    ];
    const stranger = Annal.withDemo({
      whole: jsonLines(events),
      ...Object.fromEntries(cases.map(([name, lines]) => [name, jsonLines(lines)])),
    });
    for (const [name, , place] of cases) {
      const { status, stderr } = await stranger.run("verify", name, "--head", head);
      expect(status, name).to.equal(3);
      expect(stderr).to.include(place);
    }
    expect(await stranger.json("verify", "whole", "--head", head)).to.include({ head });
    expect(await stranger.json("verify", "cut")).to.include({ events: 7 });
  });

  it("verifies a file with no home at all", async () => {
    const { events } = await chatOf("hello");
    const stranger = Annal.withDemo({ "chat.events": jsonLines(events) }, { ANNAL_HOME: "/dev/null/nowhere" });
    expect(await stranger.ok("verify", "chat.events")).to.include(`Verified ${events.length} events`);
  });
});

describe("what is on disk", () => {
  const WORDS = ["xylophone-prompt", "marzipan-title", "quokka-file", "zeppelin-reply", "tundra-rules"];

  async function storedBytes(visibility: string) {
    const { server, annal } = await served({ "a.txt": "quokka-file", "AGENTS.md": "tundra-rules" });
    server.will(call("read", { path: "a.txt" }), call("shell", { command: "env" }), "zeppelin-reply");
    await annal.ok("new", "--visibility", visibility, "--title", "marzipan-title");
    await annal.ok("run", "-c", "--mode", "auto", `xylophone-prompt ${server.key}`);
    const bytes = Buffer.concat(filesBelow(join(annal.home, "sessions")).map((file) => readFileSync(file)));
    return { server, annal, bytes };
  }

  for (const visibility of ["private", "shared"]) {
    it(`holds no word of a ${visibility} session`, async () => {
      const { annal, bytes } = await storedBytes(visibility);
      for (const word of [...WORDS, annal.cwd]) expect(bytes.includes(word), word).to.equal(false);
      expect(await annal.json("list")).to.have.nested.property("[0].title", "marzipan-title");
      for (const file of filesBelow(annal.home)) expect(statSync(file).mode & 0o077, file).to.equal(0);
    });
  }

  it("holds a public session's words, and never the key, which no request's text holds either", async () => {
    const { server, annal, bytes } = await storedBytes("public");
    for (const word of WORDS) expect(bytes.includes(word), word).to.equal(true);
    expect(server.last.results[0]).to.include("ANTHROPIC_API_KEY=[masked credential]");
    for (const text of [bytes.toString("latin1"), await annal.ok("export", "--format", "events"), server.last.text]) {
      expect(text).not.to.include(server.key);
    }
  });

  it("names damage with 3, and does not go on", async () => {
    const { annal } = await chatOf("read a.txt");
    const log = filesBelow(join(annal.home, "sessions")).find((file) => file.endsWith(".ldb"))!;
    const bytes = readFileSync(log);
    writeFiles("/", { [log]: bytes.fill(0, bytes.length >> 2, bytes.length >> 1) });
    const { status, stderr } = await annal.run("verify");
    expect(status).to.equal(3);
    expect(stderr).to.include("damaged");
  });
});
