import { expect } from "chai";
import { createHash } from "node:crypto";
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { openChat } from "../../support/chat.ts";
import { bodies, tools } from "../../support/drive.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";

describe("AGENTS.md", () => {
  it("is read from the git root down to the working directory, without BOM or CRLF", async () => {
    const written = "\ufeffRoot rule.\r\nSecond line.\r\n";
    const outer = scratch({
      "AGENTS.md": "Above.",
      "repo/.git/HEAD": "",
      "repo/AGENTS.md": written,
      "repo/a/b/AGENTS.md": "Near rule.",
      "repo/other/AGENTS.md": "Beside.",
    });
    const chat = await openChat({ cwd: join(outer, "repo/a/b") });
    await chat.say("hello");
    const [{ files }] = await bodies(chat, "instructions");
    expect(files.map(({ path }: any) => path)).to.deep.equal(["AGENTS.md", "a/b/AGENTS.md"]);
    expect(files[0].digest).to.equal(createHash("sha256").update(written).digest("hex"));
    expect(chat.model.last.system)
      .to.match(/">\nRoot rule\.\nSecond line\.\n<[^]*Near rule\./)
      .and.not.match(/Above|Beside/);
  });

  it("is snapshotted only when it changes, which starts a new context even within a turn", async () => {
    const cwd = scratch({ "AGENTS.md": "Old rule." });
    const rewrite = () => (writeFiles(cwd, { "AGENTS.md": "New rule." }), "rewritten");
    const chat = await openChat({ cwd, plugins: { tools: tools({ rewrite }) } });
    await chat.say("one");
    chat.model.will(call("rewrite"));
    await chat.say("two");
    expect(chat.model.last.continued).to.equal(true);
    rmSync(join(cwd, "AGENTS.md"));
    await chat.say("three");

    const rules = (requests: { system: string }[]) => requests.map(({ system }) => /(Old|New) rule/.exec(system)?.[1]);
    expect(rules(chat.model.requests)).to.deep.equal(["Old", "Old", "New", undefined]);
    const rebuilt = await Promise.all((await chat.events("request")).map(chat.client.request));
    expect(rules(rebuilt)).to.deep.equal(rules(chat.model.requests));
    expect((await bodies(chat, "instructions")).map(({ files }) => files.length)).to.deep.equal([1, 1, 0]);
    expect(await chat.events("prompt")).to.have.length(1);
  });

  it("is passed over, with one warning, if it is not UTF-8, too big, a link out of the project, or misspelt", async () => {
    const root = scratch({
      ".git/HEAD": "",
      "a/AGENTS.md": Buffer.from("caf\xe9", "latin1"),
      "a/b/AGENTS.md": "x".repeat(256_001),
      "a/b/c/Agents.md": "",
    });
    symlinkSync(join(scratch({ notes: "Private." }), "notes"), join(root, "AGENTS.md"));
    const chat = await openChat({ cwd: join(root, "a/b/c") });
    await chat.say("one");
    await chat.say("two");
    const notices = chat.notices();
    const ignoresCase = existsSync(join(root, "a/b/c/AGENTS.md"));
    if (!ignoresCase) expect(notices.pop()).to.include("a/b/c/Agents.md is not used");
    expect(notices.join("\n")).to.match(/^.*outside the project.*\n.*not UTF-8.*\n.*256,000 bytes.*$/);
    expect(await chat.events("instructions")).to.deep.equal([]);
  });
});
