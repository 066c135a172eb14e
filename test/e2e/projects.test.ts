import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { RELEASES } from "../compatibility/release.ts";
import { Annal } from "../support/cli.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";

const CONFIG = { ".annalrc.json": '{"retries": 1}' };
const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

function git(cwd: string, ...args: string[]) {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  execFileSync("git", [...identity, ...args], { cwd, env: { PATH: process.env.PATH }, stdio: "ignore" });
}

function repository(folder = scratch(CONFIG)) {
  git(folder, "init");
  git(folder, "add", ".");
  git(folder, "commit", "-m", "First");
  return folder;
}

/** A project with a chat in `auto`, trust and a remembered rule. */
async function used(cwd: string) {
  const { server, annal: anywhere } = await served();
  const annal = anywhere.with({}, cwd);
  writeFiles(annal.home, { "rules.json": JSON.stringify({ [cwd]: { shell: ["make"] } }), "sessions/.keep": "" });
  await annal.ok("trust");
  await annal.ok("run", "-c", "the old secret plan");
  await annal.ok("set", "mode", "auto");
  return { server, annal, session: (await annal.json("status")).session as string };
}

/** What the project in that directory is given. */
async function inheritedBy(annal: Annal) {
  const settings = Object.fromEntries((await annal.json("config")).map(({ key, value }: any) => [key, value]));
  const chat = (await annal.json("list")).find(({ current }: any) => current)?.session;
  return {
    chat,
    mode: settings.mode,
    rules: settings["permissions.remembered.shell"],
    trusted: settings.retries === 1,
  };
}

const NOTHING = { chat: undefined, mode: "review", rules: undefined, trusted: false };
const everything = (chat: string) => ({ chat, mode: "auto", rules: ["make"], trusted: true });

describe("a project", () => {
  for (const [kind, make] of Object.entries({ repository, folder: () => scratch(CONFIG) })) {
    it(`that is a ${kind} leaves nothing to a clone at its path, which is offered the chat`, async () => {
      const { server, annal, session } = await used(make());
      await annal.ok("sync", "push", scratch({ "in-use": "" }), "--yes");
      rmSync(annal.cwd, { recursive: true });
      git(scratch(), "clone", repository(), annal.cwd);
      expect(await inheritedBy(annal)).to.deep.equal(NOTHING);
      expect((await annal.run("sync", "push")).status).to.equal(1);
      expect((await annal.run("run", "-c", "hi")).stderr).to.include(`annal use ${session.slice(0, 8)}`);
      expect(server.last.text).not.to.include("secret plan");
      await annal.ok("use", session);
      expect((await annal.json("list")).find((each: any) => each.current)).to.include({ session, project: annal.cwd });
    });
  }

  it("keeps all that it had when it is moved, and a copy has none of it", async () => {
    const { annal, session } = await used(repository());
    const [moved, copy] = ["moved", "copy"].map((name) => annal.with({}, join(scratch(), name))) as [Annal, Annal];
    renameSync(annal.cwd, moved.cwd);
    expect(await inheritedBy(moved)).to.deep.equal(everything(session));
    expect((await moved.json("list"))[0].project).to.equal(moved.cwd);
    cpSync(moved.cwd, copy.cwd, { recursive: true });
    expect(await inheritedBy(copy)).to.deep.equal(NOTHING);
    expect(await inheritedBy(moved)).to.deep.equal(everything(session));
  });

  it("keeps all that it had after git init", async () => {
    const { annal, session } = await used(scratch(CONFIG));
    repository(annal.cwd);
    expect(await inheritedBy(annal)).to.deep.equal(everything(session));
  });

  it("shares its rules and trust with a linked worktree, but not with a folder that only claims to be one", async () => {
    const { annal } = await used(repository());
    const worktree = join(scratch(), "side");
    git(annal.cwd, "worktree", "add", worktree);
    expect(await inheritedBy(annal.with({}, worktree))).to.deep.equal({ ...NOTHING, rules: ["make"], trusted: true });
    for (const target of [".git", ".git/worktrees/side"]) {
      const claiming = scratch({ ...CONFIG, ".git": `gitdir: ${join(annal.cwd, target)}\n` });
      expect(await inheritedBy(annal.with({}, claiming))).to.deep.equal(NOTHING);
    }
  });

  for (const [when, date] of Object.entries({ before: "2001-01-01T00:00:00Z", after: "2090-01-01T00:00:00Z" })) {
    it(`that was cloned ${when} the first release last used its path has ${when === "before" ? "that" : "no"} chat`, async () => {
      const annal = new Annal();
      const release = join(RELEASES, "0.1.0");
      const { session } = JSON.parse(readFileSync(join(release, "expected.json"), "utf8"));
      const project = annal.cwd;
      execFileSync("git", ["clone", "-q", repository(), project], { env: { ...annal.env, GIT_COMMITTER_DATE: date } });
      cpSync(join(release, "home"), annal.home, { recursive: true });
      writeFiles(annal.home, {
        [`projects/${sha256(project).slice(0, 32)}.json`]: JSON.stringify({ project, session }),
        "rules.json": JSON.stringify({ [project]: { shell: ["make"] } }),
      });
      const expected = when === "before" ? { chat: session, rules: ["make"] } : { chat: undefined, rules: undefined };
      expect(await inheritedBy(annal)).to.deep.include(expected);
    });
  }

  it("that the first release knew by its path keeps its chat, rules and trust, also through a later move", async () => {
    const annal = new Annal(CONFIG);
    const release = join(RELEASES, "0.1.0");
    const { session } = JSON.parse(readFileSync(join(release, "expected.json"), "utf8"));
    const project = repository(annal.cwd);
    cpSync(join(release, "home"), annal.home, { recursive: true });
    rmSync(join(annal.home, "projects"), { recursive: true });
    writeFiles(annal.home, {
      [`projects/${sha256(project).slice(0, 32)}.json`]: JSON.stringify({ project, session }),
      "rules.json": JSON.stringify({ [project]: { shell: ["make"] } }),
      "trust.json": JSON.stringify({ [project]: { ".annalrc.json": sha256(CONFIG[".annalrc.json"]) } }),
    });
    const kept = { chat: session, rules: ["make"], trusted: true };
    expect(await inheritedBy(annal)).to.deep.include(kept);
    const moved = annal.with({}, join(scratch(), "moved"));
    renameSync(project, moved.cwd);
    mkdirSync(project);
    expect(await inheritedBy(moved)).to.deep.include(kept);
    expect(await inheritedBy(annal)).to.deep.include({ chat: undefined, rules: undefined });
  });
});
