import { join } from "node:path";
import { expect } from "chai";
import { rejection } from "../../support/drive.ts";
import { scratch } from "../../support/scratch.ts";
import { jsonLines } from "../../support/served.ts";
import * as samples from "./samples.ts";
import { importInto, openImporting, readHistory, zipOf } from "./support.ts";
import { slowIt } from "../../support/size.ts";

const { SAID, WITH_TOOLS } = samples;
const fileOf = (content: string | Uint8Array) => join(scratch({ history: content }), "history");
const refusal = async (path: string) => (await rejection(readHistory(path))).message;

const BY_LINE: [string, string, (session?: string, day?: string) => string][] = [
  ["claude-code", "Claude Code", samples.claudeCode],
  ["codex", "Codex", samples.codex],
  ["codex", "Codex with items as events", (session, day) => samples.codex(session, day, "items")],
  ["codex", "old Codex", samples.oldCodex],
  ["pi", "pi", samples.pi],
  ["pi", "old pi", (session, day) => samples.pi(session, day, 1)],
];
const EXPORTS: typeof BY_LINE = [
  ["chatgpt", "ChatGPT", samples.chatgpt],
  ["chatgpt", "one ChatGPT conversation", (id, day) => JSON.stringify(samples.chatgptConversation(id, day))],
  ["claude-ai", "claude.ai", samples.claudeAi],
];

describe("other tools' history", () => {
  for (const [format, title, sample] of [...BY_LINE, ...EXPORTS]) {
    it(`${title}: gives the words with their day, however the file was saved`, async () => {
      const clean = sample("s1", "2024-05-06");
      for (const content of [clean, `\ufeff\n${clean.replaceAll("\n", "\r\n \r\n")}`, zipOf({ "export/any": clean })]) {
        const { said, formats, messages } = await readHistory(fileOf(content));
        expect({ said, formats }).to.deep.equal({ said: SAID, formats: { [format]: 1 } });
        for (const { date } of messages) expect(date).to.match(/^2024-05-06T09:00/);
      }
      expect((await readHistory(fileOf(clean), true)).said).to.deep.equal(WITH_TOOLS);
    });

    it(`${title}: adds a file once, and keeps the same words from another session`, async () => {
      const chat = await openImporting();
      expect(await importInto(chat, fileOf(sample("s1")))).to.include({ imported: 5, known: 0 });
      expect(await importInto(chat, fileOf(sample("s1")))).to.include({ imported: 0, known: 5 });
      expect(await importInto(chat, fileOf(sample("s1")), { withTools: true })).to.include({ imported: 2, known: 5 });
      expect(await importInto(chat, fileOf(sample("s2")))).to.include({ imported: 5, known: 0 });
    });
  }

  for (const [, title, sample] of BY_LINE) {
    it(`${title}: passes over a torn last line, adds the rest later, and names a broken line before it`, async () => {
      const whole = Buffer.from(sample());
      const torn = whole.subarray(0, whole.indexOf("日") + 1);
      const chat = await openImporting();
      const first = await importInto(chat, fileOf(torn));
      expect(first.passedOver).to.include({ "torn last line": 1 });
      await importInto(chat, fileOf(whole));
      const said = (await chat.messages()).map(({ kind, text }) => `${kind}: ${text}`);
      // In pi's tree, that answer was the latest when the file was torn.
      expect(said.filter((each) => !each.includes("was left"))).to.deep.equal(SAID);

      const broken = sample().split("\n").toSpliced(3, 0, '{"type":"us').join("\n");
      expect(await refusal(fileOf(broken))).to.match(/^Line 4 of .*not valid JSON/);
    });
  }

  slowIt("takes a last line for torn only if it ends early, wherever it is cut", async () => {
    const last = '{"type":"x","a":[1.5e3,true,null,{"b":"c\\u00e9\\n"}]}';
    for (let cut = 1; cut < last.length; cut++) {
      const { passedOver } = await readHistory(fileOf(samples.pi() + last.slice(0, cut)));
      expect(passedOver, last.slice(0, cut)).to.include({ "torn last line": 1 });
    }
    expect(await refusal(fileOf(`${samples.pi()}{"type":"x",}`))).to.include("Line 10");
    expect(await refusal(fileOf(samples.pi().replaceAll("\n", "\r")))).to.include("CR alone");
    const commented = scratch({ "conversations.json": `// mine\n${samples.chatgpt()}` });
    expect(await refusal(join(commented, "conversations.json"))).to.include("not valid JSON");
  });

  it("counts what it passes over, by its sort", async () => {
    const counts = { summary: 1, notice: 4, subagent: 1, "from-the-future": 1 };
    expect((await readHistory(fileOf(samples.claudeCode()))).passedOver).to.deep.equal(counts);
  });

  it("joins the lines of one Claude Code reply, and knows the records that a resumed session repeats", async () => {
    const line = (uuid: string, text: string) => ({ type: "assistant", uuid, message: { id: "m", content: text } });
    const later = jsonLines([line("a", "One."), line("b", "Two."), line("b", "Two.")]);
    const resumed = samples.claudeCode().replaceAll('"sessionId":"s1"', '"sessionId":"s2"') + later;
    const chat = await openImporting();
    const folder = scratch({ "a.jsonl": samples.claudeCode(), "b.jsonl": resumed });
    expect(await importInto(chat, folder)).to.include({ imported: 6, known: 5 });
    expect((await chat.messages()).at(-1)!.text).to.equal("One.\n\nTwo.");
  });

  it("takes only whole reminders out of what was typed in Claude Code", async () => {
    const content = "a <system-reminder>x</system-reminder>b </system-reminder> c <system-reminder> d";
    const { said } = await readHistory(fileOf(jsonLines([{ type: "user", message: { content } }])));
    expect(said).to.deep.equal(["user: a b </system-reminder> c <system-reminder> d"]);
  });

  it("names the line of an OptChat message with a misspelt kind, and counts a record that is no message", async () => {
    const withThird = (record: object) =>
      scratch({ "main/day.jsonl": jsonLines([...[0, 1].map((i) => ({ i, kind: "user", text: "Hi." })), record]) });
    expect(await refusal(withThird({ i: 2, kind: "usr", text: "Hi." }))).to.match(
      /^Line 3 of .*day.jsonl .*"kind" must be one of .*not "usr"/,
    );
    expect((await readHistory(withThird({ kind: "ping" }))).passedOver).to.deep.equal({ ping: 1 });
  });

  it("takes the files of a folder and the conversations of an export in order of time", async () => {
    const conversations = ["2024-06-01", "2024-02-01"].map((day) => samples.chatgptConversation(day, day));
    const folder = scratch({
      "a/one.jsonl": samples.pi("p", "2024-05-01"),
      "b/deep/two.jsonl": samples.codex("c", "2024-01-01"),
      "export.zip": zipOf({ "conversations-000.json": JSON.stringify(conversations), "user.json": "{}" }),
      "history.jsonl": '{"display":"a prompt","sessionId":"s"}\n',
      "picture.png": Buffer.from([0x89, 0, 0xff]),
    });
    const { messages, filesPassedOver } = await readHistory(folder);
    const days = messages.map(({ date }) => date!.slice(5, 10));
    expect(days).to.deep.equal(["01-01", "02-01", "05-01", "06-01"].flatMap((day) => SAID.map(() => day)));
    expect(filesPassedOver).to.equal(3);
    expect(await refusal(scratch({ "notes.md": "Words." }))).to.include("name the file");
  });

  it("follows the latest branch where an export names none, and ends in a loop of parents", async () => {
    const conversation = samples.chatgptConversation();
    const read = async (changed: object) => (await readHistory(fileOf(JSON.stringify([changed])))).said;
    expect(await read({ ...conversation, current_node: null })).to.deep.equal(SAID);
    conversation.mapping["s1-0"].parent = "s1-9";
    expect(await read(conversation)).to.deep.equal(SAID);

    const said = (uuid: string, parent: string) => ({ uuid, parent_message_uuid: parent, sender: "human", text: uuid });
    const chat_messages = [said("first", "root"), said("edited", "first"), said("final", "first")];
    expect(await read({ chat_messages })).to.deep.equal(["user: first", "user: final"]);
  });

  it("names the conversation of an export that is cut, broken, too deep or wrongly dated", async () => {
    const two = JSON.stringify([samples.chatgptConversation("a"), samples.chatgptConversation("b")]);
    const withSecond = (second: string) => `${samples.chatgpt().slice(0, -1)},${second}]`;
    expect(await refusal(fileOf(two.slice(0, -200)))).to.match(/^Conversation 2 of .*ends too early/);
    expect(await refusal(fileOf(withSecond("{oops}")))).to.match(/^Conversation 2 of .*not valid JSON/);
    expect(await refusal(fileOf(withSecond("[".repeat(200_000))))).to.match(/^Conversation 2 of .*nested 1000 deep/);
    expect(await refusal(fileOf(withSecond('{"mapping":{},"create_time":"01/02/2024"}')))).to.include("month first");
    expect(await refusal(fileOf("[]"))).to.include("nothing to import");
  });

  it("refuses a zip that is a bomb, lies about its size, is damaged or has a password", async () => {
    const files = { "conversations.json": samples.chatgpt() };
    expect(await refusal(fileOf(zipOf(files, { size: 4e9 })))).to.include("over 200 times its size");
    expect(await refusal(fileOf(zipOf(files, { size: 100 })))).to.include("cannot be unzipped");
    expect(await refusal(fileOf(zipOf(files, { crc: 1 })))).to.include("checksum is wrong");
    expect(await refusal(fileOf(zipOf(files, { flags: 1 })))).to.include("has a password");
    expect(await refusal(fileOf(zipOf(files).subarray(0, 300)))).to.include("download it again");
  });

  it("keeps the head and tail of a long result, and refuses a message over the limit", async () => {
    const { messages } = await readHistory(fileOf(samples.pi().replace("sort(sort(rows))", "x".repeat(90_000))), true);
    expect(messages[3]!.text).to.include("[60,000 characters are missing here]");
    const huge = samples.pi().replace("Let me look.", "x".repeat(8_000_001));
    expect(await refusal(fileOf(huge))).to.match(/^Message 2 of .*over 8,000,000 bytes/);
  });
});
