import { execFileSync } from "node:child_process";
import { expect } from "chai";
import { completeCommand, completePath } from "../../tui/composer/completion.ts";
import { FileFinder } from "../../tui/composer/files.ts";
import { scratch } from "../support/scratch.ts";

describe("completing a command", () => {
  it("puts first the command that an alias stands for, unless a command has that name", () => {
    const commands = (...names: string[]) => names.map((name) => ({ name, description: "" })) as any;
    const offered = (...names: string[]) =>
      completeCommand("/cost", commands(...names))!.candidates.map(({ text }) => text);
    expect(offered("max-cost", "usage")).to.eql(["/usage", "/max-cost"]);
    expect(offered("max-cost", "usage", "cost")).to.eql(["/cost", "/max-cost"]);
  });
});

describe("finding a file", () => {
  it("ranks a bounded number of paths, and still finds the best among the longest", async () => {
    const names = Array.from({ length: 5500 }, (_, at) => `p/a/r/s/e${at}`);
    const best = "some/rather/long/way/down/Pärse.ts";
    const finder = new FileFinder(scratch(Object.fromEntries([...names, best].map((name) => [name, ""]))));
    const [overtaken, found] = await Promise.all([finder.find("pars", 50), finder.find("parse", Infinity)]);
    expect(overtaken).to.eql([]);
    expect(found[0]).to.equal(best);
    expect(found).to.have.length(1001);
  });
});

describe("completing a path", () => {
  it("gives what a shell reads as that file, and goes on from there", async () => {
    const cwd = scratch({ "my (old) notes/it's $HOME; [1].txt": "found" });
    let draft = "!cat my";
    for (const _ of ["folder", "file"]) {
      const { from, candidates } = await completePath(draft, cwd);
      draft = draft.slice(0, from) + candidates[0]!.text;
    }
    expect(execFileSync("sh", ["-c", draft.slice(1)], { cwd, encoding: "utf8" })).to.equal("found");
  });
});
