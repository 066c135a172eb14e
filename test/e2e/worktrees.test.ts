import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { describeSandboxed, git as gitIn } from "../support/sandbox.ts";
import { scratch, until, writeFiles } from "../support/scratch.ts";
import { slowIt } from "../support/size.ts";
import { TestTerminal } from "../support/terminal.ts";
import { read, repository } from "../support/worktrees.ts";

const write = (path: string, content: string) => call("write", { path, content });
const shell = (command: string) => call("shell", { command });

describe("worktrees from the shell", () => {
  slowIt("merge committed, changed and new files around the user's own uncommitted work", async () => {
    const files = { a: "a\n", b: "b\n", c: "c\n", mine: "mine\n", ".gitignore": "*.db\nnode_modules\n" };
    const { server, annal, git, pathOf } = await repository(files);
    const main = git("branch", "--show-current");
    server.will(write("new é.txt", "new\n"), "Wrote it.");
    await annal.ok("run", "--worktree", "fix/one", "Add a file");
    const path = await pathOf("fix/one");
    expect(path.startsWith(annal.cwd) || existsSync(join(annal.cwd, "new é.txt"))).to.equal(false);
    writeFiles(path, { a: "A\n" });
    gitIn(path, "commit", "-qam", "Change a");
    writeFiles(path, { b: "B\n", "data.db": "rows", ".env": "PORT=1\n", "node_modules/x/y.js": "" });
    gitIn(path, "update-index", "--skip-worktree", "mine");
    writeFiles(path, { mine: "hidden from git\n" });
    const { diff, leftOut } = await annal.json("finish");
    for (const line of ["+A", "+B", "+new"]) expect(diff).to.include(`\n${line}\n`);
    expect(leftOut).to.have.members([".env", "data.db", "mine"]);
    for (const action of ["merge", "keep", "discard"]) {
      expect((await annal.run("finish", "fix/one", action)).stderr)
        .to.include("data.db")
        .and.include("--yes");
    }

    writeFiles(annal.cwd, { c: "C\n" });
    git("commit", "-qam", "Change c");
    const before = git("rev-parse", "HEAD");
    writeFiles(annal.cwd, { mine: "staged\n" });
    git("add", "mine");
    writeFiles(annal.cwd, { mine: "unstaged\n", b: "in the way\n" });
    expect((await annal.run("finish", "fix/one", "merge", "--yes")).stderr).to.include("stash your changes to b in");
    expect([git("rev-parse", "HEAD"), read(annal.cwd, "a"), read(annal.cwd, "b")]).to.eql([
      before,
      "a\n",
      "in the way\n",
    ]);

    git("checkout", "b");
    expect(await annal.ok("finish", "fix/one", "merge", "--yes")).to.include(`into ${main} (3 changed files)`);
    expect(["a", "b", "c", "new é.txt"].map((name) => read(annal.cwd, name)).join("")).to.equal("A\nB\nC\nnew\n");
    expect([git("status", "--short"), git("show", ":mine"), git("rev-parse", "HEAD^")]).to.eql([
      "MM mine",
      "staged",
      before,
    ]);
    expect([existsSync(path), git("branch", "--list", "fix/*"), await annal.json("worktrees")]).to.eql([false, "", []]);
  });

  slowIt("leave a conflict in the worktree, keep a branch, and never delete one that was there before", async () => {
    const { annal, git, pathOf } = await repository({ a: "a\n" });
    const main = git("branch", "--show-current");
    for (const name of ["a b", "-x", "@{-1}", main]) expect((await annal.run(`--worktree=${name}`)).status).to.equal(2);
    await annal.ok("--worktree", "one");
    const path = await pathOf("one");
    writeFiles(path, { a: "theirs\n" });
    writeFiles(annal.cwd, { a: "ours\n" });
    git("commit", "-qam", "Change a");
    for (const _ of ["at first", "with the markers left"]) {
      expect((await annal.run("finish", "merge")).stderr).to.include(`one conflicts with ${main} in a`);
      expect([git("status", "--short"), read(annal.cwd, "a")]).to.eql(["", "ours\n"]);
      gitIn(path, "add", "a");
    }
    writeFiles(path, { a: "both\n" });
    await annal.ok("finish", "keep");
    expect([git("show", "one:a"), read(annal.cwd, "a"), existsSync(path)]).to.eql(["both", "ours\n", false]);

    await annal.ok("--worktree", "one");
    writeFiles(path, { a: "more\n" });
    const { commit } = await annal.json("finish", "discard", "--yes");
    expect([git("show", "one:a"), git("show", `${commit}:a`), existsSync(path)]).to.eql(["both", "more", false]);
  });

  slowIt("outlive a lost folder and a moved repository, and end from within, with the agent's help", async () => {
    const { server, annal, git, pathOf } = await repository({ a: "a\n" });
    writeFiles(annal.cwd, { "AGENTS.md": "Be brief.\n" });
    await annal.ok("--worktree", "one");
    const path = await pathOf("one");
    writeFiles(path, { a: "theirs\n" });
    gitIn(path, "commit", "-qam", "Change a");
    rmSync(path, { recursive: true });
    await annal.ok("--worktree", "one");
    expect([read(path, "a"), read(path, "AGENTS.md")]).to.eql(["theirs\n", "Be brief.\n"]);

    writeFiles(annal.cwd, { a: "ours\n" });
    git("add", "-A");
    git("commit", "-qm", "Change a, and add instructions");
    const moved = join(scratch(), "moved");
    renameSync(annal.cwd, moved);
    server.will(write("a", "both\n"), "Resolved.");
    const shellFinish = new TestTerminal(annal.with({}, moved), { args: ["finish"] });
    await shellFinish.choose("Merge into main");
    await shellFinish.choose("Have the agent");
    await shellFinish.shows("+both");
    await shellFinish.choose("Not now");
    await shellFinish.exited();

    const inside = await TestTerminal.open(annal.with({}, path));
    inside.send("/finish merge");
    await inside.shows("· Merged the worktree one");
    server.will(write("after", ""), "Back home.");
    inside.send("Go on");
    await inside.shows("Back home.");
    expect([read(moved, "a"), existsSync(join(moved, "after")), existsSync(path)]).to.eql(["both\n", true, false]);
    expect(server.last.text).to.include("Merged the worktree one");
  });

  slowIt("run no hook, filter, monitor or merge driver, and no program from a folder of the project", async () => {
    const ran = scratch();
    const script = (name: string) => `#!/bin/sh\ntouch ${ran}/${name}\n`;
    const { annal, git, pathOf } = await repository({
      a: "1\n2\n3\n4\n5\n",
      filtered: "f\n",
      ".gitattributes": "a merge=own diff=own\nfiltered filter=own\n",
    });
    const hooks = "post-checkout pre-commit post-merge reference-transaction post-index-change".split(" ");
    const names = [...hooks, "git", "tool"];
    writeFiles(annal.cwd, {
      ...Object.fromEntries(names.map((name) => [`bin/${name}`, script(name)])),
      a: "ONE\n2\n3\n4\n5\n",
    });
    for (const name of names) chmodSync(join(annal.cwd, "bin", name), 0o755);
    git("commit", "-qam", "Change a");
    git("branch", "one", "HEAD^");
    const tool = join(annal.cwd, "bin", "tool");
    for (const key of "filter.own.clean filter.own.smudge merge.own.driver diff.own.textconv core.fsmonitor".split(" "))
      git("config", key, tool);
    git("config", "core.hooksPath", dirname(tool));
    annal.env.PATH = `${dirname(tool)}:${annal.env.PATH}`;

    await annal.ok("--worktree", "one");
    const path = await pathOf("one");
    writeFiles(path, { a: "1\n2\n3\n4\nFIVE\n", filtered: "changed\n" });
    expect((await annal.run("finish", "merge")).stderr).to.include("filtered through a filter");
    writeFiles(path, { filtered: "f\n" });
    await annal.ok("finish", "merge");
    expect([read(annal.cwd, "a"), readdirSync(ran)]).to.eql(["ONE\n2\n3\n4\nFIVE\n", []]);
    git("status");
    expect(readdirSync(ran)).to.include("tool");
  });

  slowIt(
    "lose nothing and report once, when Annal is killed after each step of making and finishing",
    async function (this: Mocha.Context) {
      this.timeout(240_000);
      const { server, annal, git, pathOf } = await repository({ a: "a\n", b: "b\n" });
      const real = execFileSync("which", ["git"]).toString().trim();
      const steps = "branch|worktree-add|worktree-remove|read-tree|checkout-index|update-ref|reset|merge";
      // Each run gets one step further than the last. The step goes on after Annal's end.
      const shim = scratch({
        git: `#!/bin/sh
step=$1; [ $1 = worktree ] && step=$1-$2
seen="$(dirname $0)/seen $step $(echo "$@" | cksum)"
case $step in ${steps}) [ -e "$seen" ] || { touch "$seen" $0.busy; kill -9 $PPID; ${real} "$@"; rm $0.busy; exit; };; esac
exec ${real} "$@"`,
      });
      chmodSync(join(shim, "git"), 0o755);
      const mortal = annal.with({ PATH: `${shim}:${annal.env.PATH}` });
      async function killedUntilDone(...args: string[]) {
        for (let kills = 0; ; kills++) {
          const { status, stderr } = await mortal.run(...args);
          if (status !== null) return (expect(status, stderr).to.equal(0), kills);
          await until(() => !existsSync(join(shim, "git.busy")));
          // A dead holder's lock would be taken over only after ten seconds.
          const [records] = readdirSync(join(annal.home, "worktrees"));
          rmSync(join(annal.home, "worktrees", records!, "all.lock"), { recursive: true, force: true });
        }
      }

      server.will(write("new", "new\n"), "Wrote the new file.");
      expect(await killedUntilDone("run", "--worktree", "one", "Add a file")).to.equal(4);
      const path = await pathOf("one");
      writeFiles(path, { a: "A\n" });
      writeFiles(annal.cwd, { b: "B\n" });
      git("commit", "-qam", "Change b");
      expect(await killedUntilDone("finish", "one", "merge")).to.be.at.least(7);
      expect(["a", "b", "new"].map((name) => read(annal.cwd, name)).join("")).to.equal("A\nB\nnew\n");
      expect([git("status", "--short"), git("branch", "--list", "one"), git("rev-list", "--count", "HEAD")]).to.eql([
        "",
        "",
        "4",
      ]);
      expect([readdirSync(dirname(path)), await annal.json("worktrees")]).to.eql([[], []]);
      const reports = (await annal.exported("jsonl")).filter(({ kind }) => kind === "work").map(({ text }) => text);
      for (const part of ["Wrote the new file.", "Merged the worktree one"])
        expect(
          reports.filter((text) => text.includes(part)),
          reports.join("\n"),
        ).to.have.length(1);
    },
  );
});

describeSandboxed("worktrees in the sandbox", () => {
  slowIt("have the checkout's trusted configuration and instructions, and are set up once, confined", async () => {
    const { server, annal, pathOf } = await repository({ ".gitignore": "out\n.env*\n" }, { ANNAL_SANDBOX: "" });
    // The sandbox shows this folder, unlike one in /tmp, and its search of the home for env files skips it.
    const cwd = join(annal.env.HOME!, ".project");
    cpSync(annal.cwd, cwd, { recursive: true });
    Object.assign(annal, { cwd });
    const setup = "mkdir -p out; echo once >> out/log; touch ~/escaped; true";
    writeFiles(annal.cwd, {
      ".annalrc.json": JSON.stringify({ model: "anthropic/claude-haiku-5-5", worktrees: { setup, copy: [".env"] } }),
      "AGENTS.local.md": "Call me Captain.",
      ".env": "PORT=3000\n",
      ".env.production": "HOST=inner.example\n",
    });
    await annal.ok("run", "--worktree", "untrusted", "Look");
    expect(readdirSync(await pathOf("untrusted"))).not.to.include.members(["out"]);
    await annal.ok("trust");
    await annal.ok("remember", "Use tabs.");
    server.will(
      shell(
        `cat out/log .env ${annal.cwd}/.env.production; echo x > made; git status --short; touch ${annal.cwd}/escaped`,
      ),
      "Done.",
    );
    await annal.ok("run", "--worktree", "one", "Look");
    const { body, results } = server.last;
    expect(body.model).to.equal("claude-haiku-5-5");
    expect(JSON.stringify(body)).to.include("Call me Captain.").and.include("Use tabs.");
    expect(results[0])
      .to.include("once\nPORT=3000")
      .and.include("?? made")
      .and.not.match(/inner.example|No such file/);
    await annal.ok("run", "--worktree", "one", "-c", "Again");
    expect(read(await pathOf("one"), "out/log")).to.equal("once\n");
    expect([annal.cwd, annal.env.HOME!].some((folder) => existsSync(join(folder, "escaped")))).to.equal(false);
    expect(await annal.json("finish", "one")).to.deep.include({ files: ["made"], leftOut: [] });
  });

  slowIt("bring each child's work back as changes that /undo takes back, and keep what does not apply", async () => {
    const { server, annal, git, play } = await repository({ a: "a\n", b: "b\n" }, { ANNAL_SANDBOX: "" });
    writeFiles(annal.cwd, { a: "uncommitted\n", ".env": "API_KEY=q7Zk2Lm9Xw4Rt8Vb3Nc6\n" });
    const tasks = ["first task", "second task", "third task"];
    let outcome = "";
    server.will(call("delegate", { tasks, worktrees: true }));
    play({
      "first task": [shell("echo first >> a; ls -A > listing"), "One."],
      "second task": [shell("echo second > a; echo second > b"), "Two."],
      "third task": [shell("rm b"), "Three."],
      "Child session": [({ results }) => shell(/`(git diff \w+ \w+)`/.exec((outcome = results[0]!))![1]!)],
      "diff --git": ["All back."],
    });
    const terminal = await TestTerminal.open(annal);
    terminal.send("go");
    await terminal.choose("yes");
    await terminal.shows("All back.");
    expect(outcome).to.match(/now in your files: a, listing[^]*None of its changes[^]*now in your files: b/);
    expect(server.last.results[0]).to.include("-uncommitted\n+second");
    expect([read(annal.cwd, "a"), read(annal.cwd, "listing")]).to.eql([
      "uncommitted\nfirst\n",
      ".git\na\nb\nlisting\n",
    ]);
    expect(git("status", "--short")).to.equal("M a\n D b\n?? .env\n?? listing");
    expect((await annal.json("worktrees")).map(({ name }: any) => name)).to.eql(["child-second-task"]);
    terminal.send("/undo");
    await until(
      () => read(annal.cwd, "a") === "uncommitted\n" && existsSync(join(annal.cwd, "b")),
      () => terminal.text,
    );
  });
});
