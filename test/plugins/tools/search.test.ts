import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { scratch } from "../../support/scratch.ts";
import { openTools } from "./open-tools.ts";
import { slowIt } from "../../support/size.ts";

const PROJECT = {
  ".gitignore": "built/\n*.gen.ts\n/src/local.ts\n",
  ".hidden.ts": "needle\n",
  "built/out.ts": "needle\n",
  "src/a.gen.ts": "needle\n",
  "src/local.ts": "needle\n",
  "src/a/b.ts": "needle\n",
  "src/a-b.ts": "needle\n",
  "src/a.md": "needle\n",
};
const TYPESCRIPT = [".hidden.ts", "src/a/b.ts", "src/a-b.ts"];

describe("grep's other outputs", () => {
  it("are files, counts, a limit and matches across lines, all without env files or ignored ones", async () => {
    const files = {
      "a.txt": "x\n1\n2\n3\nx\n",
      "b\nc.txt": "x\r\ny\r\n",
      ".env": "x",
      ".gitignore": "d.*",
      "d.txt": "x",
    };
    const { ok } = await openTools(files);
    const grep = (more: object) => ok("grep", { pattern: "x", glob: "*", ...more });
    expect(await grep({ output: "files" })).to.equal('a.txt\n"b\\nc.txt"');
    expect(await grep({ output: "counts" })).to.equal('a.txt:2\n"b\\nc.txt":1\n[3 in 2 files.]');
    expect(await grep({ output: "files", limit: 1 })).to.equal("a.txt\n[There is more than the limit of 1.]");
    expect(await grep({ limit: 1, context: 1 })).to.equal("a.txt:1:x\na.txt-2-1\n[There is more than the limit of 1.]");
    expect(await grep({ limit: 3 })).not.to.include("more");
    expect(await grep({ pattern: "2.3", multiline: true })).to.equal("a.txt:3:2\na.txt:4:3");
    expect(await grep({ pattern: "x\\s+y", multiline: true, output: "files" })).to.equal('"b\\nc.txt"');
  });
});

describe("list", () => {
  it("shows one folder, with folders and links marked", async () => {
    const { cwd, ok, fails } = await openTools({ "b/c": "", a: "", "new\nline": "" });
    symlinkSync("a", join(cwd, "link"));
    expect(await ok("list")).to.equal('"new\\nline"\na\nb/\nlink@');
    expect(await fails("list", { path: "a" })).to.include("use read");
  });

  for (const [where, git] of Object.entries({ outside: {}, inside: { ".git/x.ts": "needle" } })) {
    slowIt(`minds .gitignore whatever the glob, ${where} a repository`, async () => {
      const { ok } = await openTools({ ...PROJECT, ...git });
      expect(await ok("list", { glob: "*.ts" })).to.equal(TYPESCRIPT.join("\n"));
      expect(await ok("list", { glob: "**/*" })).to.equal([".gitignore", ...TYPESCRIPT, "src/a.md"].join("\n"));
      expect(await ok("list", { path: "src", glob: "./*.ts" })).to.equal("src/a-b.ts");
      const found = (paths: string[]) => paths.map((path) => `${path}:1:needle`).join("\n");
      expect(await ok("grep", { pattern: "needle" })).to.equal(found([...TYPESCRIPT, "src/a.md"]));
      expect(await ok("grep", { pattern: "needle", glob: "*.ts" })).to.equal(found(TYPESCRIPT));
      expect(await ok("grep", { pattern: "needle", path: "built" })).to.equal(found(["built/out.ts"]));
    });
  }

  it("takes no .gitignore from above the repository", async () => {
    const above = scratch({ ".gitignore": "*\n", "project/.git/HEAD": "", "project/a": "" });
    const { ok } = await openTools({}, { cwd: join(above, "project") });
    expect(await ok("list", { glob: "*" })).to.equal("a");
  });

  it("stops at a page and says so", async () => {
    const names = Array.from({ length: 200 }, (_, index) => [`${index}`.padEnd(200, "x"), ""]);
    const { ok } = await openTools(Object.fromEntries(names));
    expect(await ok("list"))
      .to.have.length.at.most(30_000)
      .and.include("of 200 entries");
    expect(await ok("list", { glob: "*" }))
      .to.have.length.at.most(30_000)
      .and.include("More files match");
  });
});

describe("grep", () => {
  it("takes its options, and any pattern as a pattern", async () => {
    const { ok } = await openTools({ "-f": "one\r\n--files a.c\r\nABC\r\n" });
    expect(await ok("grep", { pattern: "--files" })).to.equal("-f:2:--files a.c");
    expect(await ok("grep", { pattern: "^abc$", ignoreCase: true, path: "-f" })).to.equal("-f:3:ABC");
    expect(await ok("grep", { pattern: "A.C", literal: true })).to.include("No match");
    expect(await ok("grep", { pattern: "one", context: 1 })).to.equal("-f:1:one\n-f-2---files a.c");
  });

  it("gives the cause of a bad regex or glob", async () => {
    const { fails } = await openTools({ a: "a" });
    expect(await fails("grep", { pattern: "(a" })).to.include("unclosed group");
    expect(await fails("grep", { pattern: "a", glob: "{a" })).to.include("glob");
    expect(await fails("grep", { pattern: "a\0" })).to.include("NUL");
  });

  it("copes with binary files and odd names", async () => {
    const late = `needle\n${"x\n".repeat(100_000)}\0`;
    const { ok } = await openTools({ binary: "needle\0", late, "new\nline": "needle", z: "needle" });
    expect(await ok("grep", { pattern: "needle", path: "binary" })).to.equal("binary: [This binary file matches.]");
    expect((await ok("grep", { pattern: "needle", glob: "*" })).split("\n")).to.deep.equal([
      "late:1:needle",
      "late: [This binary file matches.]",
      '"new\\nline":1:needle',
      "z:1:needle",
    ]);
  });

  it("bounds long lines and many matches", async () => {
    const { ok } = await openTools({ a: "needle".repeat(100_000), b: "needle\n".repeat(200_000) });
    const text = await ok("grep", { pattern: "needle" });
    expect(text).to.have.length.at.most(30_000).and.include("b:1:needle").and.include("There is more");
  });
});
