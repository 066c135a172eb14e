import { chmodSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { foldersOf } from "../../../core/agent/folders.ts";
import delegate from "../../../plugins/tools/delegate.ts";
import protectedFiles from "../../../plugins/tools/files/guard.ts";
import { scratch } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";
import { openTools } from "./open-tools.ts";

const REPOSITORY = { ".git/HEAD": "", "top.txt": "old", "sub/a.txt": "" };

describe("the agent's folders", () => {
  it("are the whole repository from a subfolder, where edits can be undone", async () => {
    const root = scratch(REPOSITORY);
    const { ok, client } = await openTools({}, { cwd: join(root, "sub") });
    expect(await ok("grep", { pattern: "old", path: ".." })).to.equal("../top.txt:1:old");
    await ok("edit", { path: "../top.txt", old: "old", new: "new" });
    expect(readFileSync(join(root, "top.txt"), "utf8")).to.equal("new");
    await client.command({ name: "undo", args: "" });
    expect(readFileSync(join(root, "top.txt"), "utf8")).to.equal("old");
  });

  it("do not grow to a home folder, a folder that all can write, or for an outsider", () => {
    const root = scratch(REPOSITORY);
    const launch = { cwd: join(root, "sub"), flags: {}, attended: false };
    expect(foldersOf(launch)).to.eql([root]);
    expect(foldersOf({ ...launch, env: { HOME: root } })).to.eql([launch.cwd]);
    expect(foldersOf({ ...launch, outsider: true })).to.eql([launch.cwd]);
    chmodSync(root, 0o1777);
    expect(foldersOf({ ...launch })).to.eql([launch.cwd]);
  });

  it("include an added one, for a child too, with its secrets masked and its hooks protected", async () => {
    const other = scratch({ ".git/HEAD": "", ".env": "DB_PASSWORD=Zq8vN2xK7pLm4Rt9\n", "log.txt": "Zq8vN2xK7pLm4Rt9" });
    const { ok, use, client, model } = await openTools({}, { plugins: { delegate, protectedFiles } });
    await client.addFolder({ path: other });
    expect(await ok("read", { path: join(other, "log.txt") })).not.to.include("Zq8v");
    model.will(
      call("delegate", { tasks: ["write"] }),
      call("write", { path: join(other, "b"), content: "b" }),
      "ok",
      "ok",
    );
    await client.result(await client.submit({ text: "go" }));
    expect(readFileSync(join(other, "b"), "utf8")).to.equal("b");
    await client.set({ mode: "review" });
    expect((await use("write", { path: join(other, ".git/hooks/pre-commit"), content: "" })).outcome).to.equal(
      "denied",
    );
  });

  it("leave a read elsewhere to the user, whose yes for the turn covers that folder but not its hidden files", async () => {
    const other = scratch({ a: "one", "deep/b": "two", ".hidden": "three" });
    const { say, model, client, question, messages } = await openTools({}, { attended: true });
    model.will(...["a", "deep/b", ".hidden"].map((name) => call("read", { path: join(other, name) })), "done");
    const turn = say("go");
    for (const [name, choice] of [
      ["a", "turn"],
      [".hidden", "no"],
    ] as const) {
      const { id, title } = await question();
      expect(title).to.include(`It reads ${join(other, name)},`);
      await client.answer({ question: id, choice });
    }
    await turn;
    const results = (await messages()).filter(({ result }) => result).map(({ text }) => text);
    expect(results).to.eql(["1\tone", "1\ttwo", "The user refused this call."]);
  });

  it("hold an approved read to the place that was shown, and never ask about Annal's home", async () => {
    const other = scratch({ a: "one", b: "two" });
    const { use, fails, cwd, home, client, question } = await openTools({}, { attended: true });
    symlinkSync(join(other, "a"), join(cwd, "link"));
    const reading = use("read", { path: "link" });
    const { id } = await question();
    rmSync(join(cwd, "link"));
    symlinkSync(join(other, "b"), join(cwd, "link"));
    await client.answer({ question: id, choice: "yes" });
    expect((await reading).text).to.include("outside the working directory");
    expect(await fails("list", { path: home })).to.include("Annal's own home");
  });
});
