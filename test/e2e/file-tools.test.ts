import { existsSync, linkSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { served } from "../support/served.ts";

async function project(files: Parameters<typeof served>[0] = {}) {
  const { server, annal } = await served(files);
  /** The results of these calls, made in one turn. */
  async function use(...steps: [string, object][]) {
    server.will(...steps.map(([name, input]) => call(name, input)));
    await annal.ok("run", "--mode", "auto", "go");
    const results = (await annal.exported("events")).filter(({ body }) => body.result);
    return results.map(({ body }) => ({ text: body.text as string, ...body.result }));
  }
  const texts = async (...steps: [string, object][]) => (await use(...steps)).map(({ text }) => text as string);
  return { annal, use, texts, bytes: (name: string) => readFileSync(join(annal.cwd, name), "latin1") };
}

const latin1 = (text: string) => Buffer.from(text, "latin1");

describe("the file tools, through the built program", () => {
  it("take ~ for the home folder", async () => {
    const { annal, texts } = await project();
    const results = await texts(
      ["write", { path: "~/notes.txt", content: "a" }],
      ["patch", { changes: [{ action: "add", path: "$HOME/notes.txt", content: "a" }] }],
      ["list", { glob: "~/*" }],
      ["write", { path: "~draft.txt", content: "a" }],
    );
    for (const text of results.slice(0, 3)) expect(text).to.include("outside the working directory");
    expect(readdirSync(annal.cwd)).to.eql(["~draft.txt"]);
    expect(existsSync(join(annal.env.HOME!, "notes.txt"))).to.equal(false);
  });

  it("read the one file whose name looks the same, and name the odd character for a change", async () => {
    const files = { "Note at 9.41\u202fAM.txt": "one", "cafe\u0301/it’s": "two", "a\u00a0b": "", "a\u202fb": "" };
    const { texts, bytes } = await project(files);
    const results = await texts(
      ["read", { path: "Note at 9.41 AM.txt" }],
      ["read", { path: "café/it's" }],
      ["read", { path: "a b" }],
      ["write", { path: "Note at 9.41 AM.txt", content: "twin" }],
      ["patch", { changes: [{ action: "move", path: "Note at 9.41\u202fAM.txt", to: "Note at 9.41 AM.txt" }] }],
    );
    expect(results.slice(0, 2)).to.eql(["1\tone", "1\ttwo"]);
    expect(results[2]).to.include("a\\u00a0b").and.include("a\\u202fb");
    expect(results[3]).to.include("9.41\\u202fAM");
    expect(bytes("Note at 9.41 AM.txt")).to.equal("one");
  });

  it("read a path as a user typed it, and find a letter in a file that is not UTF-8", async () => {
    const { texts } = await project({
      "src/a b.ts": "plain",
      "@src/c": "scoped",
      "old.txt": Buffer.from("caf\xe9", "latin1"),
    });
    const paths = ["@src/a b.ts", '"src/a b.ts"', "src/a\\ b.ts", "@src/c"];
    const results = await texts(...paths.map((path): any => ["read", { path }]), ["grep", { pattern: "café" }]);
    expect(results).to.eql(["1\tplain", "1\tplain", "1\tplain", "1\tscoped", "old.txt:1:café"]);
  });

  it("search by a glob however it is anchored, and say why no file was searched", async () => {
    const files = { "src/a.ts": "x", "app/[id]/b.ts": "x", "out/c.js": "x", ".gitignore": "out\n" };
    const { annal, texts } = await project(files);
    const found = await texts(
      ["grep", { pattern: "x", glob: `${annal.cwd}/src/*.ts` }],
      ["list", { glob: `${annal.cwd}/src/*.ts` }],
      ["list", { glob: `${annal.cwd}/src/a.ts`, path: "src" }],
      ["list", { glob: "src/*.ts", path: "src" }],
      ["list", { glob: "../src/*.ts", path: "app" }],
      ["list", { glob: "/src/*.ts" }],
      ["list", { glob: "src/" }],
      ["list", { glob: "app/[id]/*.ts" }],
      ["grep", { pattern: "x", glob: "*.js" }],
      ["grep", { pattern: "x", glob: "*.ts,*.js" }],
    );
    expect(found.slice(0, 8)).to.eql(["src/a.ts:1:x", ...Array(6).fill("src/a.ts"), "app/[id]/b.ts"]);
    expect(found[8]).to.include("ignored, such as out/c.js");
    expect(found[9]).to.include("No file's name fits the glob");
  });

  it("keep letters that are not UTF-8, line endings and a byte order mark when they rewrite a file", async () => {
    const files = {
      a: latin1("caf\xe9\nx=1\n"),
      b: "\ufeffa\r\nb\nc\r\n",
      c: Buffer.from("\ufeffa", "utf16le"),
      d: latin1("\xe9\n\xe8\n"),
    };
    const { texts, bytes } = await project(files);
    const results = await texts(
      ["write", { path: "a", content: "caf\ufffd\nx=2\n" }],
      ["write", { path: "b", content: "a\nb\nnew\nc\n" }],
      ["write", { path: "a", content: "caf\ufffd au lait\nx=3\n" }],
      ["write", { path: "c", content: "b" }],
      ["write", { path: "d", content: "\ufffd\n" }],
    );
    expect(["a", "b", "c", "d"].map(bytes)).to.eql([
      "caf\xe9\nx=2\n",
      "\xef\xbb\xbfa\r\nb\nnew\r\nc\r\n",
      "\xff\xfea\0",
      "\xe9\n\xe8\n",
    ]);
    expect(results.slice(2).map((text) => /not UTF-8|UTF-16/.exec(text)?.[0])).to.eql([
      "not UTF-8",
      "UTF-16",
      "not UTF-8",
    ]);
  });

  it("say that a hard link was split", async () => {
    const { annal, texts, bytes } = await project({ a: "old" });
    linkSync(join(annal.cwd, "a"), join(annal.cwd, "b"));
    const edit = (old: string): [string, object] => ["edit", { path: "a", old, new: `${old}er` }];
    const results = await texts(edit("old"), edit("older"));
    expect([...results.map((text) => text.includes("hard link")), bytes("b")]).to.eql([true, false, "old"]);
  });

  it("run loosely typed arguments as meant, and refuse those with no meaning", async () => {
    const { use, bytes } = await project({ a: "one\ntwo\nthree\n" });
    const results = await use(
      ["read", { path: "a", offset: "2", limit: "1" }],
      ["grep", { pattern: "TWO", path: null, ignoreCase: "true" }],
      ["patch", { changes: JSON.stringify([{ action: "add", path: "12", content: '{"a": 1}', to: null }]) }],
      ["read", { path: "a", offset: "soon" }],
      ["write", { path: "a", content: null }],
    );
    expect(results.map(({ outcome }) => outcome)).to.eql(["done", "done", "done", "failed", "failed"]);
    expect(results[0].text).to.match(/^2\ttwo\n\[/);
    expect([results[1].text, bytes("12"), bytes("a")]).to.eql(["a:2:two", '{"a": 1}', "one\ntwo\nthree\n"]);
  });

  it("count the lines of a diff that is too long to keep", async () => {
    const lines = (count: number) =>
      Array.from({ length: count }, (_, at) => `line ${at} ${"x".repeat(40)}\n`).join("");
    const { use } = await project({ b: `first\n${"old\n".repeat(60_000)}last\n` });
    const results = await use(
      ["write", { path: "a", content: lines(3000) }],
      ["write", { path: "b", content: "first\nnew\nlast\n" }],
    );
    expect(results.map((result) => result.lines)).to.eql([
      { added: 3000, removed: 0 },
      { added: 1, removed: 60_000 },
    ]);
  });
});
