import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { expect } from "chai";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { openTools } from "./open-tools.ts";
import { slowIt } from "../../support/size.ts";

const INPUTS = { read: {}, list: {}, grep: { pattern: "." }, write: { content: "x" }, edit: { old: "far", new: "x" } };

describe("the reach of the file tools", () => {
  slowIt("ends at the working directory, by any route", async () => {
    const outside = scratch({ "far.txt": "far" });
    const { cwd, use, ok } = await openTools();
    symlinkSync(join(outside, "far.txt"), join(cwd, "link"));
    symlinkSync(join(outside, "new.txt"), join(cwd, "dangling"));
    symlinkSync("dangling", join(cwd, "chain"));
    symlinkSync(outside, join(cwd, "folder"));
    const far = join(outside, "far.txt");
    for (const path of [relative(cwd, far), far, "link", "dangling", "chain", "folder/new/deep.txt"]) {
      for (const [tool, input] of Object.entries(INPUTS)) {
        const { text, outcome } = await use(tool, { ...input, path });
        expect(text, `${tool} ${path}`).to.include("outside the working directory");
        expect(outcome).to.equal(tool === "write" || tool === "edit" ? "failed" : "denied");
      }
    }
    expect(await ok("grep", { pattern: "far" })).to.include("No match");
    expect(await ok("list", { glob: "**" })).to.include("No file matches");
    expect(readdirSync(outside)).to.deep.equal(["far.txt"]);
    expect(readFileSync(far, "utf8")).to.equal("far");
  });

  it("takes absolute paths and names that begin with dots, inside it", async () => {
    const { cwd, ok } = await openTools({ "..odd": "a" });
    expect(await ok("read", { path: join(cwd, "..odd") })).to.equal("1\ta");
  });

  slowIt("leaves out Annal's home when it lies inside", async () => {
    const cwd = scratch({ "sub/mine.txt": "needle" });
    const home = join(cwd, "sub", "h[o]me {1}* ");
    const { ok, fails } = await openTools({}, { cwd, home });
    writeFiles(home, { "own.txt": "needle" });
    symlinkSync(home, join(cwd, "alias"));
    for (const [tool, input] of Object.entries(INPUTS)) {
      for (const path of [join(home, "own.txt"), "alias"]) {
        expect(await fails(tool, { ...input, path })).to.include("Annal's own home");
      }
    }
    expect(await ok("list", { path: "sub" })).to.equal("mine.txt");
    for (const path of [".", "sub"]) {
      expect(await ok("list", { path, glob: "**" })).to.equal("sub/mine.txt");
      expect(await ok("grep", { path, pattern: "needle" })).to.equal("sub/mine.txt:1:needle");
      expect(await ok("grep", { path, pattern: "needle", glob: "**" })).to.equal("sub/mine.txt:1:needle");
    }
  });

  it("explains a bad path without system noise", async () => {
    const { cwd, fails } = await openTools({ file: "" });
    symlinkSync("loop", join(cwd, "loop"));
    const causes = {
      missing: "missing does not exist",
      "file/below": "is a file, not a folder",
      loop: "loop of links",
      "a\0b": "NUL",
      ["n".repeat(300)]: "too long",
      ["n/".repeat(20_000)]: "too long",
    };
    for (const [path, cause] of Object.entries(causes)) {
      const text = await fails("read", { path });
      expect(text)
        .to.include(cause)
        .and.not.include(cwd)
        .and.not.match(/\bE[A-Z]{4,}/);
    }
    expect(await fails("read", { path: "file", lines: 3 })).to.include("lines");
  });
});
