import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { Annal } from "../support/cli.ts";
import { writeFiles } from "../support/scratch.ts";
import { history, jsonLines } from "../support/served.ts";
import { slowIt } from "../support/size.ts";

const firstText = async (annal: Annal, session: string) =>
  (await annal.exported("jsonl", "--session", session))[0].text;

describe("annal run", () => {
  slowIt("takes its prompt from the arguments, a file or standard input, word for word", async () => {
    const annal = Annal.withDemo({ "prompt.txt": "\ufeffline one\r\nline two\r\n" });
    const cases: [string, string[], string][] = [
      ["", ['"quoted" 007'], '"quoted" 007'],
      ["", ["I", "need", "1e3", "help"], "I need 1e3 help"],
      ["", ["--", "--not a flag"], "--not a flag"],
      ["", ["--prompt-file", "prompt.txt"], "line one\nline two"],
      ["piped\n", [], "piped"],
      ["piped too\n", ["--prompt-file", "-"], "piped too"],
    ];
    await Promise.all(
      cases.map(async ([input, args, expected]) => {
        const { session } = JSON.parse((await annal.pipe(input, "run", "--json", ...args)).stdout);
        expect(await firstText(annal, session)).to.equal(expected);
      }),
    );
    expect(readdirSync(annal.cwd)).to.deep.equal(["prompt.txt"]);
  });

  it("prints JSON lines, from the session to the answer, and labels the demo", async () => {
    const annal = Annal.withDemo({ "a.txt": "the contents" });
    const { stdout, stderr } = await annal.run("run", "--format", "jsonl", "--visibility", "public", "read a.txt");
    const lines = stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    const [{ session, visibility }] = await annal.json("list");
    expect(lines[0]).to.deep.equal({ type: "session", session });
    expect(lines.at(-1)).to.have.keys("type", "text").and.include({ type: "answer" });
    expect(lines.at(-1).text).to.include("[demo]").and.include("the contents");
    expect(visibility).to.equal("public");
    expect(stderr).to.include("offline demo").and.include("ANTHROPIC_API_KEY");
  });

  it("leaves the project's chat alone without --continue, and finds it from a folder below", async () => {
    const annal = Annal.withDemo({ ".git/HEAD": "", "src/a.txt": "in src" });
    const chat = (await annal.ok("new")).trim();
    await annal.ok("run", "one-off");
    expect(await annal.ok("run", "-c", "--cwd", "src", "read a.txt")).to.include("in src");
    expect(await annal.json("status")).to.include({ session: chat, messages: 4 });
    expect(await annal.json("list")).to.have.length(2);
  });
});

describe("sessions and settings", () => {
  it("finds a session by its title or the start of its id", async () => {
    const annal = Annal.withDemo();
    const first = (await annal.ok("new", "--title", "the first", "--visibility", "shared")).trim();
    const second = (await annal.json("new")).session;
    expect(await annal.json("status")).to.include({ session: second, visibility: "private" });
    expect(await annal.json("status", "--session", "the first")).to.include({ session: first, visibility: "shared" });
    expect(await annal.json("status", "--session", first.slice(0, 10))).to.include({ session: first });
    expect(await annal.run("status", "--session", "no such")).to.include({ status: 1 });
  });

  it("keeps what `set` says, and a flag for one launch only", async () => {
    const annal = Annal.withDemo();
    await annal.ok("set", "mode", "approve");
    expect(await annal.ok("run", "-c", "write a.txt one")).to.include("refused");
    await annal.ok("run", "-c", "--mode", "auto", "write a.txt two");
    expect(await annal.ok("run", "-c", "write a.txt three")).to.include("refused");
    expect(readFileSync(join(annal.cwd, "a.txt"), "utf8")).to.equal("two\n");
  });

  for (const bridge of ["acp", "buzz", "relay", "mcp"]) {
    it(`prints an example in the help of ${bridge}`, async () => {
      expect(await Annal.withDemo().ok(bridge, "--help")).to.include(`Examples:\n  annal ${bridge} `);
    });
  }

  it("prints help with an example on standard output", async () => {
    expect(await Annal.withDemo().ok("import", "--help"))
      .to.include("annal import <file>")
      .and.include("Examples:");
  });
});

describe("import, view and zoom", () => {
  slowIt("gives back what was imported, and opens the view down to it", async () => {
    const messages = history(600).map((message, id) => ({ id, ...message, date: new Date(id * 1e9).toISOString() }));
    const annal = Annal.withDemo({ "old.jsonl": jsonLines(messages) });
    expect(await annal.json("import", "old.jsonl")).to.include({ imported: 600 });
    expect(await annal.exported("jsonl")).to.deep.equal(messages);

    const view = await annal.ok("view");
    expect(view).to.match(/^<chat>\n(\d+\+\d+\|.*\n)+<\/chat>\n$/);
    expect(await annal.json("status")).to.include({ unsummarized: 0, viewBytes: Buffer.byteLength(view) - 1 });
    expect(await annal.ok("zoom", "0", "8")).to.match(/^0\+4\|.*\n4\+4\|.*\n$/);
    expect(await annal.ok("zoom", "0+8")).to.match(/^0\+4\|.*\n4\+4\|.*\n$/);
    const { date } = await annal.json("zoom", "3");
    expect(await annal.ok("zoom", "3", "1")).to.equal(
      `3+1|[history ${date.slice(0, 10)}] talk: ${messages[3]!.text}\n`,
    );
    expect((await annal.run("zoom", "3", "2")).stderr).to.include("power of two that divides");
  });

  it("imports a text file as one note", async () => {
    const annal = Annal.withDemo({ "notes.md": "\ufeff# Notes\r\n\r\n{ not JSON }\r\n" });
    await annal.ok("import", "notes.md");
    const notes = (await annal.exported("jsonl")).map(({ kind, text }) => [kind, text]);
    expect(notes).to.deep.equal([["note", "# Notes\n\n{ not JSON }\n"]]);
  });

  it("writes nothing of a file with a bad line, and names the line", async () => {
    const annal = Annal.withDemo({ "old.jsonl": `${jsonLines(history(700))}{"kind": "robot", "text": "x"}\n` });
    const { status, stderr } = await annal.run("import", "old.jsonl");
    expect(status).to.equal(1);
    expect(stderr).to.include("Line 701").and.include("robot");
    expect(await annal.json("list")).to.deep.equal([]);
  });

  it("exports to a file, and leaves a folder alone", async () => {
    const annal = Annal.withDemo();
    writeFiles(annal.cwd, { "out.jsonl": "older" });
    mkdirSync(join(annal.cwd, "folder"));
    await annal.ok("run", "-c", "hello");
    expect(await annal.ok("export", "--output", "out.jsonl")).to.equal("");
    expect(readFileSync(join(annal.cwd, "out.jsonl"), "utf8")).to.equal(await annal.ok("export"));
    expect(await annal.run("export", "--output", "folder")).to.include({ status: 1 });
  });
});
