// Erasing from imported history: its origins allow no guess, and its source brings nothing back.
import { expect } from "chai";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { originOf } from "../../../../bin/services/import/origin.ts";
import { runImport } from "../../../../bin/services/import/run.ts";
import { repairSession } from "../../../../bin/services/store/repair.ts";
import chats from "../../../../plugins/importers/chats/index.ts";
import text from "../../../../plugins/importers/text.ts";
import { type Chat, openChat } from "../../../support/chat.ts";
import { scratch } from "../../../support/scratch.ts";
import { jsonLines } from "../../../support/served.ts";
import { slowIt } from "../../../support/size.ts";
import { tracesOf } from "../../../support/traces.ts";
import { carry, openSession } from "../../../support/travel.ts";

const SECRET = "violet-anchor-4471";
const options = { plugins: { chats, text } };
const LINES = ["Hello.", `The code is ${SECRET}.`, "Noted.", "Thanks."];
const asMessages = (texts: string[]) => texts.map((each) => ({ kind: "user" as const, text: each }));
const textsOf = async (chat: Chat) => (await chat.messages()).map((message) => message.text);

async function importFile({ setup, client }: Chat, name: string, content: string) {
  const path = join(scratch(), name);
  writeFileSync(path, content);
  const { signal } = new AbortController();
  await runImport(setup, {
    path,
    signal,
    free: true,
    progress() {},
    open: async () => client,
    consent: async () => "no",
  });
}

/** The origins that a reader who has guessed the secret can compute. */
function guessed(texts: string[]) {
  let previous = "";
  return asMessages(texts).map((message) => (previous = originOf("jsonl", message, previous)));
}

const noteOrigin = (whole: string) => originOf("text", { kind: "note", text: whole }, "");

async function forkOf(chat: Chat) {
  const { session } = await chat.client.fork({});
  return openSession(chat.home, session, options);
}

async function repaired({ client, setup, home }: Chat) {
  await client.close();
  rmSync(join(setup.home.directoryOf(client.session), "journal", "CURRENT"));
  const how = { askPassword: async () => "", onProblem() {}, acceptLoss: async () => false };
  expect(await repairSession(setup, client.session, how)).to.include({ repaired: true });
  return openSession(home, client.session, options);
}

describe("erasing from imported history", () => {
  const parts = [`The code is ${SECRET}.\n`, "A second line.\n", "A third line.\n"];
  const importers = {
    now: async (chat: Chat) => {
      await importFile(chat, "chat.jsonl", jsonLines(asMessages(LINES.slice(0, 3))));
      await importFile(chat, "notes.md", parts[0]!);
      await importFile(chat, "chat.jsonl", jsonLines(asMessages(LINES)));
      await importFile(chat, "notes.md", parts[0]! + parts[1]!);
    },
    "by release 0.1.0": async ({ client }: Chat) => {
      const lines = asMessages(LINES).map((message, at) => ({ ...message, origin: guessed(LINES)[at] }));
      const [first, second] = [1, 2].map((count) => ({
        kind: "note" as const,
        text: parts[count - 1]!,
        origin: noteOrigin(parts.slice(0, count).join("")),
      }));
      await client.addHistory({ messages: [...lines.slice(0, 3), first!, lines[3]!, second!], free: true });
    },
  };
  for (const [when, fill] of Object.entries(importers)) {
    slowIt(
      `that was imported ${when} leaves no digest to guess by, and none of its sources adds the text again`,
      async () => {
        const chat = await openChat({ ...options, visibility: "public" });
        await fill(chat);
        await chat.say("A turn that sees them.");
        await chat.client.erase({ texts: [SECRET] });
        const before = await textsOf(chat);
        const flagged = (await chat.messages()).filter(({ erased }) => erased).map(({ id }) => id);
        expect(flagged).to.eql(when === "now" ? [1, 3] : [1, 2, 3, 4, 5]);

        const grown = [...LINES, "More."];
        const digests = [
          ...guessed(grown).slice(1),
          ...[1, 2, 3].map((count) => noteOrigin(parts.slice(0, count).join(""))),
        ];
        const fork = await forkOf(chat);
        const forkOfFork = await forkOf(fork);
        const copies = [await carry(chat, options), await carry(forkOfFork, options)];
        for (const copy of [...copies, await repaired(await carry(fork, options)), fork, chat]) {
          await importFile(copy, "chat.jsonl", jsonLines(asMessages(grown)));
          await importFile(copy, "notes.md", parts.join(""));
          expect(await textsOf(copy)).to.eql([...before, "More.", parts[2]]);
          expect((await copy.messages())[1]).to.include({ erased: true });
          await copy.client.verify({});
          await copy.client.close();
          expect([SECRET, ...digests].flatMap((each) => tracesOf(each, copy.home))).to.eql([]);
        }
      },
    );
  }

  slowIt("adds nothing from an old export of the chat itself, nor a source's summary over the message", async () => {
    const own = await openChat(options);
    await own.say(LINES[1]!);
    const exported = jsonLines(
      (await own.messages()).map(({ id, kind, text: said, date }) => ({ id, kind, text: said, date })),
    );
    await own.client.erase({ texts: [SECRET] });
    await importFile(own, "chat.jsonl", exported);
    expect(await textsOf(own)).to.eql(["The code is [erased].", "ok"]);

    const long = (start: string) => start.padEnd(700, " and so on");
    let count = 1;
    const chat = await openChat({
      plugins: {
        source: (annal) =>
          void annal.importer({
            name: "source",
            description: "",
            accepts: () => true,
            async *read() {
              const texts = [long(SECRET), long("Next")].slice(0, count);
              yield* texts.map((each, position) => ({
                kind: "user" as const,
                text: each,
                key: `${position}`,
                position,
              }));
              if (count > 1) yield { id: 0, n: 2, text: `It gave ${SECRET}.` };
            },
          }),
      },
    });
    await importFile(chat, "source", "any");
    await chat.client.erase({ texts: [SECRET] });
    count = 2;
    await importFile(chat, "source", "any");
    expect([(await chat.messages()).length, tracesOf(SECRET, chat.home)]).to.eql([2, []]);
  });
});
