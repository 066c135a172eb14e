// A crash is played by copying the home and the project at a call to the file system, and opening the copy later.
import { cpSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { expect } from "chai";
import { Home } from "../../../core/index.ts";
import { results } from "../../support/drive.ts";
import { AFTER, BEFORE, beforeFileCalls, PATCH, treeOf } from "../../support/project.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { textOf } from "../../support/scripted.ts";
import { openTools, repairCurrent } from "./open-tools.ts";
import { slowIt } from "../../support/size.ts";

type Tools = Awaited<ReturnType<typeof openTools>>;
type Moment = (name: string, paths: string[]) => boolean;

const placing =
  (file: string): Moment =>
  (name, [, to]) =>
    name === "rename" && basename(to!) === file;
const undo = (chat: Tools) => chat.client.command({ name: "undo", args: "" });

/** For each moment during `work`, a function that puts the project back as it was then and gives the home. */
async function crashesOf(chat: Tools, work: () => Promise<unknown>, isMoment: Moment) {
  const copies: { home: string; project: string }[] = [];
  const stop = beforeFileCalls((name, paths) => {
    const isOurs = paths[0]!.startsWith(chat.cwd) || paths[0]!.startsWith(join(chat.home, "changes"));
    if (!isOurs || !isMoment(name, paths)) return;
    const [home, project] = [scratch(), scratch()];
    cpSync(chat.home, home, { recursive: true, filter: (path) => !/^LOCK$|\.tmp$/.test(basename(path)) });
    cpSync(chat.cwd, project, { recursive: true });
    copies.push({ home, project });
  });
  await work();
  stop();
  await chat.client.close();
  return copies.map(({ home, project }) => () => {
    rmSync(chat.cwd, { recursive: true });
    cpSync(project, chat.cwd, { recursive: true });
    return { home, cwd: chat.cwd };
  });
}

/** Everything but `b` is in place. */
async function crashedHalfway() {
  const chat = await openTools(BEFORE);
  const [crash] = await crashesOf(chat, () => chat.ok("patch", PATCH), placing("b"));
  return crash!();
}

async function resume(place: { home: string; cwd: string }) {
  const chat = await openTools({}, place);
  await chat.client.idle();
  return chat;
}

describe("a crash during a patch", () => {
  slowIt("leaves all of it or none, says which, and asks nothing, at any point", async () => {
    const first = await openTools(BEFORE);
    const ways: string[] = [];
    const isMoment: Moment = (name, [path]) => name !== "rm" || !/\.(tmp|new)$/.test(path!);
    for (const crash of await crashesOf(first, () => first.ok("patch", PATCH), isMoment)) {
      const chat = await resume(crash());
      const [{ outcome }] = (await results(chat)) as [any];
      const words = outcome === "done" ? "applied in full" : "No file was changed";
      expect(treeOf(chat.cwd)).to.deep.equal(outcome === "done" ? AFTER : BEFORE);
      expect(chat.notices().join()).to.include(words);
      expect(textOf(chat.model.last).split(words)).to.have.length(2);
      expect(readdirSync(chat.home).includes("changes") ? readdirSync(join(chat.home, "changes")) : []).to.be.empty;
      await undo(chat);
      expect(treeOf(chat.cwd)).to.deep.equal(BEFORE);
      await chat.client.close();
      ways.push(outcome);
    }
    expect(ways.join(" ")).to.match(/^(failed ){3,}(done ?){15,}$/);
  });

  it("finishes around a later change to a file that was in place", async () => {
    const place = await crashedHalfway();
    writeFiles(place.cwd, { a: "ONE\nmine\n" });
    await resume(place);
    expect(treeOf(place.cwd)).to.deep.equal({ ...AFTER, a: "ONE\nmine\n" });
  });

  const changes = { "a file that was still to come": { b: "mine\n" }, "a file back by hand": { a: "one\n" } };
  for (const [what, change] of Object.entries(changes)) {
    slowIt(`is taken back if someone changed ${what}, even through a second crash`, async () => {
      const place = await crashedHalfway();
      writeFiles(place.cwd, change);
      const second = await openTools({}, { ...place, summaries: false });
      const settling = () => second.client.start({ summaries: "needed" }).then(() => second.client.idle());
      const crashes = await crashesOf(second, settling, (name) => name === "rename" || name === "rmdir");
      expect(crashes.length).to.be.above(6);
      for (const crash of crashes) {
        const chat = await resume(crash());
        expect(treeOf(place.cwd)).to.deep.equal({ ...BEFORE, ...change });
        expect((await results(chat))[0]!.text).to.include("No file was changed");
        await chat.client.close();
      }
    });
  }

  it("names what can go neither way, and keeps it for /undo", async () => {
    const place = await crashedHalfway();
    writeFiles(place.cwd, { a: "ONE\nmine\n", b: "mine\n" });
    const chat = await resume(place);
    expect(treeOf(place.cwd)).to.deep.equal({ ...BEFORE, a: "ONE\nmine\n", b: "mine\n" });
    expect(textOf(chat.model.last)).to.include("taken back, except in a,");
    await undo(chat);
    expect(treeOf(place.cwd)).to.deep.equal({ ...BEFORE, a: "one\nmine\n", b: "mine\n" });
  });

  it("is settled and told of after a repair, which loses the session's own note of it", async () => {
    const place = await crashedHalfway();
    await repairCurrent(place);
    const chat = await resume(place);
    await chat.say("hi");
    expect(treeOf(place.cwd)).to.deep.equal(AFTER);
    expect(chat.notices().join()).to.include("applied in full");
    expect(textOf(chat.model.last)).to.include("applied in full");
    expect(readdirSync(join(chat.home, "changes"))).to.be.empty;
  });

  slowIt("is settled by another session before its first call, and its own session learns the outcome", async () => {
    const place = await crashedHalfway();
    const home = new Home(place.home);
    const crashed = await home.openCurrent(place.cwd);
    const fresh = await home.create(place.cwd, { visibility: "private" });
    await Promise.all([crashed.close(), fresh.close(), home.setCurrent(place.cwd, fresh.id)]);

    const other = await openTools({}, { ...place, summaries: false });
    const input = await other.client.submit({ text: "!cat b", call: { name: "shell", input: { command: "cat b" } } });
    expect((await other.client.result(input)).text).to.include("TWO");
    await other.say("hi");
    expect(other.notices().join()).to.include("applied in full");
    expect(textOf(other.model.last)).to.include("applied in full");

    await home.setCurrent(place.cwd, crashed.id);
    const own = await resume(place);
    expect((await results(own))[0]).to.include({ outcome: "done" });
    await undo(own);
    expect(treeOf(place.cwd)).to.deep.equal(BEFORE);
  });
});

describe("a crash during /undo", () => {
  slowIt("leaves the files and the history in step, and the model is told", async () => {
    const first = await openTools(BEFORE);
    await first.ok("patch", PATCH);
    const texts = new Set<string>();
    for (const crash of await crashesOf(
      first,
      () => undo(first),
      (name) => name === "rename" || name === "rmdir",
    )) {
      const chat = await resume(crash());
      await chat.say("hi");
      const undone = textOf(chat.model.last).includes("The user ran /undo");
      expect(treeOf(chat.cwd)).to.deep.equal(undone ? BEFORE : AFTER);
      texts.add((await chat.client.command({ name: undone ? "redo" : "undo", args: "" })).text!.slice(0, 5));
      expect(treeOf(chat.cwd)).to.deep.equal(undone ? AFTER : BEFORE);
      await chat.client.close();
    }
    expect([...texts]).to.deep.equal(["Undid", "Redid"]);
  });
});
