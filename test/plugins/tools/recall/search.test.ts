import { expect } from "chai";
import type { HistoryMessage, JsonObject } from "../../../../core/index.ts";
import { splitTyped } from "../../../../plugins/tools/recall/request.ts";
import { hashOf } from "../../../../plugins/tools/recall/words.ts";
import { rejection, times } from "../../../support/drive.ts";
import { memoryChat } from "./memory-chat.ts";

const FILLER = "Nothing much happened in this line of the log. ";
const filler = (count: number) => times(count, FILLER);
const on = (month: number, day: number, text: string, year = 2026): HistoryMessage => ({
  kind: "user",
  text,
  date: new Date(year, month - 1, day, 12).toISOString(),
});

describe("what recall matches", () => {
  const FINDS: [query: string, text: string][] = [
    ["migrations", "We migrated it."],
    ["buy", "She bought it."],
    ["children", "One child."],
    ["allergies", "I am allergic."],
    ["color", "What a colour."],
    ["three", "It took 3."],
    ["token", "call readTokenFile() here"],
    ["read_token", "call readToken() here"],
    ["readTokens", "READ_TOKEN=1"],
    ["http", "an XMLHTTPRequest or HTTPServer"],
    ["url", "parseURLs(x)"],
    ["set up", "The setup is done."],
    ["auth/session.ts", "/home/me/src/auth/session.ts:12"],
    ["a1b2c3d", "commit a1b2c3d4e5f60718293a4b5c6d7e8f9012345678"],
    ["a1b2c3d4e5f60718293a4b5c6d7e8f9012345678", "[main a1b2c3d] Fix"],
    ["cafe zurich", "Das CAFÉ"],
    ["Zürich", "Zu\u0308rich"],
    ["strasse", "Straße"],
    ["МОСКВА", "Это москва."],
    ["数据库", "我们决定把数据库换掉"],
    ["猫", "我的猫很小"],
    ["タワー", "東京ﾀﾜｰに行く"],
    ["redis", "我们用Redis做缓存"],
    ["서울", "서울에서 만나요"],
    ["ภาษา", "ฉันเรียนภาษาไทย"],
    ["𠮷野", "私は𠮷野家へ"],
    ["to be or not", "To be, or not."],
    ['"to be or not" zebra', "To be, or not."],
    ['"don\'t push" zebra', "Please don’t push."],
    ["“cold start”", "a cold\n  start"],
    ['"数据库"', "把数据库换掉"],
  ];
  for (const [query, text] of FINDS) {
    it(`finds ${JSON.stringify(text)} by ${query}`, async () => {
      const [best] = await memoryChat(["Something else.", text, "Another thing."]).hits(query);
      expect(best).to.include({ id: 1 });
      expect(best!.matched).to.not.be.empty;
    });
  }

  it("reads a call's escapes as spaces", async () => {
    const { matching } = memoryChat([
      { kind: "tool", text: String.raw`write {"content":"one\ntwo","path":"C:\\new"}` },
    ]);
    expect([await matching("two"), await matching("new")]).to.deep.equal([[0], [0]]);
  });

  it("takes a quoted phrase in no other form or order", async () => {
    const { ids } = memoryChat(["start cold", "cold starts", "cold, and a start", "scold start", "Cold start!"]);
    expect(await ids('"cold start"')).to.deep.equal([4]);
  });

  it("finds a phrase behind any number of messages that only have its words", async () => {
    const { ids } = memoryChat([`${FILLER}red green`, ...times(1500, "green red")]);
    expect(await ids('"red green"')).to.deep.equal([0]);
  });

  it("is not fooled by a word with the same hash", async () => {
    const seen = new Map<number, string>();
    const wordOf = (number: number) =>
      `${(number * 1_000_003).toString(36).replace(/\d/g, (digit) => "q" + "bcdfghjklm"[Number(digit)])}q`;
    while (!seen.has(hashOf(wordOf(seen.size)))) seen.set(hashOf(wordOf(seen.size)), wordOf(seen.size));
    const word = wordOf(seen.size);
    const other = seen.get(hashOf(word))!;
    expect(other).to.not.equal(word);
    expect(await memoryChat([other]).ids(`"${word}"`)).to.deep.equal([]);
    expect(await memoryChat([other, "beside it"]).ids(word)).to.deep.equal([]);
  });

  it("leaves out imported calls of zoom and recall, and their results", async () => {
    const { ids } = memoryChat([
      { kind: "tool", text: 'recall {"query":"zebra"}' },
      { kind: "echo", text: "zebra" },
      { kind: "tool", text: 'zoom {"id":0,"n":1}' },
      { kind: "echo", text: "zebra" },
      { kind: "echo", text: "zebra" },
    ]);
    expect(await ids("zebra")).to.deep.equal([4]);
  });
});

describe("how recall ranks", () => {
  const apart = (...texts: (string | HistoryMessage)[]) => memoryChat(texts.flatMap((text) => [text, ...filler(99)]));

  it("finds a reply by the words of its question, across the tool steps between them", async () => {
    const steps = times(10, { kind: "echo" as const, text: FILLER });
    const { ids } = memoryChat([
      ...filler(5),
      { kind: "user", text: "Which port does the proxy listen on?" },
      ...steps,
      { kind: "talk", text: "8443." },
      ...filler(5),
    ]);
    expect((await ids("proxy port")).slice(0, 3)).to.include.members([5, 16]);
  });

  it("prefers a message whose neighbours have the other words", async () => {
    const { matching } = memoryChat(["About the cache.", "The limit is 5.", ...filler(200), "The limit is 6."]);
    const found = await matching("cache limit");
    expect(found.indexOf(1)).to.be.below(found.indexOf(202));
  });

  it("prefers words that stand together, and of equals the later message", async () => {
    const scattered = `retry ${FILLER} budget`;
    expect(await apart(`retry budget ${FILLER}`, scattered, scattered).matching("budget retry")).to.deep.equal([
      0, 200, 100,
    ]);
  });

  it("prefers a sentence in a long result to any number of short messages with one of its words", async () => {
    const noise = "ok passed\n".repeat(300);
    // The very middle is where two passages meet.
    const result = (line: string): HistoryMessage => ({ kind: "echo", text: `${noise}${line}\n${noise}` });
    const decoys = ["The staging data is restored.", "The proxy is down again.", "Port the parser to Rust."];
    const { ids } = memoryChat([
      result("The staging proxy listens on port 48213."),
      result(["staging", "proxy", "port"].join(` ${noise.slice(0, 100)}`)),
      ...Array.from({ length: 900 }, (_, at) => (at % 10 === 9 ? decoys[at % 3]! : "Carry on.")),
    ]);
    for (const query of ["staging proxy port", "Which port does the staging proxy listen on?"]) {
      const found = await ids(query);
      expect(found[0], query).to.equal(0);
      expect(found, "words that lie apart").not.to.include(1);
    }
  });

  it("puts every message with a word that is looked up before their neighbours", async () => {
    const { ids } = apart({ kind: "user", text: "zebra?" }, { kind: "echo", text: `${FILLER.repeat(20)} zebra` });
    expect((await ids("zebra")).slice(0, 2)).to.deep.equal([0, 100]);
  });

  it("prefers the speaker that is named to a mention of them", async () => {
    expect((await apart("Ada: Bo, I like tea.", "Bo: Ada, I like tea.").ids("What tea does Ada like?"))[0]).to.equal(0);
  });

  it("does not fill a page with copies", async () => {
    const found = await apart(
      ...[`the zebra ${FILLER}`, ...times(20, "zebra")].map((text) => ({ kind: "echo" as const, text })),
    ).matching("zebra");
    expect(found.slice(0, 2)).to.deep.equal([2000, 0]);
  });

  const DATES: [words: string, id: number][] = [
    ["in 2024", 0],
    ["last year", 1],
    ["in March", 2],
    ["on 4 March 2026", 2],
    ["on 2026-03-04", 2],
    ["last month", 3],
    ["last week", 4],
    ["on Monday", 5],
    ["yesterday", 6],
  ];
  for (const [words, id] of DATES) {
    it(`prefers what was said ${words}`, async () => {
      const days = [
        [8, 1, 2024],
        [9, 1, 2025],
        [3, 4],
        [5, 9],
        [6, 9],
        [6, 15],
        [6, 16],
        [6, 17],
      ];
      const { ids } = apart(...days.map(([month, day, year], at) => on(month!, day!, `deployed v${at}x`, year)));
      expect((await ids(`what we deployed ${words}`))[0]).to.equal(100 * id);
    });
  }

  it("answers a query that has only a date", async () => {
    const { ids } = memoryChat([on(6, 1, "one"), on(6, 16, "two"), on(6, 17, "three")]);
    expect(await ids("what did we do yesterday?")).to.deep.equal([1]);
  });
});

describe("recall's filters", () => {
  const { ids, find } = memoryChat([
    on(12, 31, "x", 2025),
    on(3, 4, "x"),
    { ...on(3, 31, "x"), kind: "talk" },
    on(6, 16, "x"),
  ]);
  const FILTERS: [JsonObject, number[]][] = [
    [{ kind: "TALK" }, [2]],
    [{ kind: "talk, user", from: "", to: null }, [0, 1, 2, 3]],
    [{ to: "2025" }, [0]],
    [{ from: "2026-03", to: "2026-03" }, [1, 2]],
    [{ from: "2026-03-04", to: "2026/3/4" }, [1]],
    [{ from: "2026-03-04T12:01" }, [2, 3]],
    [{ to: on(3, 4, "").date! }, [0, 1]],
    [{ from: "yesterday" }, [3]],
    [{ from: "March 2026", to: "4 March 2026" }, [1]],
  ];
  for (const [input, expected] of FILTERS) {
    it(`keeps ${JSON.stringify(expected)} for ${JSON.stringify(input)}`, async () => {
      expect(await ids("x", input)).to.have.members(expected);
    });
  }

  const REFUSED: [JsonObject, string][] = [
    [{ query: " " }, "is empty"],
    [{ query: "?!" }, "no word or number"],
    [{ query: "x ".repeat(1001) }, "at most 2,000"],
    [{ kind: "assistant" }, "one of user, talk"],
    [{ from: "2026-02-30" }, "is a date such as"],
    [{ from: "03/04/2026" }, "is a date such as"],
    [{ to: "soon" }, "is a date such as"],
    [{ from: "2026", to: "2025" }, "swap them"],
    [{ page: 0 }, "whole number from 1"],
    [{ limit: "ten" }, "whole number from 1"],
    [{ limit: 5000, page: 3 }, "10,000 hits at most"],
  ];
  it("refuses bad input with its cause", async () => {
    for (const [input, cause] of REFUSED) {
      const error = await rejection(() => find("x", input));
      expect([error.code, error.message.includes(cause)], error.message).to.deep.equal(["usage", true]);
    }
  });

  it("takes filters from among typed words, but not from within quotes", () => {
    expect(splitTyped('kind:user a "b to:c" from:2025')).to.deep.equal({
      kind: "user",
      from: "2025",
      query: ' a "b to:c" ',
    });
  });
});
