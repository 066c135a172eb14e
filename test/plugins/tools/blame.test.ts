import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { connect, Host, type Plugin } from "../../../core/index.ts";
import { pluginStoreOf } from "../../../core/api/plugin-store.ts";
import { blame } from "../../../plugins/lib/blame.ts";
import { PLAIN_EDITS, play, PLUGINS, scoreOf } from "../../bench/blame/history.ts";
import { type Chat, type ChatOptions, openChat } from "../../support/chat.ts";
import { results } from "../../support/drive.ts";
import { commitAll, git } from "../../support/sandbox.ts";
import { afterTest, scratch, until, writeFiles } from "../../support/scratch.ts";
import { call, ScriptedModel } from "../../support/scripted.ts";
import { slowIt } from "../../support/size.ts";

const open = (files: Record<string, string> = {}, options: ChatOptions = {}) =>
  openChat({ plugins: PLUGINS, flags: { mode: "auto" }, cwd: scratch(files), summaries: "needed", ...options });
const read = (chat: Chat, name: string) => readFileSync(join(chat.cwd, name), "utf8");
const byHand = (chat: Chat, name: string, change: (text: string) => string) =>
  writeFiles(chat.cwd, { [name]: change(read(chat, name)) });
const write = (path: string, content: string) => call("write", { path, content });
const edit = (path: string, old: string, text: string) => call("edit", { path, old, new: text });
const shell = (command: string) => call("shell", { command });

async function ask(chat: Chat, request: string, ...calls: ReturnType<typeof call>[]) {
  chat.model.will(...calls, `Did ${request}.`);
  await chat.say(request);
}

/** Each line's request, which is one letter, or a dot. */
async function authors(chat: Chat, name: string) {
  const { origins, lines } = await blame(chat.client, { path: join(chat.cwd, name), text: read(chat, name) });
  return lines.map((index) => origins[index ?? -1]?.prompt ?? ".").join("");
}

/** A session beside the main chat, as in a split. Closing it sends its report. */
async function splitOf(main: Chat) {
  const launch = { cwd: main.cwd, flags: { mode: "auto" as const }, attended: false };
  const session = await main.host.home.create(main.cwd, { visibility: "private", side: true });
  const client = connect(new Host(session, main.setup, launch), launch);
  afterTest(() => client.close());
  await client.start({ summaries: "needed" });
  return { client, say: async (text: string) => client.result(await client.submit({ text })) };
}

const RETRY = `function retry(send, limit) {
  if (limit > 0) {
    return send('again', limit => limit - 1);
  }
  return null;
}
`;
const CACHE = `function cached(store, key) {
  if (store.has(key)) {
    return store.get(key).value;
  }
  return null;
}
`;
const numbered = (count: number, word = "value") =>
  Array.from({ length: count }, (_, at) => `export const ${word}${at} = compute(${at}, "entry");\n`).join("");

describe("blame", () => {
  it("follows lines through a formatter, a move and a rename, and gives up those that were changed by hand", async () => {
    const chat = await open();
    await ask(chat, "A", write("a.js", RETRY));
    await ask(chat, "B", edit("a.js", "limit > 0", "limit > 1"));
    byHand(chat, "a.js", (text) => CACHE + text);
    expect(await authors(chat, "a.js")).to.equal("......ABAAAA");

    const wrapped = `return send(\n\t\t\t"again",\n\t\t\t(limit) => limit - 1,\n\t\t)`;
    byHand(chat, "a.js", (text) =>
      (text.slice(CACHE.length) + CACHE)
        .replace(/return send.*/, wrapped)
        .replaceAll("  ", "\t")
        .replaceAll(";", ""),
    );
    renameSync(join(chat.cwd, "a.js"), join(chat.cwd, "b.js"));
    expect(await authors(chat, "b.js")).to.equal("ABAAAAAAA......");

    const formatted = read(chat, "b.js");
    for (const [from, to] of [
      ["send, limit", "send"],
      ["function retry", "export function retry"],
      ["limit) {", "limit) { // mine"],
    ]) {
      writeFiles(chat.cwd, { "b.js": formatted.replace(from!, to!) });
      expect(await authors(chat, "b.js"), to).to.equal(".BAAAAAAA......");
    }
  });

  it("counts an edit that changes only indentation or punctuation, unless a formatter may have made it", async () => {
    const chat = await open();
    await ask(
      chat,
      "A",
      write("a.py", "def close(socket):\n    if socket:\n        flush(socket)\n        log('all done')\n"),
    );
    await ask(chat, "B", edit("a.py", "        log(", "    log("));
    await ask(chat, "C", shell("sed -i 's/    /  /g' a.py"));
    expect(await authors(chat, "a.py")).to.equal("AAAB");
    await ask(chat, "D", edit("a.py", "all done", "all, done"));
    expect(await authors(chat, "a.py")).to.equal("AAAD");
  });

  it("gives a brace to whoever wrote its block, and does not claim a copy or a like line elsewhere", async () => {
    const chat = await open();
    await ask(chat, "A", write("a.js", RETRY));
    byHand(chat, "a.js", (text) =>
      text.replace("  return null", "  if (send) {\n    return null;\n  }\n  return null"),
    );
    expect(await authors(chat, "a.js")).to.equal("AAAA...AA");
    writeFiles(chat.cwd, { "copy.js": RETRY, "own.js": CACHE });
    writeFiles(chat.cwd, { "a.js": RETRY });
    expect([await authors(chat, "copy.js"), await authors(chat, "own.js")]).to.eql(["......", "......"]);
    writeFiles(chat.cwd, { "a.js": "// moved\n", "own.js": CACHE + RETRY });
    expect(await authors(chat, "own.js")).to.equal("......AAAAAA");
  });

  it("tells a block from its copy, and a new block's brace from the one beside it", async () => {
    const chat = await open();
    const block = numbered(4, "shared");
    await ask(chat, "A", write("a.js", `${block}${RETRY}${CACHE}`));
    await ask(chat, "B", edit("a.js", "function cached", `${block}function cached`));
    byHand(chat, "a.js", (text) => text.replace(/(retry[^]*)shared2/, "$1mine"));
    expect(await authors(chat, "a.js")).to.equal("AAAAAAAAAABB.BAAAAAA");
    byHand(chat, "a.js", () => `${block}${RETRY}${CACHE}`);
    expect(await authors(chat, "a.js")).to.equal("A".repeat(16));

    await ask(chat, "C", write("b.js", "function run() {\n  if (ready) {\n    start(engine);\n  }\n}\n"));
    await ask(chat, "D", edit("b.js", "    start(engine);\n  }", "    if (safe) {\n      start(engine);\n  }\n  }"));
    expect(await authors(chat, "b.js")).to.equal("CCDCDCC");
  });

  it("covers what commands write, but not what they format, move or bring in from git", async () => {
    const chat = await open({ "mine.js": CACHE });
    commitAll(chat.cwd);
    git(chat.cwd, "checkout", "-qb", "theirs");
    writeFiles(chat.cwd, { "theirs.js": numbered(3) });
    git(chat.cwd, "add", "-A");
    git(chat.cwd, "commit", "-qm", "Theirs");
    git(chat.cwd, "checkout", "-q", "main");
    await ask(chat, "A", shell(`cat > a.js <<'END'\n${RETRY}END`));
    await ask(chat, "B", shell(`sed -i "s/  /\\t/g; s/;//; s/'/\\"/g" a.js mine.js`), shell("mv a.js b.js"));
    await ask(chat, "C", shell("git merge -q theirs && echo 'merged by the agent' > note"));
    const names = ["b.js", "mine.js", "theirs.js", "note"];
    expect(await Promise.all(names.map((name) => authors(chat, name)))).to.eql(["AAAAAA", "......", "...", "C"]);
  });

  it("claims of a background command's changes only those that it spells out", async () => {
    const chat = await open();
    const wait = "until [ -e go ]; do sleep 0.02; done";
    const command = `${wait}; seq 100000 100002 > counted; echo 'written in the background' > said; touch done`;
    await ask(chat, "A", call("shell_start", { command }));
    writeFiles(chat.cwd, { go: "" });
    await until(() => existsSync(join(chat.cwd, "done")));
    await ask(chat, "B");
    expect([await authors(chat, "said"), await authors(chat, "counted")]).to.eql(["A", "..."]);
  });

  it("names a split's request, but not to an outsider", async () => {
    const chat = await open();
    await ask(chat, "Hello");
    const split = await splitOf(chat);
    chat.model.will(write("a.js", RETRY), "Wrote it.");
    await split.say("S");
    await until(() => chat.host.home.list([split.client.session])[0]!.messages === 4);
    expect(await authors(chat, "a.js")).to.equal("SSSSSS");
    await split.client.close();
    for (const outsider of [false, true]) {
      chat.model.will(call("why", { path: "a.js", line: 1 }), "ok");
      await chat.client.result(await chat.client.submit({ text: "Why?", outsider }));
    }
    const [owner, outsider] = (await results(chat)).map(({ text }) => text);
    expect(owner).to.include("The user asked:\nS\n");
    expect(outsider).to.include("no request is known");
  });

  it("tells a hosted model nothing of a chat or a split that has stayed on the user's own server", async () => {
    const vendor = new ScriptedModel("vendor");
    const hosted: Plugin = (annal) =>
      vendor.plugin({ ...annal, provider: (each) => annal.provider({ ...each, login: (() => {}) as never }) }, {});
    for (const isMainKept of [true, false]) {
      const chat = await open({}, { plugins: { ...PLUGINS, hosted } });
      await chat.client.set({ model: `${isMainKept ? "scripted" : "vendor"}/model` });
      await chat.say("Hello");
      const split = await splitOf(chat);
      await split.client.set({ model: `${isMainKept ? "vendor" : "scripted"}/model` });
      const [kept, asking] = isMainKept ? [chat, split] : [split, chat];
      chat.model.will(write("a.js", RETRY), "Quillon is served.");
      await kept.say("Retry for Quillon");
      await split.client.report();
      vendor.will(call("why", { path: "a.js", line: 1 }), "ok");
      await asking.say("Why?");
      expect(JSON.stringify(vendor.last.entries)).to.include("no request is known");
      expect(await authors(chat, "a.js")).to.equal("Retry for Quillon".repeat(6));
    }
    expect(JSON.stringify(vendor.requests)).not.to.include("Quillon");
  });

  it("forgets a turn that is undone, until it is redone", async () => {
    const chat = await open();
    await ask(chat, "A", write("a.js", RETRY));
    await ask(chat, "B", edit("a.js", "limit > 0", "limit > 1"));
    await ask(chat, "C", edit("a.js", "limit > 1", "limit > 0"));
    const seen = [];
    for (const name of ["undo", "undo", "redo", "redo"]) {
      await chat.client.command({ name, args: "" });
      seen.push(await authors(chat, "a.js"));
    }
    expect(seen).to.eql(["ABAAAA", "AAAAAA", "ABAAAA", "ACAAAA"]);
  });

  it("reads CRLF and a byte order mark, and leaves out only the line with a masked secret", async () => {
    const chat = await open({ "a.js": `\ufeff${CACHE.replaceAll("\n", "\r\n")}` });
    chat.model.mask("made-up-secret-value");
    await ask(chat, "A", edit("a.js", "function cached", "// first\nfunction cached"), edit("a.js", ".value", ".data"));
    expect(await authors(chat, "a.js")).to.equal("A..A...");
    await ask(
      chat,
      "B",
      shell(`printf 'const host = "example";\\nconst key = "made-up-%s-value";\\nconst port = 8080;\\n' secret > b.js`),
    );
    expect(await authors(chat, "b.js")).to.equal("B.B");
  });

  slowIt("has every line of a diff that the journal clips", async () => {
    const chat = await open({ "old.js": numbered(3000) });
    const runs = async (name: string) =>
      (await authors(chat, name)).match(/(.)\1*/g)!.map((run) => `${run[0]}${run.length}`);
    await ask(chat, "A", write("new.js", numbered(3000, "fresh")), write("same.txt", "again and again\n".repeat(5000)));
    await ask(chat, "B", write("old.js", numbered(1000) + numbered(2500, "other")));
    await ask(chat, "C", shell("seq -f 'line %g of a generated table' 3000 > table"));
    await ask(
      chat,
      "D",
      call("patch", {
        changes: ["one", "two", "three"].map((path) => ({ action: "add", path, content: numbered(900, path) })),
      }),
    );
    const names = ["new.js", "same.txt", "old.js", "table", "two", "three"];
    expect(await Promise.all(names.map(runs))).to.eql([
      ["A3000"],
      ["A5000"],
      [".1000", "B2500"],
      ["C3000"],
      ["D900"],
      ["D900"],
    ]);
  });

  it("gives the same answers from a lost or damaged index, and none from imported history", async () => {
    const chat = await open({ "old.js": CACHE });
    const imported = [
      { kind: "user", text: "I" },
      { kind: "tool", text: `write ${JSON.stringify({ path: "old.js", content: CACHE })}` },
    ] as const;
    await chat.client.addHistory({ messages: [...imported] });
    await ask(chat, "A", write("a.js", RETRY));
    const store = pluginStoreOf(chat.home, chat.host.session.journal, "annal.blame");
    for (const spoil of [async () => {}, () => store.delete("index"), () => store.set("chunk 0", Uint8Array.of(1))]) {
      await spoil();
      expect([await authors(chat, "a.js"), await authors(chat, "old.js")]).to.eql(["AAAAAA", "......"]);
    }
  });

  it("does not read a long import, and misses nothing around it", async () => {
    const chat = await open();
    const addHistory = () =>
      chat.client.addHistory({
        messages: Array.from({ length: 600 }, (_, at) => ({ kind: "user", text: `old ${at}` })),
      });
    await ask(chat, "A", write("a.js", RETRY));
    await ask(chat, "B", edit("a.js", "limit > 0", "limit > 1"), write("b", "b"));
    await addHistory();
    await chat.client.command({ name: "undo", args: "" });
    await addHistory();
    await ask(chat, "C", edit("a.js", "null", "false"));
    writeFiles(chat.cwd, { b: "b" });
    const { session } = chat.host;
    const seqs: number[] = [];
    session.event = (seq) => (seqs.push(seq), session.journal.read(seq) as never);
    expect([await authors(chat, "a.js"), await authors(chat, "b")]).to.eql(["AAAACA", "."]);
    expect(seqs.length).to.be.within(1, 500);
  });

  it("tells the agent the request and the reply, and nothing of the file or of one elsewhere", async () => {
    const chat = await open();
    await ask(chat, "A", write("a.js", RETRY));
    byHand(chat, "a.js", (text) => `${text}mine();\n`);
    const elsewhere = join(scratch({ "b.js": RETRY }), "b.js");
    await ask(
      chat,
      "B",
      call("why", { path: "a.js", line: 2, end: 99 }),
      call("why", { path: "a.js", line: 8 }),
      call("why", { path: elsewhere, line: 1 }),
    );
    const [, found, past, refused] = (await results(chat)).map(({ text }) => text);
    expect(found).to.match(
      /^Lines 2-6: message 0, \d{4}-\d\d-\d\d\. The user asked:\nA\nThe reply was:\nDid A\.\n\nLine 7: no request is known/,
    );
    expect(past).to.equal("a.js has no line 8; it has lines 1 to 7.");
    expect(refused).to.equal(`${elsewhere} is no file of the project.`);
  });

  slowIt("is right for 95% of the agent's lines in a generated history, and wrong for under 1%", async () => {
    const { agents, right, wrong, claimed } = await scoreOf(await play(7, 40, PLAIN_EDITS));
    expect(agents).to.be.above(200);
    expect(right / agents).to.be.at.least(0.95);
    expect((wrong + claimed) / agents).to.be.below(0.01);
    const withCopies = await scoreOf(await play(7, 40));
    expect(withCopies.right / withCopies.agents).to.be.at.least(0.95);
    expect(withCopies.wrong / withCopies.agents).to.be.below(0.01);
  });
});
