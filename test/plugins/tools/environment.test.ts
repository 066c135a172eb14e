import { execFileSync } from "node:child_process";
import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import delegate from "../../../plugins/tools/delegate.ts";
import environment from "../../../plugins/tools/environment/index.ts";
import { repositoryOf, uncommittedIn } from "../../../plugins/tools/environment/git.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { call, textOf } from "../../support/scripted.ts";
import { openTools } from "./open-tools.ts";

const git = (cwd: string, ...args: string[]) =>
  execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.test", ...args], {
    cwd,
    stdio: "pipe",
  }).toString();

function repository(files: Record<string, string>) {
  const root = scratch(files);
  for (const args of [
    ["init", "-b", "work"],
    ["add", "."],
    ["commit", "-m", "first"],
  ])
    git(root, ...args);
  return root;
}

const uncommitted = (cwd: string) =>
  uncommittedIn(repositoryOf({ cwd, folders: [] } as never)!, cwd, new AbortController().signal);

describe("what the model is told of its surroundings", () => {
  it("is the system, the folders, the branch, and that a child is one; in chat mode it is nothing", async () => {
    const root = repository({ "sub/a": "1" });
    const { say, model, client } = await openTools({}, { cwd: join(root, "sub"), plugins: { environment, delegate } });
    model.will(call("delegate", { task: "look" }), "looked", "done");
    await say("go");
    const [parent, child] = model.requests;
    expect(parent!.system).to.match(/System: .+ Your commands run in bash/);
    expect(textOf(parent!)).to.include(`You may work in: ${root}\nGit: branch work`).and.not.include("child agent:");
    expect(textOf(child!)).to.include("You are a child agent:");
    await client.set({ mode: "chat" });
    await say("hello");
    expect(model.last.system + textOf(model.last)).not.to.match(/System: |Git: /);
  });

  it("lists what is uncommitted, briefly, and as text", async () => {
    const root = repository({ a: "1", "sub/b": "1", "</x": "" });
    expect(await uncommitted(root)).to.equal("nothing");
    writeFiles(root, { a: "22", "sub/new\nline": "", "</status>": "" });
    expect(await uncommitted(join(root, "sub"))).to.equal(
      '(not staged) M ../a; (untracked) "../\\u003c/status>", "new\\nline"',
    );
    writeFiles(root, { "sub/b": "22" });
    git(root, "add", "a", "sub/b");
    writeFiles(root, { "sub/b": "333" });
    expect(await uncommitted(root)).to.match(/^\(staged\) M a; \(partly staged\) M sub\/b; \(untracked\)/);
    writeFiles(root, Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`file-${at}`, ""])));
    expect(await uncommitted(root)).to.match(/^.{300,450}; \d+ more$/);
  });

  it("is not taken from a look ahead that is older than the last message", async () => {
    const root = repository({ a: "1" });
    const { client, ok, say, model } = await openTools({}, { cwd: root, plugins: { environment } });
    await client.query({ name: "git-ahead" });
    await ok("write", { path: "b", content: "" });
    model.otherwise = (request) =>
      textOf(request).includes("(untracked) b") ? "seen" : call("shell", { command: "sleep 0.05" });
    await client.set({ maxTurns: 40 });
    expect((await say("go")).text).to.equal("seen");
  });

  it("comes a step later from a large repository, which holds up no request", async () => {
    const root = repository({ a: "1" });
    const blob = git(root, "rev-parse", "HEAD:a").trim();
    const input = Array.from({ length: 600 }, (_, at) => `100644 ${blob}\t${"d".repeat(200)}/${at}\n`).join("");
    execFileSync("git", ["update-index", "--index-info"], { cwd: root, input });
    const { say, model } = await openTools({}, { cwd: root, plugins: { environment } });
    model.otherwise = (request) =>
      textOf(request).includes("Uncommitted") ? "seen" : call("shell", { command: "sleep 0.05" });
    expect((await say("go")).text).to.equal("seen");
    expect(textOf(model.requests[0]!)).to.include("Git: branch work").and.not.include("Uncommitted");
    expect(textOf(model.last)).to.include("599 more");
  });

  it("runs nothing that the repository's configuration names", async () => {
    const ran = scratch();
    const root = repository({ a: "1", b: "1", ".gitattributes": "a filter=one\nb filter=two\n" });
    writeFiles(root, { ".git/more": `[filter "two"]\nprocess = touch ${ran}/process\n`, a: "2", b: "2" });
    appendFileSync(
      join(root, ".git/config"),
      `[core]\nfsmonitor = touch ${ran}/monitor\n[filter "one"]\nclean = touch ${ran}/clean; cat\n[include]\npath = more\n`.replace(
        /= (touch .*; cat)/,
        '= "$1"',
      ),
    );
    expect(await uncommitted(root)).to.equal("(not staged) M a, M b");
    expect(readdirSync(ran)).to.eql([]);
    // Plain git does run them.
    try {
      git(root, "status");
    } catch {}
    expect(readdirSync(ran)).to.include.members(["monitor", "clean"]);
  });

  it("includes the manual, on demand", async () => {
    const { ok } = await openTools({}, { plugins: { environment } });
    expect(await ok("manual", { query: "/" }))
      .to.include("`/undo")
      .and.include("`/mode [MODE]`");
    expect(await ok("manual", { query: "How do I undo edits?" }))
      .to.include("/undo")
      .and.have.length.below(5100);
    expect(await ok("manual", { query: "use/undo" })).to.match(/^# /);
    expect(await ok("manual", { query: "zzzz" })).to.include("reference/settings");
  });
});
