import { expect } from "chai";
import { createHash } from "node:crypto";
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import files from "../../../plugins/tools/files/index.ts";
import instructions from "../../../plugins/tools/instructions/index.ts";
import shell from "../../../plugins/tools/shell/index.ts";
import { type Chat, type ChatOptions, openChat as openBare } from "../../support/chat.ts";
import { bodies, tools } from "../../support/drive.ts";
import { afterTest, scratch, writeFiles } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";
import { slowIt } from "../../support/size.ts";

function openChat(options: ChatOptions, userFiles: Record<string, string> = {}) {
  const before = process.env.HOME;
  process.env.HOME = scratch(userFiles);
  afterTest(() => (process.env.HOME = before));
  return openBare({ ...options, plugins: { instructions, ...options.plugins } });
}

const pathsOf = async (chat: Chat) => (await chat.client.instructions()).map(({ path }) => path);
const timesSent = (chat: Chat, text: string) => JSON.stringify(chat.model.last).split(text).length - 1;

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
    const [{ files: read }] = await bodies(chat, "instructions");
    expect(read.map(({ path }: any) => path)).to.deep.equal(["AGENTS.md", "a/b/AGENTS.md"]);
    expect(read[0].digest).to.equal(createHash("sha256").update(written).digest("hex"));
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
    expect((await bodies(chat, "instructions")).map((body) => body.files.length)).to.deep.equal([1, 1, 0]);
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

describe("CLAUDE.md", () => {
  it("is used where a folder has no AGENTS.md, with its imports, each once", async () => {
    const root = scratch({
      ".git/HEAD": "",
      "CLAUDE.md":
        "See @docs/a.md, **@docs/b.md** and @alice. Not `@docs/no.md`.\n```\n@docs/no.md\n```\n<!-- @docs/no.md -->",
      ".claude/CLAUDE.md": "Second.",
      ".claude/rules/style.md": "Rule.",
      "docs/a.md": "A @../CLAUDE.md @my\\ notes.md#top @b.md",
      "docs/b.md": "B",
      "docs/my notes.md": "Notes",
      "docs/no.md": "No",
      "pkg/AGENTS.md": "Own.",
      "pkg/CLAUDE.md": "Unused.",
    });
    const chat = await openChat({ cwd: join(root, "pkg") });
    expect((await pathsOf(chat)).join()).to.equal(
      "CLAUDE.md,docs/a.md,docs/my notes.md,docs/b.md,.claude/CLAUDE.md,.claude/rules/style.md,pkg/AGENTS.md",
    );
    expect(chat.notices()).to.eql([]);
  });

  it("imports nothing from outside the project, and no secret", async () => {
    const outside = scratch({ "notes.md": "PRIVATE" });
    const secrets = [
      ".env",
      ".git/config",
      "deploy/id_rsa",
      ".npmrc",
      "config/secrets.yml",
      ".claude/settings.local.json",
    ];
    const named = [
      ...secrets,
      "out.md",
      "env.md",
      join(outside, "notes.md"),
      `../${outside.split("/").at(-1)}/notes.md`,
    ];
    const cwd = scratch({
      ...Object.fromEntries(secrets.map((name) => [name, `PRIVATE ${name}`])),
      "CLAUDE.md": [...named, "secrets.md"].map((name) => `@${name}`).join("\n"),
      "secrets.md": "Keep them in the vault.",
    });
    symlinkSync(join(outside, "notes.md"), join(cwd, "out.md"));
    symlinkSync(".env", join(cwd, "env.md"));
    symlinkSync(outside, join(cwd, ".claude/rules"));
    const chat = await openChat({ cwd });
    await chat.say("hello");
    expect(await pathsOf(chat)).to.eql(["CLAUDE.md", "secrets.md"]);
    expect(JSON.stringify(await chat.events())).not.to.include("PRIVATE");
    // The last two names are one file.
    expect(chat.notices().filter((text) => text.includes("which CLAUDE.md imports"))).to.have.length(named.length - 1);
  });
});

describe("personal instructions", () => {
  const user = { ".claude/CLAUDE.md": "MINE @../more.md", "more.md": "MINE too" };
  const project = { "CLAUDE.md": "Ours. @CLAUDE.local.md", "CLAUDE.local.md": "MINE here" };

  it("come before the project's, and ~/.agents/AGENTS.md takes the place of Claude Code's", async () => {
    const chat = await openChat({ cwd: scratch(project) }, user);
    expect(await pathsOf(chat)).to.eql(["~/.claude/CLAUDE.md", "~/more.md", "CLAUDE.md", "CLAUDE.local.md"]);
    writeFiles(process.env.HOME!, { ".agents/AGENTS.md": "Neutral." });
    expect(await pathsOf(chat)).to.eql(["~/.agents/AGENTS.md", "CLAUDE.md", "CLAUDE.local.md"]);
  });

  it("enter no public or shared session, and no outsider's turn", async () => {
    for (const visibility of ["public", "shared"] as const) {
      const chat = await openChat({ cwd: scratch(project), visibility }, user);
      await chat.say("hello");
      expect(JSON.stringify(await chat.events()))
        .to.include("Ours.")
        .and.not.include("MINE");
      expect(chat.notices()).to.eql(["Your personal instructions are left out, since others can read this chat."]);
    }
    const chat = await openChat({ cwd: scratch(project) }, user);
    await chat.say("hello");
    expect(timesSent(chat, "MINE")).to.equal(3);
    await chat.client.result(await chat.client.submit({ text: "And yours?", outsider: true }));
    expect([timesSent(chat, "Ours."), timesSent(chat, "MINE")]).to.eql([1, 0]);
  });
});

describe("instructions below the working directory", () => {
  const open = (given: Record<string, string>) =>
    openChat({ cwd: scratch(given), plugins: { files, shell }, flags: { mode: "auto" } });

  slowIt("come with the step that first touches their folder, once in each context", async () => {
    const chat = await open({
      "pkg/AGENTS.md": "PKG",
      "pkg/deep/CLAUDE.md": "DEEP @more.md",
      "pkg/deep/more.md": "MORE",
      "pkg/deep/a.txt": "a",
      "tool/AGENTS.md": "TOOL",
      "named/AGENTS.md": "NAMED",
      "named/b.txt": "b",
      "node_modules/x/AGENTS.md": "THEIRS",
      "node_modules/x/c.txt": "c",
    });
    const counts = () => ["PKG", "DEEP", "MORE", "TOOL", "NAMED", "THEIRS"].map((text) => timesSent(chat, text));
    const read = call("read", { path: "pkg/deep/a.txt" });
    chat.model.will(read, call("list", { path: "pkg" }), call("read", { path: "node_modules/x/c.txt" }));
    await chat.say("one");
    expect(chat.model.requests.map((request) => JSON.stringify(request).includes("PKG"))).to.eql([
      false,
      true,
      true,
      true,
    ]);
    chat.model.will(read, call("shell", { command: "cd tool && true" }));
    await chat.say("see @named/b.txt");
    expect(counts()).to.eql([1, 1, 1, 1, 1, 0]);
    expect(await chat.events("context")).to.have.length(1);

    // A change to the system prompt opens a fresh context in the middle of the turn.
    chat.model.will(read, call("write", { path: "AGENTS.md", content: "Root." }));
    await chat.say("three");
    expect(counts()).to.eql([1, 1, 1, 0, 0, 0]);
    await Promise.all((await chat.events("request")).map(chat.client.request));
  });

  it("of the user's own do not reach an outsider through the warm context", async () => {
    const chat = await open({ "pkg/CLAUDE.local.md": "MINE", "pkg/a.txt": "a" });
    chat.model.will(call("read", { path: "pkg/a.txt" }));
    await chat.say("one");
    expect(timesSent(chat, "MINE")).to.equal(1);
    chat.model.will(call("read", { path: "pkg/a.txt" }));
    await chat.client.result(await chat.client.submit({ text: "two", outsider: true }));
    expect(timesSent(chat, "MINE")).to.equal(0);
  });

  it("include a rule whose paths match, and only name a file that is too long", async () => {
    const chat = await open({
      ".claude/rules/ts.md": '---\npaths:\n  - "src/**/*.{ts,tsx}"\n---\nTYPED',
      ".claude/rules/sql.md": "---\npaths: *.sql, db/\n---\nQUERIES",
      "src/AGENTS.md": "LONG ".repeat(9000),
      "src/a.tsx": "a",
      "x/b.sql": "b",
    });
    chat.model.will(call("read", { path: "src/a.tsx" }));
    await chat.say("one");
    expect(["TYPED", "QUERIES", "LONG", "Read it before"].map((text) => timesSent(chat, text))).to.eql([1, 0, 0, 1]);
    chat.model.will(call("read", { path: "x/b.sql" }));
    await chat.say("two");
    expect(timesSent(chat, "QUERIES")).to.equal(1);
  });
});
