import { execFileSync } from "node:child_process";
import { expect } from "chai";
import { completeCommand, completePath } from "../../tui/composer/completion.ts";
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
