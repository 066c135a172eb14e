import { expect } from "chai";
import { readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { Annal } from "../support/cli.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { ctrl, KEYS, TestTerminal } from "../support/terminal.ts";
import { paced } from "../support/paced.ts";
import { TestRelay } from "../support/relay.ts";
import { tracesOf } from "../support/traces.ts";

const SECRET = "violet-anchor-4471";

async function chatWithSecret(files: Record<string, string> = {}, env: Record<string, string> = {}) {
  const annal = Annal.withDemo(files, env);
  await annal.pipe(`The code is ${SECRET}.\n`);
  return { annal, id: (await annal.json("status")).session.slice(0, 8) };
}

describe("what an erasure tells the user", () => {
  it("says that a mistyped text was not found, and names the files that hold the right one", async () => {
    const { annal, id } = await chatWithSecret({
      ".gitignore": ".env",
      ".env": `CODE=${SECRET}`,
      [`notes/${SECRET}.txt`]: SECRET,
      "other.txt": "violet",
    });
    const slip = await annal.pipe(SECRET.toUpperCase(), "erase", "--yes");
    expect(slip.stderr).to.contain("It was not found in this project (1 session searched). Letter case counts");
    expect(slip.stdout)
      .to.match(/^No session held it/)
      .and.not.contain("It is in");

    await annal.ok("remember", `Always use ${SECRET}.`);
    const unasked = await annal.pipe(SECRET, "erase");
    expect(unasked.stderr)
      .to.contain("1 message, 1 record of the rules plugin, 1 other event")
      .and.contain("there is no terminal to ask on");
    const whole = await annal.run("erase", "--message", "0");
    expect(whole.stderr).to.contain(`annal zoom 0 --session ${id}`).and.not.contain("[message erased]");

    const { stdout } = await annal.pipe(SECRET, "erase", "--yes");
    expect(stdout).to.contain("It is in .env, notes/[erased].txt, where").and.contain("Other projects' chats");
  });

  it("goes on when a plugin's timer reads the store that an erasure has replaced", async () => {
    const { annal } = await chatWithSecret();
    const plugin = `import { writeFileSync } from "node:fs";
    export default (annal) => annal.on("open", ({ messages }) => {
      const timer = setInterval(() => { try { messages.get(0); } catch (error) { clearInterval(timer); writeFileSync("met", error.code); throw error; } }, 20);
    });`;
    writeFiles(annal.home, { "plugins/reader.mjs": plugin });
    const terminal = await TestTerminal.open(annal, { columns: 160 });
    await terminal.shows(SECRET);
    expect(await annal.pipe(SECRET, "erase", "--yes")).to.include({ status: 0 });
    terminal.send("Still here?");
    await terminal.shows("┃ Still here?");
    expect(readFileSync(join(annal.cwd, "met"), "utf8")).to.equal("closed");
  });

  it("says so when a pull erases here", async () => {
    const { annal } = await chatWithSecret();
    const other = Annal.withDemo();
    await annal.ok("sync", "push", scratch());
    await other.ok("sync", "pull", await annal.ok("sync", "link", "--write"));
    await annal.pipe(SECRET, "erase", "--yes");
    expect(await other.ok("sync", "pull")).to.contain("is now erased here too");
    expect(await other.ok("sync", "pull")).not.to.contain("erased");
  });

  it("names a remote that is down and one that keeps the text, and the command that it gives works", async () => {
    const { annal, id } = await chatWithSecret();
    const [relay, drives] = [await TestRelay.start({ deletes: false }), scratch({ "up/x": "", "down/x": "" })];
    const [up, down] = [join(drives, "up"), join(drives, "down")];
    for (const url of [up, down, relay.url]) await annal.ok("sync", "push", url);
    renameSync(down, `${down}-away`);

    const { status, stdout } = await annal.pipe(SECRET, "erase", "--yes");
    expect([status, stdout.includes("but not everywhere")]).to.eql([5, true]);
    expect(stdout)
      .to.contain(`is gone from file://${up} too.`)
      .and.contain(`- file://${down} keeps it until \`annal sync push --session ${id}\` succeeds.`)
      .and.contain(`- ${relay.url} was asked to delete it, and has kept it.`)
      .and.contain("Your other devices");
    renameSync(`${down}-away`, down);
    expect(tracesOf(SECRET, annal.home, drives)).not.to.be.empty;
    await annal.ok("sync", "push", "--session", id);
    expect(tracesOf(SECRET, annal.home, drives)).to.eql([]);
  });

  it("refuses in a read-only session, and names that one when its fork is erased", async () => {
    const { annal, id } = await chatWithSecret({}, { ANNAL_PASSWORD: "a made-up password" });
    await annal.ok("share", "chat.annal");
    const reader = Annal.withDemo({}, { ANNAL_PASSWORD: "a made-up password" });
    await reader.ok("import", join(annal.cwd, "chat.annal"));
    const refused = await reader.pipe(SECRET, "erase", "--yes", "--session", id);
    expect([refused.status, refused.stderr.includes(`annal delete ${id}`)]).to.eql([2, true]);

    await reader.ok("fork", "--session", id);
    const { status, stdout, stderr } = await reader.pipe(SECRET, "erase", "--yes");
    expect([status, stderr.includes("It is read-only here, so they stay.")]).to.eql([5, true]);
    expect(stdout).to.contain(`- Session ${id} is read-only here, and keeps it in 2 events.`);
    await reader.ok("delete", id, "--yes");
    expect(tracesOf(SECRET, reader.home)).to.eql([]);
  });

  it("names a session that is in a turn, calls no shared remote clean, and stays on the screen when that one is done", async () => {
    const { annal: made, stream, finish } = paced();
    const annal = made.with({ ANNAL_MODEL: "demo" });
    await annal.pipe(`The code is ${SECRET}.\n`);
    const { session } = await annal.json("new", "--side");
    await annal.ok("run", "--session", session, `Also ${SECRET}.`);
    const remote = scratch();
    await annal.ok("sync", "push", remote);
    await annal.ok("sync", "push", remote, "--session", session);
    const args = ["--session", session, "--model", "paced/model", "--compactor", "extractive"];
    const busy = await TestTerminal.open(annal, { args });
    busy.send("Think.");
    stream("Thinking aloud");
    await busy.shows("Thinking aloud");

    const terminal = await TestTerminal.open(annal, { columns: 200, rows: 50 });
    terminal.send(`/erase ${SECRET}`);
    await terminal.choose("Erase it");
    const line = `- Session ${session.slice(0, 8)} is in a turn, and is erased when that ends.`;
    await terminal.shows("but not everywhere", line, "Text has been erased from this chat.");
    expect(terminal.text).not.to.contain("is gone from");

    finish();
    await busy.shows("Also [erased].");
    // That session hands the erasure back to this one, whose other notes then go.
    await terminal.hides("Text has been erased from this chat.");
    await terminal.shows(line, "change that now");
    for (const each of [busy, terminal]) await each.quit();
    expect(tracesOf(SECRET, annal.home, remote)).to.eql([]);
  });

  it("says after Ctrl+C that the text may still be there", async () => {
    const { annal } = await chatWithSecret();
    const relay = await TestRelay.start();
    await annal.ok("sync", "push", relay.url);
    const terminal = new TestTerminal(annal, { args: ["erase", "--yes"] });
    await terminal.shows("it is not shown");
    const isPushing = new Promise<void>((resolve) => {
      relay.faults.silent = ([type]) => type === "EVENT" && (resolve(), true);
    });
    terminal.type(SECRET, KEYS.enter);
    await isPushing;
    terminal.type(ctrl("c"));
    await terminal.shows("The erasure was stopped, so the text may still be here.");
    relay.faults = {};
    relay.disconnect();
    expect((await terminal.exited()).exitCode).to.equal(130);
  });
});
