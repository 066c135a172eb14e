// How far a rule, an override and the default mode reach, through the built program.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call, calls } from "../support/anthropic-server.ts";
import { treeOf } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";

type Served = Awaited<ReturnType<typeof served>>;

const shell = (command: string) => call("shell", { command });
const write = (path: string) => call("write", { path, content: "new\n" });
const edit = (path: string) => call("edit", { path, old: "old", new: "new" });
const patch = (change: object) => call("patch", { changes: [change] });

/** Whether each call ran, in a turn with nobody to ask. */
async function ran({ server, annal }: Served, made: ReturnType<typeof call>[], ...flags: string[]) {
  server.will(calls(...made), "Done.");
  await annal.run("run", "go", ...flags);
  expect(server.last.results).to.have.length(made.length);
  return server.last.results.map((text) => !text.includes("refused and did not run"));
}

async function allowAlways({ server, annal }: Served, command: string) {
  server.will(shell(command), "Done.");
  await annal.pipe("go\n/approve always\n");
}

describe("a rule from the prompt", () => {
  it("for `git switch x` does not let `git switch -f x` lose uncommitted work", async () => {
    const setup = await served({ a: "old\n" });
    const { cwd, env } = setup.annal;
    const git = (line: string) =>
      execFileSync("git", `-c user.name=a -c user.email=a@example.com ${line}`.split(" "), { cwd, env }).toString();
    for (const line of ["init -q", "add a", "commit -qm one", "branch x", "branch y"]) git(line);
    await allowAlways(setup, "git switch x");
    writeFiles(cwd, { a: "mine\n" });
    const made = ["git switch -f x", "git switch --discard-changes x", "git switch y"].map(shell);
    made.push(call("shell_start", { command: "git switch -f x" }));
    expect(await ran(setup, made)).to.deep.equal([false, false, true, false]);
    expect(git("branch --show-current")).to.equal("y\n");
    expect(readFileSync(join(cwd, "a"), "utf8")).to.equal("mine\n");
  });

  for (const source of ["an answer", "the first release's file"]) {
    it(`for \`cat a\`, from ${source}, reads nothing outside the project until the owner writes that rule`, async () => {
      const setup = await served({ a: "", b: "" });
      const { annal, server } = setup;
      writeFiles(annal.env.HOME!, { ".ssh/notes": "PRIVATE" });
      symlinkSync(join(annal.env.HOME!, ".ssh"), join(annal.cwd, "link"));
      if (source === "an answer") await allowAlways(setup, "cat a");
      else writeFiles(annal.home, { "rules.json": JSON.stringify({ [annal.cwd]: { shell: ["cat"] } }) });
      const made = ["cat b", "cat ~/.ssh/notes", "cat $HOME/.ssh/notes", "cat link/notes", "cat l*/n*"].map(shell);
      expect(await ran(setup, made)).to.deep.equal([true, false, false, false, false]);
      expect(JSON.stringify(server.requests)).not.to.include("PRIVATE");
      await annal.ok("config", "allow", "shell", "cat");
      expect(await ran(setup, made)).not.to.include(false);
    });
  }
});

describe("the home's dot files", () => {
  it("ask, also behind a link, and other files of the home do not", async () => {
    const setup = await served({ ".bashrc": "old\n", "dots/zshrc": "old\n", "dots/ssh": "old\n", ".ssh/known": "" });
    const { annal } = setup;
    annal.env.HOME = annal.cwd;
    symlinkSync("dots/zshrc", join(annal.cwd, ".zshrc"));
    symlinkSync("../dots/ssh", join(annal.cwd, ".ssh/config"));
    const before = treeOf(annal.cwd);
    const asked = [".bashrc", "~/.profile", ".config/autostart/a", "dots/zshrc", "dots/ssh"].map(write);
    asked.push(edit(".bashrc"), patch({ action: "move", path: ".bashrc", to: "b" }));
    expect(await ran(setup, asked)).not.to.include(true);
    expect(await ran(setup, [write("authorized_keys")], "--cwd", join(annal.cwd, ".ssh"))).to.deep.equal([false]);
    expect(treeOf(annal.cwd)).to.deep.equal(before);
    expect(await ran(setup, ["notes.txt", "app/.gitignore", "dots/readme"].map(write))).not.to.include(false);
  });

  it("do not include a project that lives in a dot folder", async () => {
    const setup = await served();
    for (const [project, made] of [
      [".local/src/app", ""],
      [".dotfiles", ".git"],
    ] as const) {
      const folder = join(setup.annal.env.HOME!, project);
      mkdirSync(join(folder, made), { recursive: true });
      await ran(setup, [write("a.txt"), write(".gitignore")], "--cwd", folder);
      expect(treeOf(folder)).to.include({ "a.txt": "new\n", ".gitignore": "new\n" });
    }
  });
});

describe("a file that a trusted plugin imports", () => {
  it("is protected, as the plugin is", async () => {
    const setup = await served({
      ".annal/plugins/p.mjs": 'import "../../lib/h.mjs"; export default () => {};',
      "lib/h.mjs": 'import "./deep.mjs"; // old',
      "lib/deep.mjs": "// old",
      "lib/other.mjs": "// old",
    });
    await setup.annal.ok("trust", "--yes");
    const made = ["h", "deep", "other"].map((name) => edit(`lib/${name}.mjs`));
    expect(await ran(setup, made)).to.deep.equal([false, false, true]);
  });
});

describe("an override of a file tool", () => {
  const FILES = Object.fromEntries(["a", "b", "c", "d", "e"].map((name) => [name, "old\n"]));
  const CHANGES = {
    create: write("new"),
    add: patch({ action: "add", path: "added", content: "new\n" }),
    replace: write("a"),
    edit: edit("b"),
    patchEdit: patch({ action: "edit", path: "c", old: "old", new: "new" }),
    move: patch({ action: "move", path: "d", to: "moved" }),
    delete: patch({ action: "delete", path: "e" }),
  };
  const EXPECTED = { write: { b: "new\n", c: "new\n" }, edit: { new: "new\n", added: "new\n" } };

  for (const [tool, changed] of Object.entries(EXPECTED)) {
    for (const override of ["deny", "ask"]) {
      it(`\`${override} ${tool}\` holds for the same change by any tool, and for no other`, async () => {
        const setup = await served(FILES);
        writeFiles(setup.annal.home, {
          "config.json": JSON.stringify({ permissions: { tools: { [tool]: override, patch: "allow" } } }),
        });
        await ran(setup, Object.values(CHANGES), "--mode", "auto");
        expect(treeOf(setup.annal.cwd)).to.deep.equal({ ...FILES, ...changed });
      });
    }
  }

  it("holds in a child, and `deny read` holds for grep", async () => {
    const { server, annal } = await served({ a: "PRIVATE\n" });
    await annal.ok("config", "deny", "write");
    await annal.ok("config", "deny", "read");
    server.will(
      call("delegate", { tasks: ["work"] }),
      calls(CHANGES.add, call("grep", { pattern: "." }), call("list")),
    );
    await annal.ok("run", "go", "--mode", "auto");
    const [added, found, listed] = server.agentRequests[2]!.results;
    expect(added).to.include("denies write, and this call does the same");
    expect(found).to.include("denies read");
    expect(listed).to.equal("a");
    expect(existsSync(join(annal.cwd, "added"))).to.equal(false);
  });

  for (const override of ["deny", "ask"]) {
    it(`\`${override} read\` keeps a failed edit from quoting the file`, async () => {
      const { server, annal } = await served({ a: "the launch code is PRIVATE\n" });
      await annal.ok("config", override, "read");
      const change = { path: "a", old: "the launch code is ?", new: "x" };
      server.will(calls(call("edit", change), call("patch", { changes: [{ action: "edit", ...change }] })));
      await annal.ok("run", "go");
      expect(server.last.results).to.have.length(2);
      for (const result of server.last.results) expect(result).to.include("not found in a").and.not.include("PRIVATE");
    });
  }

  it("yields to a tool's own override when it is a pattern that matches both", async () => {
    const setup = await served();
    const tools = { "*": "deny", patch: "allow" };
    writeFiles(setup.annal.home, { "config.json": JSON.stringify({ permissions: { tools } }) });
    expect(await ran(setup, [CHANGES.add])).to.deep.equal([true]);
  });
});
