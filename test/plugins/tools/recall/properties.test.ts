// The index against naive versions of itself.
import { expect } from "chai";
import fc from "fast-check";
import { type HistoryMessage, KINDS } from "../../../../core/index.ts";
import { keepUp } from "../../../../plugins/tools/recall/catch-up.ts";
import { parseQuery } from "../../../../plugins/tools/recall/query.ts";
import { rank } from "../../../../plugins/tools/recall/rank.ts";
import { readSlots, segmentsOf } from "../../../../plugins/tools/recall/stored-index.ts";
import { Reader, Writer } from "../../../../plugins/tools/recall/varints.ts";
import { memoryChat } from "./memory-chat.ts";
import { slowIt } from "../../../support/size.ts";

const SEEDED = { seed: 7, numRuns: 25 };
const WORDS = ["red", "green", "blue", "cyan", "plum", "gold", "teal", "привет", "42"];
const word = fc.constantFrom(...WORDS);
const piece = fc.oneof(
  word,
  fc.nat(900).map((length) => "lorem ".repeat(length / 6)),
  fc.nat().map((n) => `n${n}n`),
);
const message = fc.record({
  kind: fc.constantFrom(...KINDS),
  text: fc.array(piece, { maxLength: 5 }).map((pieces) => pieces.join(" ")),
  date: fc.integer({ min: 1, max: 9 }).map((day) => new Date(2026, 0, day, 12).toISOString()),
});
const histories = fc.array(message, { minLength: 1, maxLength: 600, size: "max" });
const sizes = fc.array(fc.integer({ min: 1, max: 200 }), { maxLength: 8, size: "max" });
const ALL = { limit: 1000 };

/** Indexes after each of these many messages, and leaves the rest to the search. */
async function grown(history: HistoryMessage[], steps: number[]) {
  const grownChat = memoryChat();
  for (const step of steps) {
    grownChat.history.push(...history.slice(grownChat.history.length, grownChat.history.length + step));
    await keepUp(grownChat.chat, 1);
  }
  grownChat.history.push(...history.slice(grownChat.history.length));
  return grownChat;
}

const idsWhere = (history: HistoryMessage[], holds: (words: string[], each: HistoryMessage) => boolean) =>
  history.flatMap((each, id) => (holds(each.text.split(/ +/), each) ? [id] : []));

describe("the recall index, on random chats", () => {
  it("reads back any numbers", () => {
    fc.assert(
      fc.property(
        fc.array(fc.integer({ min: -(2 ** 31), max: 2 ** 31 - 1 }).map((n) => n * 1_000_003 + 0)),
        (numbers) => {
          const writer = new Writer();
          for (const number of numbers) writer.signed(number);
          const reader = new Reader(writer.take());
          expect(numbers.map(() => reader.signed())).to.deep.equal(numbers);
        },
      ),
      SEEDED,
    );
  });

  slowIt("matches the messages that a scan matches, under any filter", async () => {
    const day = fc.integer({ min: 1, max: 9 });
    await fc.assert(
      fc.asyncProperty(
        histories,
        sizes,
        word,
        word,
        fc.subarray([...KINDS], { minLength: 1 }),
        day,
        async (history, steps, a, b, kinds, from) => {
          const { matching } = await grown(history, steps);
          const expected = idsWhere(history, (words, { kind, date }) => {
            return (
              (words.includes(a) || words.includes(b)) && kinds.includes(kind) && new Date(date!).getDate() >= from
            );
          });
          expect(await matching(`${a} ${b}`, { ...ALL, kind: kinds.join(), from: `2026-01-0${from}` })).to.have.members(
            expected,
          );
        },
      ),
      SEEDED,
    );
  });

  slowIt("finds a phrase wherever a scan finds it, across the cuts between passages too", async () => {
    await fc.assert(
      fc.asyncProperty(
        histories,
        sizes,
        word,
        fc.oneof(word, fc.constant("lorem")),
        async (history, steps, first, second) => {
          const expected = idsWhere(history, (words) =>
            words.some((each, at) => each === first && words[at + 1] === second),
          );
          expect(await (await grown(history, steps)).ids(`"${first} ${second}"`, ALL)).to.have.members(expected);
        },
      ),
      SEEDED,
    );
    for (const [phrase, padding] of [
      ["red green blue", " "],
      ["数据库", "的"],
    ] as const) {
      const history = Array.from({ length: 240 }, (_, at) =>
        (padding.repeat(780 + at / 2) + phrase).padEnd(1600 + (at % 2), padding),
      );
      expect(await memoryChat(history).ids(`"${phrase}"`, ALL)).to.have.length(240);
    }
  });

  slowIt("gives the same hits however it was built up, and keeps few segments and no stray key", async () => {
    await fc.assert(
      fc.asyncProperty(
        histories,
        sizes,
        fc.array(word, { minLength: 1, maxLength: 4 }),
        async (history, steps, words) => {
          const [piecemeal, atOnce] = [await grown(history, steps), await grown(history, [history.length])];
          expect(await piecemeal.hits(words.join(" "), ALL)).to.deep.equal(await atOnce.hits(words.join(" "), ALL));
          const slots = await readSlots(piecemeal.chat);
          expect(slots.length).to.be.at.most(1 + Math.log2(history.length));
          expect(piecemeal.values.size).to.equal(
            slots.reduce((sum, { parts }) => sum + parts, Math.min(1, slots.length)),
          );
        },
      ),
      SEEDED,
    );
  });

  it("gives the same hits for a word that most segments lack", async () => {
    for (const places of [[0], [1299], [1300], [1850], [2199], [1299, 2100]]) {
      const history = Array.from({ length: 2200 }, (_, id) => ({
        kind: "note" as const,
        text: places.includes(id) ? "zebra" : "x",
      }));
      const piecemeal = await grown(history, [1300, 600, 250]);
      expect(await readSlots(piecemeal.chat)).to.have.length(3);
      const hits = await piecemeal.hits("where is the zebra");
      expect(hits.map(({ id }) => id)).to.include.members(places);
      expect(hits).to.deep.equal(await memoryChat(history).hits("where is the zebra"));
    }
  });

  it("skips no message that belongs among the best", async () => {
    await fc.assert(
      fc.asyncProperty(histories, fc.array(word, { minLength: 1, maxLength: 4 }), async (history, words) => {
        const { chat } = await grown(history, [history.length]);
        const query = await parseQuery(words.join(" "), new Date(0));
        const ranking = await rank(segmentsOf(chat, await readSlots(chat)), query, {}, () => undefined);
        expect(await ranking.best(15)).to.deep.equal((await ranking.best(1000)).slice(0, 15));
      }),
      SEEDED,
    );
  });

  it("gives pages that fit together", async () => {
    await fc.assert(
      fc.asyncProperty(histories, word, fc.integer({ min: 20, max: 70 }), async (history, query, limit) => {
        const { find, ids } = await grown(history, [history.length]);
        const paged: number[] = [];
        for (let page = 1, more = true; more; page++) {
          const found = await find(query, { limit, page });
          paged.push(...found.hits.map(({ id }) => id));
          more = found.more;
        }
        expect(paged).to.deep.equal(await ids(query, ALL));
      }),
      { ...SEEDED, numRuns: 10 },
    );
  });

  slowIt("gives the same hits after a crash at any write, and after any value is lost or altered", async () => {
    await fc.assert(
      fc.asyncProperty(
        histories,
        word,
        fc.nat(),
        fc.nat(),
        fc.constantFrom("crash", "lose", "flip", "swap"),
        async (history, query, which, where, fault) => {
          const { chat, values, hits, history: held } = await grown(history.slice(0, history.length / 2), [400]);
          held.push(...history.slice(held.length));
          const { batch } = chat.store;
          let writesLeft = fault === "crash" ? which % 2 : Infinity;
          chat.store.batch = (changes) => (writesLeft-- > 0 ? batch(changes) : Promise.reject(new Error("crash")));
          await keepUp(chat, 1).catch(() => {});
          chat.store.batch = batch;

          const keys = [...values.keys()];
          const key = keys[which % keys.length]!;
          if (fault === "lose") values.delete(key);
          if (fault === "flip") values.get(key)![where % values.get(key)!.length]! ^= 1;
          if (fault === "swap") values.set(key, values.get(keys[where % keys.length]!)!);
          expect(await hits(query, ALL)).to.deep.equal(await memoryChat(history).hits(query, ALL));
        },
      ),
      { ...SEEDED, numRuns: 40 },
    );
  });

  slowIt("answers any text with hits or a usage error, and with snippets that are well-formed", async () => {
    const text = fc.oneof(fc.string({ unit: "grapheme", size: "large" }), fc.string({ unit: "binary" }), fc.string());
    await fc.assert(
      fc.asyncProperty(fc.array(text, { maxLength: 5 }), text, async (history, query) => {
        const { hits } = memoryChat([...history, query]);
        for (const asked of [query, `"${query}"`]) {
          const found = await hits(asked.slice(0, 1500)).catch(
            (error) => void expect(error.code, error.stack).to.equal("usage"),
          );
          for (const { snippet } of found ?? []) expect(snippet.isWellFormed()).to.equal(true);
        }
      }),
      { ...SEEDED, numRuns: 100 },
    );
  });
});
