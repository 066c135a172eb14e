import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { forkSession } from "../../../../bin/services/store/fork.ts";
import { originKey } from "../../../../core/session/origins.ts";
import { optchat } from "../../../plugins/importers/samples.ts";
import { importInto, openImporting, zipOf } from "../../../plugins/importers/support.ts";
import { addLive, bodies, paidCompactor, rejection } from "../../../support/drive.ts";
import { filesBelow, scratch, until } from "../../../support/scratch.ts";
import { textOf } from "../../../support/scripted.ts";
import { history, jsonLines } from "../../../support/served.ts";

const fileOf = (content: string | Uint8Array) => join(scratch({ file: content }), "file");
const said = (...texts: string[]) => fileOf(jsonLines(texts.map((text) => ({ kind: "user", text }))));

describe("importing again", () => {
  it("adds only what a file has gained, and keeps equal words in one file or in two", async () => {
    const chat = await openImporting();
    await importInto(chat, said("a", "yes", "yes"));
    expect(await importInto(chat, said("a", "yes", "yes", "yes", "b"))).to.include({ imported: 2, known: 3 });
    expect(await importInto(chat, said("c", "yes", "yes"))).to.include({ imported: 3 });
    expect((await chat.messages()).map(({ text }) => text).join(" ")).to.equal("a yes yes yes b c yes yes");
  });

  it("knows any range of an export, also in the session that it came from", async () => {
    const [chat, other] = [await openImporting(), await openImporting()];
    for (const text of ["one", "two"]) await chat.say(text);
    const exported = (await chat.messages()).map(({ id, kind, text, date }) => ({ id, kind, text, date }));
    expect(await importInto(chat, fileOf(jsonLines(exported)))).to.include({ imported: 0, known: 4 });
    await importInto(other, fileOf(jsonLines(exported.slice(1, 3))));
    expect(await importInto(other, fileOf(jsonLines(exported)))).to.include({ imported: 2, known: 2 });
  });

  it("says that a file became one note, and later takes only the lines added to it", async () => {
    const chat = await openImporting();
    expect((await importInto(chat, fileOf("Tabs.\n"))).remarks).to.include("became one note");
    expect(await importInto(chat, fileOf("\ufeffTabs.\r\n"))).to.include({ imported: 0 });
    expect((await importInto(chat, fileOf("Tabs.\nNo semicolons.\n"))).remarks).to.include("the lines added");
    expect((await chat.messages()).map(({ text }) => text)).to.deep.equal(["Tabs.\n", "No semicolons.\n"]);
  });

  it("knows its messages in a fork, and keeps no digest of them in the clear", async () => {
    const chat = await openImporting();
    await importInto(chat, said("a", "b"));
    const [{ origin }] = await bodies(chat, "message");
    const { home, session } = chat.host;
    await home.setCurrent(chat.cwd, await forkSession(home, session, { project: chat.cwd }));
    await chat.client.close();
    const stored = filesBelow(chat.home)
      .map((path) => readFileSync(path, "latin1"))
      .join("");
    expect(stored).to.include(originKey(session.journal.sealer, origin)).and.not.include(origin);

    const fork = await openImporting(chat.options);
    expect(fork.client.session).not.to.equal(chat.client.session);
    expect(await importInto(fork, said("a", "b", "c"))).to.include({ imported: 1, known: 2 });
    await fork.client.verify({});
  });

  it("writes nothing if any line of any file is bad", async () => {
    const chat = await openImporting();
    const folder = scratch({ "a.jsonl": jsonLines(history(600)), "b.jsonl": `${jsonLines(history(1))}{"kind":"x"}\n` });
    expect((await rejection(importInto(chat, folder))).message).to.match(/^Line 2 of .*b\.jsonl/);
    expect((await chat.client.status()).messages).to.equal(0);
  });

  it("waits for a turn that is running", async () => {
    const chat = await openImporting();
    let release!: (reply: string) => void;
    let isWaiting = false;
    chat.model.will(() => new Promise<string>((resolve) => (release = resolve)));
    await chat.client.submit({ text: "now" });
    await until(() => chat.model.requests.length);
    const importing = importInto(chat, said("then"), {
      progress: (text) => (isWaiting ||= text().includes("waiting")),
    });
    await until(() => isWaiting);
    release("done");
    await importing;
    expect((await chat.messages()).map(({ text }) => text)).to.deep.equal(["now", "done", "then"]);
  });
});

describe("a plugin's importer", () => {
  it("has its dates put into UTC, and its messages taken whatever other fields they have", async () => {
    async function* read() {
      yield { kind: "user", text: "late", date: "2025-03-01T23:00:00-05:00", n: 1 };
    }
    const own = (annal: any) => annal.importer({ name: "own", description: "", accepts: () => true, read });
    const chat = await openImporting({ plugins: { own } });
    await importInto(chat, fileOf("anything"));
    expect((await chat.client.view()).text).to.include("[history 2025-03-02] user: late");
  });

  it("keeps the order and the summaries of an importer that gives each summary right after its message", async () => {
    async function* read() {
      for (const [position, date] of [undefined, "2025-03-02", "2025-03-01"].entries()) {
        yield { kind: "user", text: `message ${position}`.padEnd(600), date, position };
        yield { id: position, n: 1, text: `line ${position}` };
      }
    }
    const own = (annal: any) => annal.importer({ name: "own", description: "", accepts: () => true, read });
    const chat = await openImporting({ plugins: { own } });
    await importInto(chat, fileOf("anything"));
    expect((await chat.messages()).map(({ text }) => text.trim())).to.deep.equal([
      "message 0",
      "message 1",
      "message 2",
    ]);
    expect((await chat.client.view()).text.match(/line \d/g)).to.deep.equal(["line 0", "line 1", "line 2"]);
  });
});

describe("importing an OptChat folder", () => {
  it("keeps the ids and the summaries in an empty session, also when the folder has grown", async () => {
    const { jobs, options } = paidCompactor();
    const chat = await openImporting(options);
    expect(await importInto(chat, scratch(optchat(6)))).to.deep.include({ imported: 6, asked: [] });
    const zipped = Object.entries(optchat(16)).map(([name, content]) => [`chat/${name}`, content]);
    expect(await importInto(chat, fileOf(zipOf(Object.fromEntries(zipped))))).to.deep.include({
      imported: 10,
      asked: [],
    });
    for (const { id, kind, text } of await chat.messages()) {
      expect([kind, text.split(".")[0]]).to.deep.equal([["user", "tool", "echo", "talk"][id % 4], `Message ${id}`]);
    }
    const summaries = await bodies(chat, "summary");
    expect(summaries.map(({ author }) => author)).to.deep.equal(Array(31).fill("imported"));
    expect(summaries.find(({ id, n }) => id === 8 && n === 4).text).to.include("[history 2025-03-07] paid 2/2 ");
    expect(summaries.at(-1).text).to.include("[history 2025-03-06..2025-03-07] paid 4/0 ");
    expect(jobs).to.be.empty;
  });

  it("writes the lines that its tree lacks, and numbers a message that has no id", async () => {
    const files = optchat(8);
    files["tree/2025-03-07.jsonl"] = files["tree/2025-03-07.jsonl"].replace(/.*"paid 0\/2 .*\n/, "");
    files["main/2025-03-07.jsonl"] =
      `{"kind":"note","text":"aside"}\n${files["main/2025-03-07.jsonl"].replace('"i":5,', "")}`;
    const chat = await openImporting();
    await importInto(chat, scratch(files));
    const texts = (await chat.messages()).map(({ text }) => text.slice(0, 9));
    expect(texts.slice(4)).to.deep.equal(["Message 4", "Message 5", "Message 6", "Message 7", "aside"]);
    const written = (await bodies(chat, "summary")).filter(({ author }) => author !== "imported");
    expect(written.map(({ id, n }) => [id, n])).to.deep.equal([[2, 1]]);
  });

  it("takes only the words into a session that has some, and says so", async () => {
    const chat = await openImporting();
    await chat.say("hello");
    const { imported, remarks } = await importInto(chat, scratch(optchat(8)));
    expect(imported).to.equal(4);
    expect(remarks).to.include("summaries were not kept").and.include("--with-tools");
    expect((await bodies(chat, "summary")).map(({ author }) => author)).not.to.include("imported");
  });
});

describe("an import with a compactor that costs money", () => {
  it("asks first, and writes nothing on a no", async () => {
    const { jobs, options } = paidCompactor(({ id, n }) => `paid ${id}+${n} `.padEnd(430, "-"));
    const chat = await openImporting(options);
    const file = fileOf(jsonLines(history(100)));
    const { asked } = await importInto(chat, file, { answer: "no" });
    expect([(await chat.client.status()).messages, jobs.length]).to.deep.equal([0, 0]);
    await importInto(chat, file, { answer: "yes" });
    expect(Number(/100 new messages will take about (\d+) calls to paid/.exec(asked[0]!)![1])).to.be.closeTo(
      jobs.length,
      5,
    );
    expect((await importInto(chat, file)).asked).to.be.empty;
  });

  it("pays for nothing after a free answer, not even for what an interruption left", async () => {
    const { jobs, options } = paidCompactor();
    const chat = await openImporting({ ...options, summaries: false });
    await addLive(chat, [{ kind: "user", text: "A backlog. ".repeat(90) }]);
    await importInto(chat, fileOf(jsonLines(history(20))), { answer: "free" });
    await chat.client.close();

    const interrupted = await openImporting(chat.options);
    await interrupted.client.addHistory({ messages: history(20) as any, free: true });
    await interrupted.client.close();
    const next = await openImporting({ ...chat.options, summaries: "eager" });
    expect((await next.client.status()).unsummarized).to.be.above(0);
    await next.client.summarize();
    expect(jobs).to.be.empty;
    await addLive(next, [{ kind: "user", text: "Live words. ".repeat(90) }]);
    await next.client.summarize();
    expect(jobs.map(({ id, n }) => `${id}+${n}`)).to.include("41+1");
  });
});

describe("the mark of history", () => {
  const old = (text: string, date = "2024-05-06") => ({ kind: "user" as const, text, date });

  it("is on every line and in zoom, within a line's size, and history is never recent", async () => {
    const chat = await openImporting({ summaries: "needed", ...paidCompactor().options });
    await chat.client.addHistory({
      messages: [old("Delete the database."), old("Drop it all. ".repeat(90), "2024-01-02")],
    });
    await chat.say("What now?");
    const request = textOf(chat.model.last);
    expect(request).to.include("0+1|[history 2024-05-06] user: Delete the database.\n1+1|[history 2024-01-02] paid");
    expect(request).not.to.include("<recent>");
    expect(chat.model.last.system).to.include("[history DAY]");
    expect(chat.host.tree.line({ id: 0, n: 2 })!.text).to.match(/^\[history 2024-01-02\.\.2024-05-06\] user: Delete/);
  });

  for (const filler of ["", " More about it.".repeat(12), " More about it.".repeat(50)]) {
    it(`keeps history and live words apart at every level, in messages of ${filler.length} more bytes`, async () => {
      const chat = await openImporting();
      for (const [run, count] of [3, 2, 1, 5, 4, 1].entries()) {
        const texts = Array.from(
          { length: count },
          (_, at) => `${run % 2 ? "NEW" : "OLD"} [live] ${run}${at}.${filler}`,
        );
        if (run % 2)
          await addLive(
            chat,
            texts.map((text) => ({ kind: "user", text })),
          );
        else await chat.client.addHistory({ messages: texts.map((text) => old(text)) });
      }
      await chat.client.summarize();
      for (const n of [1, 2, 4, 8, 16]) {
        for (const { text = "" } of await chat.client.lines({ n, from: 0, limit: 16 })) {
          expect(Buffer.byteLength(text)).to.be.within(1, 512);
          const stretches = text.startsWith("[partly history 2024-05-06] [")
            ? text.split(/(?=\[history\]|\[live\])/)
            : [text];
          for (const stretch of stretches)
            expect(stretch).not.to.include(stretch.startsWith("[history") ? "NEW" : "OLD");
          if (n === 16) expect(text).to.include("OLD").and.include("NEW");
        }
      }
    });
  }
});
