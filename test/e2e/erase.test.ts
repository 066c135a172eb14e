import { expect } from "chai";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AnthropicServer, call } from "../support/anthropic-server.ts";
import { Annal, PROGRAM } from "../support/cli.ts";
import { TestEditor } from "../support/editor.ts";
import { filesIn, pdf, png } from "../support/media.ts";
import { KEYS, TestTerminal } from "../support/terminal.ts";
import { tracesOf } from "../support/traces.ts";

const SECRET = "violet-anchor-4471";
const STAND_IN = "changed by an erasure";

async function chatWith(...lines: string[]) {
  const annal = Annal.withDemo();
  await annal.pipe(lines.map((line) => `${line}\n`).join(""));
  return annal;
}

const textsOf = async (annal: Annal) =>
  (await annal.exported("jsonl")).filter(({ kind }) => kind === "user").map(({ text }) => text);

describe("annal erase", () => {
  it("shows where a piped text is, asks, erases it, and marks the stand-ins everywhere", async () => {
    const annal = await chatWith(
      "I only say [erased] here.",
      `The door code is ${SECRET}.`,
      `/rename On ${SECRET}`,
      "/export",
    );
    const { session } = await annal.json("status");
    mkdirSync(join(annal.home, "aside", `${session}-old`), { recursive: true });

    const refused = await annal.pipe(`${SECRET}\n`, "erase", "--json");
    expect([refused.status, JSON.parse(refused.stdout).erased]).to.eql([1, false]);
    expect(refused.stderr).to.match(/"On \[erased\]": \d messages?, .*1 title/);
    for (const said of ["The door code is [erased].", "1 old store", "1 export", "add --yes"])
      expect(refused.stderr).to.contain(said);
    expect(tracesOf(SECRET, annal.home)).not.to.be.empty;

    const done = await annal.pipe(`\ufeff${SECRET}\r\n`, "erase", "--yes");
    expect(done.status, done.stderr).to.equal(0);
    expect(done.stdout).to.match(
      /^Erased from \d+ events of 1 session\.\nNot reached:\n.*project's own files.*change that now/s,
    );
    expect(JSON.stringify([refused, done])).not.to.contain(SECRET);
    expect([tracesOf(SECRET, annal.home), readdirSync(join(annal.home, "exports"))]).to.eql([[], []]);

    const users = (await annal.exported("jsonl")).filter(({ kind }) => kind === "user");
    expect(users.map(({ erased }) => erased)).to.eql([undefined, true]);
    const { id } = users[1];
    expect(await annal.ok("verify")).to.match(/Text, or a digest of it, was erased from \d+ events, on \d{4}-/);
    const listed = await annal.ok("inspect");
    expect(listed).to.contain("message  0 user: I only").and.contain(`message  (${STAND_IN}) ${id} user`);
    const request = await annal.run("inspect", "--request", [...listed.matchAll(/(\d+) +\S+ +request/g)].at(-1)![1]!);
    expect([request.status, request.stderr.includes(`This request has been ${STAND_IN}`)]).to.eql([0, true]);
    const headings = (await annal.ok("export", "--format", "markdown")).match(/^## User.*/gm)!;
    expect(headings.map((heading) => heading.includes(STAND_IN))).to.eql([false, true]);
    const html = await annal.ok("export", "--format", "html");
    const isMarked = (anchor: string) =>
      new RegExp(`id="${anchor}">\\s*<header>(.*?)</header>`, "s").exec(html)![1]!.includes(STAND_IN);
    expect(["m0", `m${id}`, "l0-1", `l${id}-1`].map(isMarked)).to.eql([false, true, false, true]);
    const hits = await annal.ok("recall", "door code or only say");
    expect([0, id].map((each) => new RegExp(`^${each} user.*${STAND_IN}`, "m").test(hits))).to.eql([false, true]);
    expect(await annal.ok("zoom", String(id), "2")).to.contain("which changed the line above");
  });

  it("refuses a text among its arguments without repeating it, and input that is no text", async () => {
    const annal = await chatWith("Hello.");
    for (const args of [[SECRET], ["--", SECRET], [`--${SECRET}`], ["--message", SECRET]]) {
      const { status, stderr } = await annal.run("--yes", "erase", ...args);
      expect([status, stderr.includes("shell's history"), stderr.includes(SECRET)], stderr).to.eql([2, true, false]);
    }
    expect((await annal.pipe(" \r\n", "erase", "--yes")).stderr).to.contain("No text was given");
    expect((await annal.pipe(Buffer.from(`\ufeff${SECRET}`, "utf16le"), "erase")).stderr).to.contain("not UTF-8");
    expect((await annal.run("run", `/erase ${SECRET}`)).status).to.equal(2);
    expect((await annal.pipe(`/erase\n${SECRET}\n`)).status).to.equal(1);
    expect(tracesOf(SECRET, annal.home)).to.eql([]);
  });

  it("takes a whole message, a text that no event holds, and asks more plainly about a common one", async () => {
    const annal = await chatWith("My salary is ninety thousand.");
    const done = await annal.pipe("y\n", "erase", "--message", "0", "--json");
    expect(JSON.parse(done.stdout)).to.include({ erased: true, complete: true });
    expect(await textsOf(annal)).to.eql(["[message erased]"]);
    const nowhere = await annal.pipe(SECRET, "erase", "--yes");
    expect([nowhere.status, nowhere.stderr.includes("not found in this project")]).to.eql([0, true]);

    const history = Array.from({ length: 100 }, (_, at) =>
      JSON.stringify({ kind: "user", text: `A common word, ${at}.`, date: "2024-01-01T00:00:00Z" }),
    );
    const other = Annal.withDemo({ "old.jsonl": history.join("\n") });
    await other.ok("import", "old.jsonl", "--yes");
    const terminal = new TestTerminal(other, { args: ["erase"] });
    await terminal.shows("it is not shown");
    terminal.send("common");
    await terminal.shows("Change all 100 messages? [all/N]");
    terminal.send("y");
    await terminal.shows("Nothing was erased; answer all, or add --yes");
  });

  it("reads several pasted lines unseen, and asks on the terminal when the text is piped", async () => {
    const annal = await chatWith("Here: first half second half.", `And ${SECRET}.`);
    const hidden = new TestTerminal(annal, { args: ["erase"] });
    await hidden.shows("it is not shown");
    hidden.paste("first half\nsecond half\n");
    hidden.type(KEYS.enter);
    await hidden.shows("Its 2 lines are one text", "for good? [y/N]");
    hidden.send("y");
    expect([(await hidden.exited()).exitCode, hidden.raw.includes("half")]).to.eql([0, false]);

    const command = ["sh", "-c", `printenv CODE | "$0" "$1" erase`, process.execPath, PROGRAM];
    const piped = new TestTerminal(annal.with({ CODE: SECRET }), { command });
    await piped.shows("for good? [y/N]");
    piped.send("y");
    expect([(await piped.exited()).exitCode, piped.raw.includes("Erasing")]).to.eql([0, true]);
    expect(await textsOf(annal)).to.eql(["Here: [erased].", "And [erased]."]);
  });

  it("scans every session for what would be masked today, reveals none of it, and erases what is chosen", async () => {
    const [first, second] = ["Zq7xK2mP9wL4vB8n", "Hj3dF6sA1gT5yU0c"];
    const annal = await chatWith(`Log in with ${first} or ${second} today.`);
    await annal.pipe(`/new --side About ${first}\nAgain ${first}, and DB_PASSWORD=orchid for the orchid shop.\n`);
    expect(await annal.ok("erase", "--scan")).to.contain("No likely secret");

    const knowing = annal.with({ API_TOKEN: first, OTHER_SECRET: second, DB_PASSWORD: "orchid" });
    const listed = await knowing.run("erase", "--scan", "--json");
    const { secrets } = JSON.parse(listed.stdout);
    expect([listed.status, secrets.map(({ sessions }: any) => sessions.length)]).to.eql([1, [2, 1, 1]]);
    expect(listed.stderr).to.contain("1. A value of 16 characters").and.contain("Log in with [this one] or *** today.");
    expect(JSON.stringify(listed)).not.to.match(/Zq7x|Hj3d|=orchid/);

    const terminal = new TestTerminal(knowing, { args: ["erase", "--scan"] });
    await terminal.shows("[numbers/all/NONE]");
    terminal.send("1, 3");
    await terminal.shows("[y/N]");
    terminal.send("y");
    expect([(await terminal.exited()).exitCode, /Zq7x|Hj3d/.test(terminal.raw)]).to.eql([0, false]);
    const isLeft = (text: string) => tracesOf(text, annal.home).length > 0;
    expect([first, second, "=orchid", "orchid shop"].map(isLeft)).to.eql([false, true, false, true]);
  });

  it("sends a provider no emptied file or text, and shows both in an export and an editor", async () => {
    const server = await AnthropicServer.start();
    const env = { ANTHROPIC_API_KEY: server.key, ANTHROPIC_BASE_URL: server.url, ANNAL_COMPACTOR: "extractive" };
    const annal = new Annal({ "a.png": png(8, 8), "b.pdf": pdf([["The total is 4711."]]) }, env);
    server.will("Seen.", "Fine.");
    await annal.pipe("@a.png @b.pdf\n/status\nyes\n");
    const { stdout } = await annal.run("erase", "--message", "0", "--yes");
    expect(stdout).to.contain("The providers that the chat was sent to: anthropic.");
    await annal.ok("erase", "--message", "2", "--yes");
    expect(await annal.ok("export", "--format", "html"))
      .to.contain("A picture was erased")
      .and.contain("A PDF was erased");

    server.will(call("zoom", { id: 0, n: 1 }), "Gone.");
    const editor = await TestEditor.start(annal);
    const { session } = await annal.json("status");
    await editor.load(session);
    expect(editor.text("agent_thought_chunk")).to.equal(
      `Message 0, which follows, was ${STAND_IN}.\n\nMessage 2 was ${STAND_IN}.\n\n`,
    );
    await editor.prompt(session, `/erase ${SECRET}`);
    expect(editor.text()).to.contain("no hidden prompt");
    await editor.prompt(session, "Look again.");
    const { body } = server.requests.at(-1)!;
    expect(filesIn(body)).to.eql([]);
    expect(JSON.stringify(body))
      .to.contain("The user has erased text")
      .and.not.match(/"text":""|4711/);
  });

  it("names a session that it could not reach, and says so in its exit status", async () => {
    const annal = await chatWith(`The code is ${SECRET}.`);
    const { session } = await annal.json("new", "--side");
    await annal.ok("run", "--session", session, `Also ${SECRET}.`);
    const journal = join(annal.home, "sessions", session, "journal");
    for (const name of readdirSync(journal))
      if (name.startsWith("MANIFEST")) writeFileSync(join(journal, name), "broken");
    const { status, stdout } = await annal.pipe(SECRET, "erase", "--yes");
    expect(status).to.equal(5);
    expect(stdout)
      .to.contain("but not everywhere")
      .and.contain(`- Session ${session.slice(0, 8)} could not be erased`);
  });
});
