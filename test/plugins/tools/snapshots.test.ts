import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { expect } from "chai";
import fc from "fast-check";
import type { PluginApi } from "../../../core/api/sdk.ts";
import { Home } from "../../../core/index.ts";
import delegate from "../../../plugins/tools/delegate.ts";
import { MAX_KEPT_BYTES } from "../../../plugins/tools/files/content.ts";
import { LATE, surenessOf } from "../../../plugins/tools/files/snapshots/attribution.ts";
import { IDLE } from "../../../plugins/tools/files/snapshots/copies.ts";
import { WATCHED } from "../../../plugins/tools/files/snapshots/folder-watch.ts";
import { differences, LIMITS } from "../../../plugins/tools/files/snapshots/nodes.ts";
import { RuleFiles } from "../../../plugins/tools/files/snapshots/ignore-rules.ts";
import { StatusThreads, THREADED } from "../../../plugins/tools/files/snapshots/status-threads.ts";
import { Walk } from "../../../plugins/tools/files/snapshots/walk.ts";
import { bodies, rejection } from "../../support/drive.ts";
import { noise } from "../../support/made-up-keys.ts";
import { exactTreeOf, treeOf } from "../../support/project.ts";
import { describeSandboxed, openSandboxed, setVariables } from "../../support/sandbox.ts";
import { afterTest, filesBelow, scratch, until, writeFiles } from "../../support/scratch.ts";
import { call, textOf } from "../../support/scripted.ts";
import { openUndo as open } from "./open-tools.ts";
import { slowIt } from "../../support/size.ts";

const sh = (command: string) => call("shell", { command });
const edit = (old: string, replacement: string, path = "a") => call("edit", { path, old, new: replacement });
const GIT = "git -c user.name=a -c user.email=a@example.com";
const bash = (cwd: string, script: string) =>
  execFileSync("bash", ["-ec", script], { cwd, env: { PATH: process.env.PATH, HOME: cwd }, stdio: "pipe" }).toString();

function override<Value extends object>(target: Value, values: Partial<Value>) {
  const real = { ...target };
  afterTest(() => Object.assign(target, real));
  Object.assign(target, values);
}

/** A command that waits until `release` is called. */
function gate() {
  const folder = scratch();
  return {
    wait: `touch ${folder}/waiting; until [ -e ${folder}/go ]; do sleep 0.02; done`,
    reached: () => until(() => fs.existsSync(join(folder, "waiting"))),
    release: () => writeFiles(folder, { go: "" }),
  };
}

type Chat = Awaited<ReturnType<typeof open>>;

/** Runs a command, and says yes if a busy machine made the shell's changes look slow enough to be asked about. */
async function undo(chat: Chat, name = "undo", words = "") {
  const stop = chat.client.subscribe((notification) => {
    const { id, choices = [] } = (notification.type === "questions" && notification.questions[0]) || {};
    const choice = choices.find((each) => /^Undo (it|these too)/.test(each));
    if (choice) void chat.client.answer({ question: id!, choice });
  });
  return chat.run(name, words).finally(stop);
}

const SETUP = String.raw`
  mkdir -p src/deep empty locked; printf 'a\r\nb\r\n' > crlf; printf '\0\1\377' > binary; echo run > script; echo x > src/deep/x
  echo y > src/y; echo s > locked/s; ln -s src link; ln -s nowhere dangling; chmod 750 src/deep; chmod 755 script
  echo '* text=auto' > .gitattributes; printf '*.db\n.env\n' > .gitignore; echo rows > local.db; echo PORT=1 > .env`;

const COMMANDS = {
  "line endings and binary data": String.raw`tr -d '\r' < crlf > t; mv t crlf; printf '\0\2' >> binary`,
  "deleting everything": "find . -mindepth 1 -delete",
  "renames of files and folders": "mv src lib; mv crlf lib/crlf; mv script t; mv binary script; mv t binary",
  modes: "chmod 644 script; chmod 400 crlf; chmod 700 src; echo n > locked/n; chmod 444 locked/n; chmod 555 locked",
  links: "ln -sfn empty link; rm dangling; ln -s /nowhere new; rm script; ln -s crlf script",
  "a link, a file and a folder in each other's place":
    "rm link; mkdir link; echo z > link/y; rm -r src; ln -s link src; rm crlf; mkdir -p crlf/d; rmdir empty; echo f > empty",
  "empty folders": "rmdir empty; mkdir -p made/inner",
  "odd names": String.raw`for n in $'new\nline' '-rf' ' a "b" ' 'é*?' '...' $'caf\xe9'; do mkdir -- "$n"; echo 1 > "./$n/$n"; done`,
  "an ignored database and .env": "rm local.db; echo PORT=2 > .env",
  "a failure halfway": "echo more >> script; false",
  "a new repository": `git init -q inner; cd inner; echo 1 > f; git add f; ${GIT} commit -qm one`,
};

describe("/undo of commands", () => {
  for (const [name, command] of Object.entries(COMMANDS)) {
    it(`takes back ${name} exactly, and /redo does it again`, async () => {
      const chat = await open({}, { attended: true });
      bash(chat.cwd, SETUP);
      afterTest(() => bash(chat.cwd, "chmod -R u+w ."));
      const before = exactTreeOf(chat.cwd);
      await chat.turn(sh(command));
      const after = exactTreeOf(chat.cwd);
      expect(after).not.to.deep.equal(before);
      for (const [step, expected] of [
        ["undo", before],
        ["redo", after],
        ["undo", before],
      ] as const) {
        await undo(chat, step);
        expect(exactTreeOf(chat.cwd), step).to.deep.equal(expected);
      }
    });
  }

  slowIt(
    "leaves git's own files alone, brings a nested repository back whole, and never removes one with new commits",
    async () => {
      const chat = await open({ a: "1\n", "inner/f": "1\n" }, { attended: true });
      bash(
        chat.cwd,
        `git init -q; git add a; ${GIT} commit -qm one; cd inner; git init -q; git add f; ${GIT} commit -qm one`,
      );
      const before = exactTreeOf(chat.cwd);
      await chat.turn(sh("echo 2 > a; rm -rf inner"));
      await undo(chat);
      expect(exactTreeOf(chat.cwd)).to.deep.equal(before);

      await chat.turn(sh(`cd inner; echo 2 > f; ${GIT} commit -qam two`));
      await undo(chat);
      expect(bash(chat.cwd, "cd inner; cat f; git log --format=%s")).to.equal("1\ntwo\none\n");

      await chat.turn(sh("git init -q made"));
      bash(chat.cwd, `cd made; ${GIT} commit -q --allow-empty -m mine`);
      const undone = undo(chat);
      await until(async () => (await chat.client.status()).questions[0]?.title.includes("made/.git."));
      await chat.answer("Leave");
      await undone;
      expect(bash(chat.cwd, "cd made; git log --format=%s")).to.equal("mine\n");
    },
  );

  slowIt("spares what the user changed before, between and after, also with `!`", async () => {
    const chat = await open({ a: "1\n2\n3\n4\n5\n", b: "b\n" }, { attended: true });
    const append = (line: string) => fs.appendFileSync(join(chat.cwd, "a"), `${line}\n`);
    await chat.turn(sh("true"));
    append("before");
    await chat.turn(sh("sed -i.bak s/1/one/ a; rm a.bak"), () => (append("between"), edit("2", "two")), sh("touch c"));
    append("after");
    await chat.client.result(
      await chat.client.submit({ text: "!", call: { name: "shell", input: { command: "echo mine > b" } } }),
    );
    expect(await chat.diff())
      .to.include("+one")
      .and.not.match(/^\+(before|between|after|mine)/m);
    await undo(chat);
    expect(chat.tree()).to.deep.equal({ a: "1\n2\n3\n4\n5\nbefore\nbetween\nafter\n", b: "mine\n" });
  });

  slowIt("asks about what changed in the middle of a long command, file by file if need be", async () => {
    const chat = await open({ a: "a\n", b: "b\n", c: "c\n" }, { attended: true });
    const { wait, reached, release } = gate();
    const turn = chat.turn(sh(`echo 1 > a; ${wait}`));
    await reached();
    writeFiles(chat.cwd, { b: "mine\n" });
    await sleep(1000);
    release();
    await turn;
    expect(await bodies(chat, "plugin:files:command")).to.deep.equal([{ call: 1, unsure: ["a", "b"] }]);
    expect(await chat.diff()).to.match(/may be yours:[^]*\+mine/);
    await chat.client.attend({ attended: false });
    expect((await rejection(chat.run("undo"))).message).to.include("a, b may be yours");
    await chat.client.attend({ attended: true });

    const undone = chat.run("undo");
    for (const choice of ["Ask about each", "Undo it", "Leave it"]) await chat.answer(choice);
    expect(await undone)
      .to.include("Restored a.")
      .and.include("Left alone b.");
    expect(chat.tree()).to.deep.equal({ a: "a\n", b: "mine\n", c: "c\n" });
  });

  it("asks about a file that a long command rewrote at its end, since the user may have saved it meanwhile", async () => {
    override(LATE, { ms: 100 });
    const chat = await open({ a: "a\n", b: "b\n", c: "c\n" }, { attended: true });
    const { wait, reached, release } = gate();
    const turn = chat.turn(sh(`${wait}; sed -i s/^/-/ a b c`));
    await reached();
    writeFiles(chat.cwd, { b: "mine\n" });
    await sleep(200);
    release();
    await turn;
    await chat.client.attend({ attended: false });
    expect((await rejection(chat.run("undo"))).message).to.include("a, b, c may be yours");
    expect(chat.tree().b).to.equal("-mine\n");
  });

  describe("a save during a short command", () => {
    const unsureIn = async (chat: Chat) => (await bodies(chat, "plugin:files:command")).flatMap(({ unsure }) => unsure);
    const FILES = { one: "1\n", two: "2\n", three: "3\n", format: "sed -i s/^/-/ one two three" };
    /** Runs `rest` once the user has done `save`. */
    async function during(chat: Chat, save: () => unknown, rest: string) {
      const pipe = join(scratch(), "pipe");
      execFileSync("mkfifo", [pipe]);
      const turn = chat.turn(sh(`cat ${pipe}; ${rest}`));
      const waiting = await fs.promises.open(pipe, "w");
      await save();
      await waiting.close();
      await turn;
    }

    it("is asked about if the command could not have written that file", async () => {
      const chat = await open(FILES);
      await during(chat, () => writeFiles(chat.cwd, { two: "mine\n" }), "sed -i.bak s/1/x/ one");
      expect(await unsureIn(chat)).to.eql(["two"]);
      expect((await rejection(chat.run("undo"))).message).to.include("two may be yours");
    });

    it("is asked about if an editor's own file shows it", async function () {
      if (process.platform !== "linux") this.skip();
      const chat = await open(FILES);
      const save = () => {
        writeFiles(chat.cwd, { ".one.swp": "", one: "mine\n", two___jb_tmp___: "mine\n" });
        fs.renameSync(join(chat.cwd, "two___jb_tmp___"), join(chat.cwd, "two"));
      };
      await during(chat, save, "sh format");
      expect(await unsureIn(chat)).to.have.members(["one", "two"]);
    });

    slowIt("is asked about if the command rewrote the file after a pause", async function () {
      if (process.platform !== "linux") this.skip();
      const chat = await open(FILES);
      const save = () => sleep(20).then(() => (writeFiles(chat.cwd, { two: "mine\n" }), sleep(600)));
      await during(chat, save, "sh format");
      expect(await unsureIn(chat)).to.eql(["two"]);
    });

    it("is suspected in a file that the user has just saved, unless the command names it", async () => {
      const chat = await open(FILES);
      await chat.turn(sh("sh format"), edit("1", "agent's", "one"));
      writeFiles(chat.cwd, { two: "mine\n" });
      await chat.turn(sh("sed -i s/mine/ours/ two"));
      expect(await unsureIn(chat)).to.eql([]);
      await during(chat, () => writeFiles(chat.cwd, { two: "mine again\n" }), "sh format");
      expect(await unsureIn(chat)).to.eql(["two"]);
    });
  });

  it("does not take a save just before or after a short command for the command's", () => {
    const found = { changes: [], uncovered: [], isAnythingLost: false };
    const isSure = surenessOf(found, { input: "", startedAt: 5100, endedAt: 5300, isContested: () => false });
    const savedAt = (at: number, isInNewFolder = false) => isSure({ path: "/a", at, inPlace: true, isInNewFolder });
    expect([savedAt(4900), savedAt(5200), savedAt(5500), savedAt(4900, true)]).to.eql([false, true, false, true]);
  });

  it("covers source in a folder that only looks like a build folder", async () => {
    const kept = { "app/pyvenv.cfg": "", "app/main.py": "1", "src/build/make.sh": "1" };
    const rebuilt = { "env/pyvenv.cfg": "", "env/bin/python": "", "build/.gitkeep": "", "build/out": "" };
    const chat = await open({ ".gitignore": "build\n", ...kept, ...rebuilt }, { attended: true });
    bash(chat.cwd, "git init -q; git add -f src build/.gitkeep; echo uncommitted > src/build/make.sh");
    await chat.turn(sh("rm -r app env src build"));
    await undo(chat);
    expect(bash(chat.cwd, "ls; cat app/main.py src/build/make.sh")).to.equal("app\nsrc\n1uncommitted\n");
  });

  slowIt("does not take another session's edit, made meanwhile, for the command's", async () => {
    const chat = await open({ a: "a\n", b: "b\n" });
    await new Home(chat.home).clearCurrent(chat.cwd);
    const neighbour = await open({}, { home: chat.home, cwd: chat.cwd });
    const { wait, reached, release } = gate();
    const turn = chat.turn(sh(`${wait}; echo 1 > a`));
    await reached();
    await neighbour.turn(edit("b", "theirs", "b"), sh("echo new > c"));
    release();
    await turn;
    expect(await chat.diff())
      .to.match(/\+1\n.*may be yours:[^]*\+new/)
      .and.not.include("theirs");
  });

  slowIt("covers a command in the background, a child's, another tool's, and one that is cancelled", async () => {
    const other = (annal: PluginApi) =>
      void annal.tool({
        name: "generate",
        description: "x",
        input: { type: "object" },
        run: (_input, { cwd }) => (writeFiles(cwd, { tool: "1" }), "ok"),
      });
    const chat = await open({ a: "a\n" }, { attended: true, plugins: { delegate, other } });
    const [job, stuck] = [gate(), gate()];
    const id = (await chat.ok("shell_start", { command: `${job.wait}; echo late > a` })).match(/Command (\w+)/)![1];
    await chat.turn(() => (job.release(), call("shell_poll", { id, wait: 20 })));
    expect((await chat.messages()).at(-2)!.result!.diff).to.include("-a\n+late");
    await chat.turn(call("delegate", { task: "help" }), sh("echo 1 > child"), "inner", call("generate", {}));
    chat.model.will(sh(`echo 1 > cancelled; ${stuck.wait}`));
    const cancelled = chat.say("go");
    await stuck.reached();
    await chat.client.cancel();
    await cancelled;

    await undo(chat);
    expect(chat.tree()).to.deep.equal({ a: "late\n", child: "1\n", tool: "1" });
    await undo(chat);
    expect(chat.tree()).to.deep.equal({ a: "late\n" });
    await undo(chat);
    expect(chat.tree()).to.deep.equal({ a: "a\n" });
  });

  slowIt("keeps the agent's and the user's edits apart from a server that runs all the while", async () => {
    const chat = await open({ a: "one\n", b: "b\n" }, { attended: true });
    await chat.turn(call("shell_start", { command: "sleep 60" }));
    writeFiles(chat.cwd, { b: "mine\n" });
    await chat.turn(edit("one", "1"));
    expect(await chat.run("undo")).to.include("Restored a.");
    expect(await chat.run("redo")).to.include("Restored a.");
    await chat.run("undo");
    const undone = chat.run("undo");
    await chat.answer("Leave it");
    await undone;
    expect(chat.tree()).to.deep.equal({ a: "one\n", b: "mine\n" });
    const [event] = await bodies(chat, "plugin:files:command");
    expect(event)
      .to.deep.include({ call: 1, unsure: ["b"] })
      .and.have.property("diff")
      .that.includes("+mine");
  });

  it("leaves ignored build folders alone, whatever a command does to the rules", async () => {
    const files = { ".gitignore": "/dist\n", "dist/old": "1", "build/tool": "1", "node_modules/m": "1" };
    const chat = await open(files, { attended: true });
    await chat.turn(sh("echo build > .gitignore; for d in dist build node_modules; do printf 2 > $d/new; done"));
    await undo(chat);
    expect(chat.tree()).to.deep.equal({ ...files, "dist/new": "2", "node_modules/new": "2" });
  });

  slowIt("keeps a turn of many files across a restart", async () => {
    const files = Object.fromEntries(Array.from({ length: 520 }, (_, at) => [`d/${at}`, `${at}`]));
    const first = await open(files);
    await first.turn(sh("rm -r d"));
    await first.turn(call("write", { path: "x", content: "x" }));
    await first.client.close();
    const chat = await open({}, { ...first.options, attended: true });
    for (const _ of [1, 2]) await undo(chat);
    expect(chat.tree()).to.deep.equal(files);
  });

  slowIt("finds every change when other threads check folders for the walk", async () => {
    override(THREADED, { fromEntries: 0, threads: 2 });
    const cwd = scratch(Object.fromEntries(["a", "b", "c", "d", "e"].map((name) => [`${name}/file`, "1"])));
    await sleep(50);
    const options = { ruleFiles: new RuleFiles(), excluded: new Set<string>() };
    const root = await new Walk(options).run(cwd, undefined);
    const threads = new StatusThreads();
    afterTest(() => threads.close());
    const changedAfter = async (script: string) => {
      bash(cwd, script);
      let isChecked;
      do {
        isChecked = threads.start(cwd, root, 10);
        await sleep(30);
      } while (!isChecked?.(root.children!.get("a")!) || !isChecked(root.children!.get("b")!));
      const now = await new Walk({ ...options, room: LIMITS.tree, isChecked }).run(cwd, root);
      return differences("", root, now).flatMap(({ path }) => (path.lastIndexOf("/") > 0 ? path : []));
    };
    expect(await changedAfter("true")).to.eql([]);
    const changes = "touch -r c/file t; echo -n 2 > c/file; touch -r t c/file; rm d/file; touch e/new";
    expect(await changedAfter(changes)).to.have.members(["/c/file", "/d/file", "/e/new"]);
  });

  slowIt("sees the user's edits between commands when a large tree is watched", async () => {
    override(WATCHED, { fromEntries: 1 });
    const chat = await open({ "d/e/a": "0\n", "other/e/a": "other\n" }, { attended: true });
    const outside = join(scratch(), "a");
    const edits = [
      "echo mine >> d/e/a; echo mine > d/new",
      "rm -r d/e; mkdir d/e; echo again > d/e/a",
      "echo more >> d/e/a",
      "mv d t; mv other d; mv t other",
      "mkdir -p d/f/g; echo deep > d/f/g/a",
      "echo deeper >> d/f/g/a",
    ];
    await chat.turn(sh("true"), sh("true"));
    for (const script of edits) {
      bash(chat.cwd, script);
      const before = exactTreeOf(chat.cwd);
      await chat.turn(sh("for f in $(find . -type f); do echo agent > $f; done"));
      await undo(chat);
      expect(exactTreeOf(chat.cwd), script).to.deep.equal(before);
      await chat.turn(sh("true"));
    }
    fs.linkSync(join(chat.cwd, "d/e/a"), outside);
    fs.appendFileSync(outside, "unheard\n");
    await sleep(100);
    expect((await chat.use("shell", { command: "true" })).diff).to.equal(undefined);
  });
});

describe("what no snapshot holds", () => {
  it("is named by /undo, which never removes its last copy unasked", async () => {
    override(LIMITS.ignoredFolder, { entries: 2 });
    const data = { "data/1": "1", "data/2": "2", "data/3": "3" };
    const chat = await open({ ".gitignore": "data\n", a: "a", big: "", ...data }, { attended: true });
    fs.truncateSync(join(chat.cwd, "big"), MAX_KEPT_BYTES + 1);
    await chat.turn(sh("mv big moved; mv data kept; rm a"));
    const undone = chat.run("undo");
    expect((await chat.question()).detail!.text).to.include("kept/1");
    await chat.answer("Leave");
    expect(await undone).to.match(/Too large to take back: .*big/);
    expect(fs.readdirSync(chat.cwd).sort()).to.deep.equal([".gitignore", "a", "kept", "moved"]);
    expect(fs.readdirSync(join(chat.cwd, "kept"))).to.have.length(3);
  });

  slowIt(
    "does not keep /undo from restoring a file that grew past the limit, or one deleted among too many new ones",
    async () => {
      override(LIMITS.tree, { entries: 6 });
      const chat = await open({ a: "a", db: "rows" }, { attended: true });
      await chat.turn(sh(`rm a; head -c ${MAX_KEPT_BYTES} /dev/zero >> db; mkdir many; touch many/{1..9}`));
      const undone = undo(chat);
      await until(async () =>
        (await chat.client.status()).questions[0]?.detail?.text.includes("cannot bring them back: db"),
      );
      await chat.answer("Overwrite");
      expect(await undone).to.include("Too large to take back: many");
      expect(chat.tree()).to.include({ a: "a", db: "rows" });

      await chat.turn(sh("true"), sh("true"));
      const notices = chat.notices().filter((text) => text.includes("too big to snapshot"));
      expect(notices).to.have.length(1);
    },
  );
});

describeSandboxed("what no snapshot holds, in the sandbox", () => {
  slowIt(
    "is read-only if it is a large ignored folder, and a tree that is too big is written only after a question",
    async () => {
      override(LIMITS.ignoredFolder, { entries: 1 });
      const chat = await openSandboxed(scratch({ ".gitignore": "data\n", "data/1": "1", "data/2": "2", a: "a" }));
      await chat.run("rm -r data a");
      expect([treeOf(chat.cwd), chat.asked]).to.deep.equal([
        { ".gitignore": "data\n", "data/1": "1", "data/2": "2" },
        [],
      ]);

      override(LIMITS.tree, { entries: 2 });
      writeFiles(chat.cwd, { b: "b", c: "c" });
      expect((await chat.run("cat b")).text).to.equal("b");
      expect((await chat.run("rm b")).outcome).to.equal("denied");
      expect(chat.asked).to.have.length(1).and.have.property(0).that.includes("too big to snapshot");
    },
  );
});

describe("a command's diff", () => {
  it("is journaled with its result, masked, and without the content of secret, ignored or binary files", async () => {
    const [token, key] = [noise("token", 32), [1, 2, 3, 4, 5, 6, 7, 8].map((at) => noise(`line ${at}`, 64))];
    const pem = `-----BEGIN PRIVATE KEY-----\n${key.join("\n")}\n-----END PRIVATE KEY-----\n`;
    const chat = await open({
      ".env": `TOKEN=${token}\n`,
      ".gitignore": "notes\n",
      notes: "my diary\n",
      pem,
      old: "same\n",
      x: "x\n",
    });
    const command = String.raw`cp .env copy; echo A=plain >> .env; echo more >> notes; sed 5d pem > t; mv t pem; printf '\0' > bin; mv old new; chmod 755 x`;
    const { diff, text } = await chat.use("shell", { command });
    expect(text).to.equal("(no output)");
    expect(diff).to.include("+++ b/copy\n@@ -0,0 +1,1 @@\n+TOKEN=[").and.include("--- a/old\n+++ b/new\n");
    expect(diff)
      .to.include("+++ b/bin\n[binary, 1 bytes]")
      .and.match(/b\/x\n\[mode 6\d\d → 755]/)
      .and.include("+++ b/notes\n");
    const journal = JSON.stringify(await chat.events());
    for (const secret of [token, "my diary", ...key]) expect(journal).not.to.include(secret);
    expect(diff).not.to.include("plain");
  });

  it("leaves out a file that was ignored until the command, one with a secret's name, and a home's dot files", async () => {
    const chat = await open({
      ".gitignore": "top\n",
      top: "private 1\n",
      "service/.gitignore": "settings.json\n",
      "service/settings.json": "private 2\n",
      "credentials.json": "private 3\n",
      ".config/tool/login": "private 4\n",
      "password-form.ts": "code\n",
    });
    setVariables({ HOME: chat.cwd });
    const { diff } = await chat.use("shell", { command: "find . -mindepth 1 -delete" });
    expect(diff).to.include("-code").and.include("a/service/settings.json");
    expect(JSON.stringify(await chat.events())).not.to.match(/private \d/);
  });

  slowIt("holds whole files up to its limit, and counts the rest", async () => {
    const chat = await open();
    const { diff } = await chat.use("shell", {
      command: "seq 30000 > a-long; for n in {100..500}; do seq 40 > f$n; done",
    });
    expect(diff!.length).to.be.below(60_000);
    expect(diff)
      .to.include("b/a-long\n[not shown")
      .and.include("b/f100\n@@ -0,0 +1,40 @@")
      .and.match(/\[and \d+ more files]\n$/);
  });
});

describe("the copies of a tree", () => {
  const copiesIn = (home: string) =>
    fs.readdirSync(join(home, "snapshots")).map((name) => join(home, "snapshots", name));

  slowIt("are sealed, used again by the next launch, and started afresh if they are damaged or deleted", async () => {
    const first = await open({ "a-telling-name": "a telling line\n", a: "a\n" });
    await first.turn(sh("true"));
    await first.client.close();
    const [copy] = copiesIn(first.home);
    expect(
      filesBelow(first.home)
        .map((path) => fs.readFileSync(path, "latin1"))
        .join(),
    ).not.to.include("telling");
    expect(fs.readdirSync(copy!).sort()).to.deep.equal(["contents", "index"]);

    const harms = [
      () => {},
      () => fs.appendFileSync(join(copy!, "index"), "cut short"),
      () => fs.truncateSync(join(copy!, "contents"), 5),
      () => fs.writeFileSync(join(copy!, "contents"), fs.readFileSync(join(copy!, "contents")).reverse()),
      () => fs.writeFileSync(join(first.home, "keys/snapshots.json"), "{"),
    ];
    for (const harm of harms) {
      harm();
      const chat = await open({}, { ...first.options, attended: true });
      await chat.turn(sh("echo 1 > a"));
      await undo(chat);
      expect([chat.tree().a, copiesIn(chat.home)]).to.deep.equal(["a\n", [copy]]);
      await chat.client.close();
    }
    const chat = await open({}, { ...first.options, attended: true });
    await chat.turn(sh("true"), () => (fs.rmSync(join(chat.home, "snapshots"), { recursive: true }), sh("rm a")));
    await undo(chat);
    expect(chat.tree().a).to.equal("a\n");
  });

  it("add no change twice after a crash that came when the history already had it", async () => {
    const chat = await open({ log: "" });
    const [copies, saved] = [join(chat.home, "snapshots"), join(scratch(), "copies")];
    await chat.turn(sh("echo one >> log"), sh(`echo two >> log; cp -a '${copies}' '${saved}'`));
    await chat.client.close();
    fs.rmSync(copies, { recursive: true });
    fs.cpSync(saved, copies, { recursive: true });

    const again = await open({}, { home: chat.home, cwd: chat.cwd });
    expect(await again.run("undo")).to.match(/^Undid/);
    expect(again.tree()).to.eql({ log: "" });
  });

  it("and what /undo keeps are sealed in a public session too", async () => {
    const chat = await open({ ".env": "A=a telling line\n" }, { visibility: "public", attended: true });
    await chat.turn(sh("rm .env"));
    for (const step of ["undo", "redo", "undo"]) await undo(chat, step);
    expect(chat.tree()).to.deep.equal({ ".env": "A=a telling line\n" });
    const stored = filesBelow(chat.home).map((path) => fs.readFileSync(path, "latin1"));
    expect(stored.join()).to.include("rm .env").and.not.include("telling");
  });

  slowIt("drop old contents, and go when they are too many", async () => {
    override(IDLE, { copies: 0 });
    const first = await open();
    await first.turn(
      ...[1, 2, 3].flatMap((fill) => [() => (writeFiles(first.cwd, { a: Buffer.alloc(8e6, fill) }), sh("true"))]),
    );
    await first.turn(() => (writeFiles(first.cwd, { a: "small" }), sh("true")), sh("true"));
    const [old] = copiesIn(first.home);
    expect(fs.statSync(join(old!, "contents")).size).to.be.below(1000);
    await first.client.close();
    const second = await open({ b: "b" }, { home: first.home });
    await second.turn(sh("true"));
    expect(copiesIn(first.home)).to.have.length(1).and.not.include(old);
  });
});

describe("/rewind", () => {
  async function threeTurns() {
    const chat = await open({ a: "0\n", b: "b\n" }, { attended: true });
    await chat.turn(edit("0", "1"));
    await chat.turn(sh("echo 2 > a; mkdir d; echo x > d/x"));
    await chat.say("only talk");
    await chat.turn(edit("2", "3"), sh("rm -r b d; echo file > d"));
    const { result } = await chat.client.query({ name: "rewind-points" });
    return { chat, points: result as { id: number; files: number }[] };
  }

  slowIt("takes back every turn from a message on, tells the model, and loses no history", async () => {
    const { chat, points } = await threeTurns();
    expect(points.map(({ files }) => files)).to.deep.equal([4, 4, 4, 4]);
    const [events, latest] = [await chat.events(), chat.tree()];
    expect(await undo(chat, "rewind-to", `${points[2]!.id}`)).to.include("Rewound to before message 4");
    expect(treeOf(chat.cwd)).to.deep.equal({ a: "1\n", b: "b\n" });
    expect((await chat.events()).slice(0, events.length)).to.deep.equal(events);
    await chat.say("and now?");
    expect(textOf(chat.model.last)).to.include("The user ran /rewind to before message 4").and.include("only talk");
    for (const _ of [1, 2]) await chat.run("redo");
    expect(chat.tree()).to.deep.equal(latest);
    for (const id of ["1", "999", "x"])
      expect((await rejection(chat.run("rewind-to", id))).message).to.include("/rewind alone");
  });

  slowIt("restores any tree that turns of random changes lead to, and /redo every later one", async () => {
    const name = fc.array(fc.constantFrom("a", "b"), { minLength: 1, maxLength: 3 }).map((parts) => parts.join("/"));
    const line = fc.tuple(fc.nat(5), name, name).map(([kind, to, other]) => {
      const room = `{ mkdir -p $(dirname ${to}) && rm -rf ${to}; }`;
      const makes = [`echo ${other} > ${to}`, `mkdir ${to}`, `ln -s ${other} ${to}`, `mv ${other} ${to}`];
      return kind < 4 ? `${room} && ${makes[kind]}` : kind === 4 ? `rm -r ${to}` : `chmod 751 ${to}`;
    });
    const command = fc.array(line, { minLength: 1, maxLength: 4 }).map((lines) => lines.join("; "));
    const turns = fc.array(fc.array(command, { minLength: 1, maxLength: 2 }), { minLength: 3, maxLength: 3 });
    const seeds = process.env.ANNAL_TEST_FULL ? 15 : 3;
    for (const commands of fc.sample(turns, { seed: 1, numRuns: seeds })) {
      const chat = await open({ "a/a/a": "1", "a/b": "2", b: "3" }, { attended: true });
      const trees = [exactTreeOf(chat.cwd)];
      for (const turn of commands) {
        await chat.turn(...turn.map(sh));
        if (!isDeepStrictEqual(exactTreeOf(chat.cwd), trees.at(-1))) trees.push(exactTreeOf(chat.cwd));
      }
      chat.client.subscribe((each) => {
        const [asked] = each.type === "questions" ? each.questions : [];
        if (asked?.title.includes("would lose")) void chat.client.answer({ question: asked.id, choice: "Cancel" });
      });
      await undo(chat, "rewind-to", "0");
      for (const tree of trees) {
        expect(exactTreeOf(chat.cwd), JSON.stringify(commands)).to.deep.equal(tree);
        await chat.run("redo");
      }
      await chat.client.close();
    }
  });

  slowIt("asks about an early turn before it changes anything", async () => {
    const chat = await open({ a: "0\n", b: "0\n" }, { attended: true });
    await chat.turn(edit("0", "1"));
    await chat.turn(edit("0", "1", "b"));
    writeFiles(chat.cwd, { a: "mine\n" });
    for (const [choice, b] of [
      ["Cancel", "1\n"],
      ["Leave", "0\n"],
    ]) {
      const rewound = chat.run("rewind-to", "0");
      await chat.answer(choice!);
      await rewound;
      expect(chat.tree()).to.deep.equal({ a: "mine\n", b });
    }
  });
});
