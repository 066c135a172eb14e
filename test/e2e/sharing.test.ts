import { expect } from "chai";
import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Annal, PROGRAM } from "../support/cli.ts";
import { filesBelow, scratch, until } from "../support/scratch.ts";
import { slowIt } from "../support/size.ts";
import { KEYS, TestTerminal } from "../support/terminal.ts";

const PASSWORD = { ANNAL_PASSWORD: "made-up password" };
const keysIn = ({ home }: Annal, id: string) => JSON.parse(readFileSync(join(home, "keys", `${id}.json`), "utf8"));

describe("sharing, through the built program", () => {
  slowIt("shares a private session to read and fork, and restores it from a backup", async () => {
    const [a, b] = [new Annal({}, PASSWORD), new Annal({}, PASSWORD)];
    const file = join(a.cwd, "chat.annal");
    await a.ok("run", "--model", "demo", "--continue", "a private word");
    const { session } = await a.json("share", file);
    expect(statSync(file).mode & 0o777).to.equal(0o600);
    expect(await b.ok("import", file)).to.equal(`${session}\n`);
    expect(keysIn(b, session)).to.have.keys("session", "local");
    const { head, projection } = await a.json("status");
    expect(await b.json("status")).to.include({ head, projection, readOnly: true });
    expect(await b.run("backup", "other")).to.include({ status: 1 });

    const lines = await b.pipe("hello\n/fork\nmine\n", "--plain", "--session", session);
    expect(lines.stderr).to.match(/read-only.*\/fork/);
    expect((await b.exported("jsonl")).map(({ text }) => text)).to.include.members(["a private word", "mine"]);

    await a.ok("backup", file, "--yes");
    const { child, output, finished } = b.start("--session", session);
    await until(() => output.stderr.includes("read-only"));
    expect(await b.json("import", file)).to.include({ session, outcome: "known", gainedWriter: true });
    await b.ok("run", "--model", "demo", "--continue", "going on");
    child.stdin.end();
    await finished;
    expect(await b.json("verify")).to.include({ session });
  });

  slowIt("replaces a backup unasked only with a backup of the same session", async () => {
    const annal = new Annal({}, PASSWORD);
    await annal.ok("new");
    await annal.ok("backup", "chat.annal");
    await annal.ok("backup", "chat.annal");
    expect((await annal.run("share", "chat.annal")).stderr).to.contain("is not a share of this session");
    await annal.ok("new");
    expect((await annal.run("backup", "chat.annal")).stderr).to.contain("is not a backup of this session");
  });

  it("gives a shared session's reader key, under a password that is typed unseen", async () => {
    const [a, b] = [new Annal({ "notes.txt": "mine" }), new Annal({}, PASSWORD)];
    const { session } = await a.json("new", "--visibility", "shared");
    expect(await a.run("share", "chat.annal")).to.include({ status: 2 });
    expect((await a.run("share", "notes.txt")).stderr).to.contain("is not a share of this session");
    const terminal = new TestTerminal(a, { args: ["share", "chat.annal"] });
    for (const prompt of ["A password", "The same again"]) {
      await terminal.shows(prompt);
      terminal.type(PASSWORD.ANNAL_PASSWORD, KEYS.enter);
    }
    await terminal.shows("Saved 1 event");
    expect(terminal.text).not.to.contain("made-up");
    await b.ok("import", join(a.cwd, "chat.annal"));
    expect(keysIn(b, session)).to.eql({ session, reader: keysIn(a, session).reader });
  });

  it("imports an events file as a session, and never a broken one as a note", async () => {
    const sample = readFileSync(new URL("../fixtures/envelope.jsonl", import.meta.url), "utf8");
    const annal = new Annal({ good: sample, altered: sample.replace("at 3", "at 4"), cut: sample.slice(0, 200) });
    for (const file of ["altered", "cut"])
      expect(await annal.run("import", file)).to.include({ status: 3, stdout: "" });
    expect(filesBelow(annal.home)).to.eql([]);
    await annal.ok("import", "good");
    expect(await annal.ok("export", "--format", "events")).to.equal(sample);
  });

  it("forks, renames, finds and deletes, but not what is open or unconfirmed", async () => {
    const annal = new Annal();
    await annal.ok("run", "--model", "demo", "--continue", "hello");
    const { session } = await annal.json("fork", "--at", "0");
    await annal.ok("rename", "Café plans");
    const found = await annal.json("list", "--search", "PLANS cafe\u0301");
    expect(found.map((info: { session: string }) => info.session)).to.eql([session]);

    const { child, output, finished } = annal.start("--plain");
    await until(() => output.stderr.includes("Session"));
    expect((await annal.run("delete", "--yes")).stderr).to.contain("is open");
    child.stdin.end("/export\n");
    await finished;
    expect(await annal.run("delete", "Café plans")).to.include({ status: 1 });
    const traces = () =>
      filesBelow(annal.home).filter((path) => path.includes(session) || readFileSync(path).includes(session));
    expect(traces().join()).to.contain("mirror").and.contain("projects");
    expect(traces().join()).to.contain("exports");
    expect(await annal.pipe("y\n", "delete", "Café plans")).to.include({ status: 0 });
    expect(traces()).to.eql([]);
    expect(await annal.json("verify")).not.to.include({ session });
  });

  it("deletes no session by a guess", async () => {
    const annal = new Annal();
    await annal.ok("new", "--title", "precious");
    await annal.ok("new");
    await annal.ok("delete", "--yes");
    const again = await annal.run("delete", "--yes");
    expect([again.status, again.stderr.includes("has no chat")]).to.eql([1, true]);
    expect(await annal.ok("list")).to.contain("precious");
  });

  it("offers and brings along the chat of a folder that was moved", async () => {
    const annal = new Annal({ "old/a.txt": "a" });
    await annal.ok("run", "--model", "demo", "--continue", "--cwd", "old", "hello");
    const { session, head } = await annal.json("status", "--cwd", "old");
    renameSync(join(annal.cwd, "old"), join(annal.cwd, "moved"));
    const offer = `annal use ${session.slice(0, 8)}`;
    expect((await annal.run("status", "--cwd", "moved")).stderr).to.contain(offer);
    expect((await annal.pipe("", "--cwd", "moved")).stderr).to.contain(offer);

    await annal.ok("use", session.slice(0, 8), "--cwd", "moved");
    const listed = (await annal.json("list", "--cwd", "moved")).find((info) => info.current);
    expect(listed).to.include({ session, head, project: join(annal.cwd, "moved") });
    expect((await annal.run("status")).stderr).to.contain("no session yet");
  });

  slowIt("stops at zeroed bytes in an old table, and repairs them from a remote", async () => {
    const notes = Array.from({ length: 200 }, () =>
      JSON.stringify({ kind: "note", text: randomBytes(400).toString("hex") }),
    );
    const annal = new Annal({ "notes.jsonl": notes.join("\n") });
    await annal.ok("import", "notes.jsonl", "--compactor", "extractive");
    const remote = scratch();
    await annal.ok("sync", "push", remote);
    const { session, head } = await annal.json("status");
    const [table] = filesBelow(annal.home)
      .filter((path) => path.endsWith(".ldb"))
      .sort();
    writeFileSync(table!, readFileSync(table!).fill(0, 50_000, 50_200));
    rmSync(join(annal.home, "mirror"), { recursive: true });

    const refused = await annal.run("run", "--model", "demo", "--continue", "hi");
    expect(refused).to.include({ status: 3, stdout: "" });
    expect(refused.stderr).to.contain("annal repair");
    const repaired = await annal.run("repair");
    expect(repaired.status).to.equal(0);
    expect(repaired.stdout).to.match(/from file:.*\nEvery event was recovered/);
    expect(repaired.stderr).to.contain("in a damaged part of the database cannot be undone");
    expect(await annal.json("verify")).to.include({ head });

    await annal.ok("export", "--format", "events", "--output", "old.events");
    await annal.ok("sync", "forget", remote);
    await annal.ok("rename", "later");
    for (const gone of ["mirror", `sessions/${session}/journal`]) rmSync(join(annal.home, gone), { recursive: true });
    const partly = await annal.run("repair", "--from", "old.events");
    expect([partly.status, partly.stdout.includes("Not recovered: event")]).to.eql([3, true]);
    expect(existsSync(join(annal.home, "mirror", session))).to.equal(true);
  });
});

describe("annal verify, given another of Annal's files", () => {
  it("names its kind and the way out", async () => {
    const annal = new Annal({}, PASSWORD);
    await annal.ok("run", "--model", "demo", "--continue", "hello");
    await annal.ok("backup", "chat.annal");
    for (const file of ["chat.jsonl", "chat.html", "chat.md"]) await annal.ok("export", "-o", file);
    const expected = {
      "chat.annal": /is a bundle.*`annal import FILE`/,
      "chat.jsonl": /is a list of messages.*--format events/,
      "chat.html": /is a web page.*--format events/,
      "chat.md": /is a Markdown export.*--format events/,
    };
    for (const [file, words] of Object.entries(expected)) {
      const { status, stderr } = await annal.run("verify", file);
      expect(stderr).to.match(words);
      expect(status).to.equal(2);
    }
    const line = 'cat chat.annal | "$0" "$1" verify /dev/stdin';
    const piped = spawnSync("sh", ["-c", line, process.execPath, PROGRAM], { cwd: annal.cwd, env: annal.env });
    expect(String(piped.stderr)).to.match(expected["chat.annal"]);
  });
});
