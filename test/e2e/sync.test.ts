import { readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { Annal } from "../support/cli.ts";
import { TestRelay } from "../support/relay.ts";
import { scratch, until, writeFiles } from "../support/scratch.ts";
import { slowIt } from "../support/size.ts";
import { KEYS, TestTerminal } from "../support/terminal.ts";
import { roundTrip, tipOf } from "../bin/services/sync/round-trip.ts";

/** Its URLs name another host, and it keeps the packs in memory, slowly. */
const ELSEWHERE = `export default (annal) => {
  const packs = [];
  const put = (pack) => new Promise((resolve) => setTimeout(() => resolve(packs.push(pack)), 600));
  const remote = { packBytes: 2000, put, async *read() { yield* packs; }, close() {} };
  annal.transport({ name: "elsewhere", schemes: ["elsewhere"], address: () => "a", open: () => remote });
};`;

describe("annal sync", () => {
  slowIt("makes the round trip through a relay, with a kill each way", () => roundTrip(300, { results: 10 }));

  slowIt("lets a reader follow a shared session through a relay", async () => {
    const relay = await TestRelay.start();
    const [a, b] = [new Annal(), new Annal()];
    await a.ok("new", "--visibility", "shared");
    await a.ok("sync", "push", relay.url);
    const link = await a.ok("sync", "link");
    expect(link).to.match(/^annal:1:\S+\n$/);
    const follower = b.start("sync", "pull", link, "--follow");
    await until(() => follower.output.stderr.includes("Following"));
    await a.ok("run", "--continue", "--model", "demo", "seen live");
    await until(() => follower.output.stdout.includes("talk: "));
    follower.child.kill("SIGINT");
    expect((await follower.finished).stdout).to.match(/^user: seen live\n/);
    expect(await tipOf(b)).to.deep.equal(await tipOf(a));
    expect((await b.json("list"))[0].current).to.equal(false);
  });

  it("finds a drive that is mounted elsewhere, and gives each failure its exit status", async () => {
    const [a, b, drives] = [new Annal(), new Annal(), scratch()];
    await a.ok("run", "--continue", "--model", "demo", "hello");
    await a.ok("sync", "push", join(drives, "here"));
    const link = await a.ok("sync", "link", "--write");
    renameSync(join(drives, "here"), join(drives, "there"));
    const [withheld, cut, misplaced] = await Promise.all([
      b.pipe(link, "sync", "pull"),
      b.run("sync", "pull", link.slice(0, 200)),
      b.run("sync", link),
    ]);
    expect([withheld.status, cut.status, misplaced.status]).to.deep.equal([1, 1, 2]);
    expect(cut.stderr + misplaced.stderr).not.to.contain(link.slice(20, 60));
    expect((await b.pipe(link, "sync", "pull", "-", "--from", join(drives, "there"))).status).to.equal(0);
    expect((await b.start("sync", "pull").finished).stdout, "with a silent pipe").to.contain("nothing new");
    expect(await tipOf(b)).to.deep.equal(await tipOf(a));
    expect((await b.json("sync", "status")).remotes[0].url).to.equal(`file://${drives}/there`);
  });

  it("asks before a public session goes to another host, and shows a bar on a terminal", async () => {
    const annal = new Annal();
    writeFiles(annal.home, { "plugins/elsewhere.mjs": ELSEWHERE });
    await annal.ok("new", "--visibility", "public");
    const args = ["sync", "push", "elsewhere://host.invalid"];
    const unasked = await annal.run(...args);
    expect(unasked.status).to.equal(2);
    expect(unasked.stderr).to.match(/anyone .* can read.*--yes/);
    expect(readdirSync(annal.home)).not.to.contain("sync");
    const terminal = new TestTerminal(annal, { args });
    await terminal.shows("[y/N]");
    terminal.type("y", KEYS.enter);
    await terminal.shows("░ 0 of 1 events");
    await terminal.shows("Pushed 1 event.");
    expect(terminal.text).not.to.contain("░");
  });

  slowIt("shows its state on the screen, which turns to the winning history", async () => {
    const [a, b, drive] = [new Annal(), new Annal(), scratch()];
    const screen = await TestTerminal.open(a, { columns: 140 });
    screen.type(`/sync push ${drive}`, KEYS.enter);
    await screen.shows("Pushed 1 event.", "· synced ·");
    screen.type("/sync link --write", KEYS.enter);
    await screen.shows("like a password");
    await screen.quit();

    await b.ok("sync", "pull", await a.ok("sync", "link", "--write"));
    await b.ok("run", "--continue", "--model", "demo", "words from B");
    await a.ok("sync", "forget", drive);
    await a.ok("run", "--continue", "--model", "demo", "words from A");
    const again = await TestTerminal.open(a, { columns: 140, rows: 50 });
    await again.shows("words from A");
    again.type(`/sync push ${drive}`, KEYS.enter);
    await again.shows("Two machines wrote", "words from B", "· synced ·");
    expect((await a.json("recall", "words from A"))[0]).to.include({ imported: true, snippet: "words from A" });
    again.type("and on", KEYS.enter);
    await again.shows("not pushed");
    await again.shows("· synced ·");
    await again.quit();
    await b.ok("sync", "pull");
    expect(await tipOf(b)).to.deep.equal(await tipOf(a));
  });
});
