import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "chai";
import guard from "../../../plugins/tools/files/guard.ts";
import type { ChatOptions } from "../../support/chat.ts";
import { results, tools } from "../../support/drive.ts";
import { scratch, scratchHome, writeFiles } from "../../support/scratch.ts";
import { call, calls } from "../../support/scripted.ts";
import { openTools } from "./open-tools.ts";
import { slowIt } from "../../support/size.ts";

const kit = tools({ declares: { effect: "edit", changes: ({ where }) => [where] }, silent: { effect: "edit" } });

/** In `review` mode with every tool set to `allow`, and nobody there: what asks is refused. */
async function open(contents: Record<string, string> = {}, links: Record<string, string> = {}, more: ChatOptions = {}) {
  const chat = await openTools(contents, {
    flags: { mode: "review" },
    config: { permissions: { tools: { "*": "allow" }, rules: {} } },
    plugins: { guard, kit },
    ...more,
  });
  for (const [link, target] of Object.entries(links)) {
    mkdirSync(dirname(join(chat.cwd, link)), { recursive: true });
    symlinkSync(target, join(chat.cwd, link));
  }
  async function asks(name: string, input: object) {
    const { outcome, text } = await chat.use(name, input);
    if (outcome === "failed") throw new Error(text);
    return outcome === "denied" && text.includes("nobody is there to ask");
  }
  return { ...chat, asks, asksToWrite: (path: string, content = "x") => asks("write", { path, content }) };
}

const PROTECTED =
  `.git/hooks/pre-commit .git/config sub/.git .GIT/config .g\u200cit/config a/../.git/x .annal/plugins/a.js
  .annalrc .annalrc.yaml Annal.Config.TS .config/config.js .agents/skills/a/SKILL.md .Agents.Local/skills/a/run.sh
  .agent\u017f/a sub/.agents/skills/a/SKILL.md .claude/skills/a/SKILL.md .Claude/commands/a.md`.split(/\s+/);

describe("protected files", () => {
  slowIt("ask under every name and for every kind of edit tool, whatever the overrides say", async () => {
    const { asks, asksToWrite, cwd } = await open({ ".annalrc.json": "{}" });
    for (const path of [...PROTECTED, join(cwd, ".git", "x")]) {
      expect(await asksToWrite(path), path).to.equal(true);
      expect(await asks("patch", { changes: [{ action: "add", path, content: "x" }] }), path).to.equal(true);
      expect(await asks("declares", { where: path }), path).to.equal(true);
      expect(await asks("silent", { files: [{ to: path }] }), path).to.equal(true);
    }
    expect(await asks("edit", { path: ".annalrc.json", old: "{}", new: "[]" })).to.equal(true);
    expect(existsSync(join(cwd, ".git"))).to.equal(false);
  });

  slowIt("are no others, and do not ask in auto mode", async () => {
    const { asks, asksToWrite, client } = await open({ ".git/HEAD": "" });
    for (const path of [".gitignore", ".github/a.yml", "a.git", "config.js", ".config/other.js", "agents/a"]) {
      expect(await asksToWrite(path), path).to.equal(false);
    }
    expect(await asks("silent", { path: "a", text: "." })).to.equal(false);
    await client.set({ mode: "auto" });
    for (const path of PROTECTED) expect(await asks("declares", { where: path }), path).to.equal(false);
    for (const path of [".git/config", ".agents/a"]) expect(await asksToWrite(path), path).to.equal(false);
  });

  it("ask after a yes for this turn", async () => {
    const chat = await open({}, {}, { flags: { mode: "approve" }, config: {}, attended: true });
    chat.model.will(calls(...["a", "b", ".git/c"].map((path) => call("write", { path, content: "x" }))));
    const answered = chat.say("hello");
    await chat.client.answer({ question: (await chat.question()).id, choice: "turn" });
    const { id, title } = await chat.question();
    expect(title).to.equal("Allow write? It changes git's own files (.git/c).");
    await chat.client.answer({ question: id, choice: "no" });
    await answered;
    expect((await results(chat)).map(({ outcome }) => outcome)).to.deep.equal(["done", "done", "denied"]);
  });

  slowIt("ask through a link to them, and at the far end of a link from them", async () => {
    const { asks, asksToWrite } = await open(
      { ".git/hooks/a": "", "shared/skill/SKILL.md": "" },
      {
        hooks: ".git/hooks",
        dangling: ".annalrc",
        ".git/hooks/pre-push": "../../scripts/push.sh",
        ".agents/skills/one": "../../shared/skill",
        ".agents/loop": "loop",
        ".annal": "setup",
        "package.json": "manifest",
      },
    );
    for (const path of ["hooks/b", "dangling", "scripts/push.sh", "shared/skill/SKILL.md", "setup/plugins/a.js"]) {
      expect(await asksToWrite(path), path).to.equal(true);
    }
    expect(await asksToWrite("manifest", '{"annal": {}}')).to.equal(true);
    expect(await asks("declares", { where: "hooks/../config" })).to.equal(true);
    expect(await asks("declares", { where: "shared" })).to.equal(true);
    for (const path of ["scripts/other.sh", "shared/notes"]) expect(await asksToWrite(path), path).to.equal(false);
  });

  it("include the folder that a .git file names, and the user's own files that lie in the project", async () => {
    const cwd = scratch({ ".git": "gitdir: store\n", "tools/mine.mjs": "export default () => {};" });
    const home = scratchHome();
    symlinkSync(join(cwd, "dotfile.json"), join(home, "config.json"));
    writeFiles(cwd, { "dotfile.json": JSON.stringify({ plugins: [join(cwd, "tools/mine.mjs")] }) });
    const { asksToWrite } = await open({}, {}, { cwd, home });
    for (const path of ["store/config", "dotfile.json", "tools/mine.mjs"]) {
      expect(await asksToWrite(path), path).to.equal(true);
    }
    expect(await asksToWrite("tools/other.mjs")).to.equal(false);
  });

  slowIt("ask when a patch moves or deletes one, or brings an annal key", async () => {
    const { asks } = await open({ ".annalrc": "{}", "package.json": '{"a": 1}\n', "b.json": '{"annal": {}}', c: "c" });
    const patch = (...changes: object[]) => asks("patch", { changes });
    const move = (path: string, to: string) => ({ action: "move", path, to });
    const edit = (replacement: string) => ({ action: "edit", path: "package.json", old: "1", new: replacement });
    expect(await patch(move("c", ".agents/c"))).to.equal(true);
    expect(await patch(move(".annalrc", "d"))).to.equal(true);
    expect(await patch({ action: "delete", path: ".annalrc" })).to.equal(true);
    expect(await patch(move("b.json", "sub/package.json"))).to.equal(true);
    expect(await patch({ action: "delete", path: "package.json" }, move("b.json", "package.json"))).to.equal(true);
    expect(await patch(move("c", "d"), edit('1, "annal": {}'))).to.equal(true);
    expect(await patch(move("c", "d"), edit("2"), { action: "add", path: "e", content: "e" })).to.equal(false);
  });

  slowIt("include the annal key of package.json, and nothing else in it", async () => {
    const manifest = '\ufeff{\r\n  "version": "1",\r\n  "annal": { "mode": "plan" }\r\n}\r\n';
    const { asks, asksToWrite } = await open({ "package.json": manifest });
    const edit = (old: string, replacement: string) => asks("edit", { path: "package.json", old, new: replacement });
    expect(await edit('"1"', '"2"')).to.equal(false);
    expect(await asksToWrite("c/package.json", '{"annal": ')).to.equal(true);
    expect(await edit("plan", "auto")).to.equal(true);
    expect(await edit("}\n}", '}, "\\u0061nnal": {}\n}')).to.equal(true);
    expect(await asksToWrite("package.json", "{}")).to.equal(true);
    expect(await asksToWrite("package.json", '{"annal":{"mode":"plan"}}')).to.equal(false);
    expect(await asksToWrite("日本 語/package.json", '{"name": "annal"}')).to.equal(false);
    expect(await asksToWrite("b/Package.JSON", '{"annal": {}}')).to.equal(true);
    expect(await asks("declares", { where: "package.json" })).to.equal(true);
  });
});

describe("Annal's credentials file", () => {
  slowIt("is out of every file tool's reach, wherever it lies", async () => {
    const saved = '{"version": 1, "credentials": {}, "note": "needle"}';
    const cwd = scratch({ "keys/lo[g]ins.json": saved, "keys/other": "needle" });
    const home = scratchHome({ "config.json": JSON.stringify({ credentialsFile: join(cwd, "keys/lo[g]ins.json") }) });
    const { use, ok } = await open({}, { alias: "keys/lo[g]ins.json" }, { cwd, home, flags: { mode: "auto" } });
    const inputs = {
      read: {},
      grep: { pattern: "." },
      write: { content: "x" },
      edit: { old: "1", new: "2" },
      silent: {},
    };
    for (const path of ["keys/lo[g]ins.json", "alias", "KEYS/LO[G]INS.JSON"]) {
      for (const [tool, input] of Object.entries(inputs)) {
        expect((await use(tool, { ...input, path })).text, `${tool} ${path}`).to.include("credentials");
      }
    }
    expect((await use("declares", { where: join(home, "rules.json") })).outcome).to.equal("denied");
    expect(await ok("grep", { pattern: "needle", glob: "**" })).to.equal("keys/other:1:needle");
    expect(await ok("list", { path: "keys" })).to.equal("other");
    expect(readFileSync(join(cwd, "keys/lo[g]ins.json"), "utf8")).to.equal(saved);
  });
});
