import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "chai";
import { openTools } from "./open-tools.ts";
import { slowIt } from "../../support/size.ts";

describe("read", () => {
  it("numbers lines and takes a range", async () => {
    const { ok } = await openTools({ a: "one\n\nthree\nfour" });
    expect(await ok("read", { path: "a" })).to.equal("1\tone\n2\t\n3\tthree\n4\tfour");
    expect(await ok("read", { path: "a", offset: 2, limit: 2 })).to.match(/^2\t\n3\tthree\n\[.*offset 4\.\]$/);
    expect(await ok("read", { path: "a", offset: 4, limit: 1 })).to.equal("4\tfour");
  });

  it("pages through a long file without a gap", async () => {
    const lines = Array.from({ length: 3000 }, (_, index) => `日本語 ${"x".repeat(index % 40)}`);
    const { ok } = await openTools({ a: `${lines.join("\n")}\n` });
    const seen = [];
    for (let offset = 1; offset;) {
      const page = await ok("read", { path: "a", offset });
      expect(Buffer.byteLength(page)).to.be.at.most(30_000);
      seen.push(...page.split("\n").filter((line) => !line.startsWith("[")));
      offset = Number(/offset (\d+)/.exec(page)?.[1]);
    }
    expect(seen).to.deep.equal(lines.map((line, index) => `${index + 1}\t${line}`));
  });

  slowIt("cuts a huge line, and its advice gets what follows", async () => {
    const long = Array.from({ length: 400_000 }, (_, index) => index).join(",");
    const { ok } = await openTools({ a: `first\n${long}\nlast\n` });
    expect(await ok("read", { path: "a" })).to.match(/^1\tfirst\n\[.*offset 2/);
    const page = await ok("read", { path: "a", offset: 2 });
    expect(Buffer.byteLength(page)).to.be.at.most(30_000);
    const [, start, command] = /^2\t(.*)\n.*use shell: (.*?)\. .*offset 3/.exec(page)!;
    const more = await ok("shell", { command: `{ ${command!.replace("FILE", "a")}; } 2>/dev/null` });
    expect(start! + more).to.equal(long.slice(0, 2 * start!.length));
    expect(await ok("read", { path: "a", offset: 3 })).to.equal("3\tlast");
  });

  it("reads past a stray byte, a BOM and CRLF", async () => {
    const { ok } = await openTools({ a: Buffer.from("caf\xe9\nx=1\n", "latin1"), b: "\ufeffa\r\nb\r\n" });
    expect(await ok("read", { path: "a" })).to.equal("1\tcaf\ufffd\n2\tx=1");
    expect(await ok("read", { path: "b" })).to.match(/^1\ta\n2\tb\n\[CRLF/);
  });

  it("says what a thing is when it has no lines to give", async () => {
    const { cwd, ok, fails } = await openTools({ empty: "", binary: "a\0b", "folder/a": "1\n2\n", b: "1\n2" });
    execFileSync("mkfifo", [join(cwd, "fifo")]);
    expect(await ok("read", { path: "empty" })).to.include("is empty");
    expect(await fails("read", { path: "binary" })).to.match(/binary.*3 bytes/);
    expect(await fails("read", { path: "folder" })).to.include("use list");
    expect(await fails("read", { path: "fifo" })).to.include("pipe");
    expect(await fails("grep", { path: "fifo", pattern: "a" })).to.include("pipe");
    for (const path of ["folder/a", "b"]) expect(await fails("read", { path, offset: 3 })).to.include("ends at line 2");
  });
});
