// The older talk that a turn is given, in a real session.
import { expect } from "chai";
import type { HistoryMessage, Plugin, Recalled } from "../../../../core/index.ts";
import { keepUp } from "../../../../plugins/tools/recall/catch-up.ts";
import recall from "../../../../plugins/tools/recall/index.ts";
import { recalledTalk } from "../../../../plugins/tools/recall/recalled.ts";
import { readSlots } from "../../../../plugins/tools/recall/stored-index.ts";
import { topicsOf } from "../../../../plugins/tools/recall/topics.ts";
import { type ChatOptions, openChat } from "../../../support/chat.ts";
import { times } from "../../../support/drive.ts";
import { until } from "../../../support/scratch.ts";
import { textOf } from "../../../support/scripted.ts";
import { memoryChat } from "./memory-chat.ts";

const FACT = "The staging proxy listens on port 48213.";
const QUESTION = "Which port does the staging proxy listen on?";
const user = (text: string): HistoryMessage => ({ kind: "user", text });
const talk = (text: string): HistoryMessage => ({ kind: "talk", text });
const steps = (count: number) => times(count, { kind: "echo" as const, text: "ok" });

async function idsFor({ chat }: ReturnType<typeof memoryChat>, text: string, isAhead = false) {
  const pieces = await recalledTalk(chat, { topics: topicsOf(text), bytes: 2000, isInSight: () => false, isAhead });
  return pieces.map(({ id }) => id);
}

describe("recalled talk", () => {
  async function chatWith(messages: HistoryMessage[], options: ChatOptions = {}) {
    const chat = await openChat({ plugins: { recall }, config: { view: { high: 2000, low: 1000 } }, ...options });
    const later = Array.from({ length: 60 }, (_, at) => talk(`Reply ${at}. ${"Nothing much. ".repeat(40)}`));
    await chat.client.addHistory({ messages: [...later.slice(0, 5), ...messages, ...later] });
    await chat.client.summarize();
    async function recalledFor(text: string): Promise<Recalled[]> {
      const from = chat.host.session.state.messages;
      await chat.say(text);
      return (await chat.client.recalled({ from, limit: 1 }))[0]?.recalled ?? [];
    }
    return { ...chat, recalledFor };
  }

  it("is in the request once, with its id and date, and only for a message that needs it", async () => {
    const { recalledFor, model } = await chatWith([
      { ...user(FACT), date: "2025-03-04T12:00:00Z" },
      user("run the tests"),
    ]);
    for (const text of ["run the tests", "ok, go on", "Add a dark mode to the proxy's settings page."])
      expect(await recalledFor(text), text).to.deep.equal([]);
    expect(await recalledFor(`Add a dark mode to the settings page and a footer. ${QUESTION}`)).to.have.length(1);
    expect(textOf(model.last)).to.include(`<excerpt id="5" kind="user" date="2025-03-04" history="yes">\n${FACT}\n`);
    await recalledFor(QUESTION);
    expect(textOf(model.last).split(FACT)).to.have.length(2);
  });

  it("leaves the index alone while all talk is in sight, or the message has no topic", async () => {
    const asked: string[] = [];
    const watched: Plugin = (annal) => {
      const on = (when: any, listener: any) =>
        annal.on(when, (context: any) =>
          listener({ ...context, store: { get: async (key: string) => void asked.push(key) } }),
        );
      return recall({ ...annal, on }, {});
    };
    const short = await openChat({ plugins: { watched } });
    for (const text of [FACT, QUESTION]) await short.say(text);
    const long = await chatWith([user(FACT)], { plugins: { watched } });
    await long.say("ok, run the tests");
    expect(asked).to.deep.equal([]);
    await long.say(QUESTION);
    expect(asked).to.include("manifest");
  });

  it("takes 2 KB at most, and nothing from calls or results", async () => {
    const many = Array.from({ length: 9 }, (_, at) => user(`${FACT} ${"界".repeat(200)} ${at}`));
    const { recalledFor, model } = await chatWith([...many, { kind: "echo", text: FACT }]);
    expect((await recalledFor(QUESTION)).map(({ kind }) => kind)).to.deep.equal(["user", "user"]);
    expect(Buffer.byteLength(/<recalled>[^]*<\/recalled>/.exec(textOf(model.last))![0])).to.be.at.most(2000);
  });

  it("has an answer with its question, and a statement with its correction", async () => {
    const chat = memoryChat([
      user("What does the mascot eat?"),
      ...steps(4),
      talk("Only bamboo."),
      user(FACT),
      talk("Noted."),
      user("Carry on."),
      user("We moved the proxy over to 9443."),
    ]);
    expect(await idsFor(chat, "remind me what the mascot eats")).to.deep.equal([0, 5]);
    expect((await idsFor(chat, QUESTION)).slice(0, 2)).to.deep.equal([6, 9]);
  });

  it("serves a request that names something rare, however much else it says", async () => {
    const chat = memoryChat([
      user("The warehouse in Leeds rejects any SKU longer than 14 characters, we learned that the hard way."),
      user("Never call reindexAll in office hours."),
      ...times(100, user("Please look at the invoice ticket.")),
      user("Update from Leeds: their new scanner takes SKUs of up to 18 characters now."),
    ]);
    const request = "Validate the length of a SKU in add, so that the Leeds warehouse accepts it.";
    for (const text of [request, request.toLowerCase()]) expect(await idsFor(chat, text)).to.deep.equal([0, 102]);
    const words = Array.from({ length: 30 }, (_, at) => `widget${at}`).join(", ");
    expect(await idsFor(chat, `Build ${words}, and then hook up reindexAll.`)).to.deep.equal([1]);
  });

  it("has the correction of a statement that matches only in part", async () => {
    const chat = memoryChat([
      talk("I capped attachments in billing at 10 MB."),
      user("Carry on."),
      user("Which is the largest plan that support accepts?"),
      user("Carry on."),
      user("Carry on."),
      talk("Raised the cap in billing from 10 MB to 25 MB."),
      ...times(3, user("Deploy billing.")),
    ]);
    expect(await idsFor(chat, "What is the largest attachment that billing accepts?")).to.include.members([0, 5]);
  });

  it("has a later message on the same thing, though it tells of no change", async () => {
    const chat = memoryChat([
      user("The kiosk prints receipts through the Epson driver."),
      ...times(5, user("Carry on.")),
      user("That Epson driver is gone from the kiosk, Star has a better one."),
    ]);
    expect(await idsFor(chat, "How does the kiosk print its receipts?")).to.deep.equal([0, 6]);
  });

  it("has the likeliest later changes that share only a name, and warns of the others", async () => {
    const stated = user("The kiosk launch is planned for 12 March.");
    const later = ["Kiosk slipped, we go live on 2 April.", "Move the logo out of the kiosk.", "Deploy the kiosk."];
    const common = times(40, user("Look at the kiosk."));
    const question = "When is the kiosk launch?";
    const few = await chatWith([stated, ...common, ...later.map(user)]);
    expect((await few.recalledFor(question)).map(({ text }) => text)).to.deep.equal([stated.text, later[0]]);
    expect(textOf(few.model.last)).not.to.include("may have changed");

    const more = ["The kiosk has 3 screens.", "The kiosk weighs 9 kg."];
    const many = await chatWith([stated, ...common, ...[...later, ...more].map(user)]);
    await many.say(question);
    expect(textOf(many.model.last)).to.include(`${stated.text}\n[Later talk may have changed this.]\n</excerpt>`);
  });

  it("has the answer however often the question was asked before, here or in side sessions", async () => {
    for (const reply of ["I do not know.", "It listens on port 48213, as you said."]) {
      const report = (at: number): HistoryMessage[] => {
        const text = `Report of side session 1a2b3c4${at}.\nIt was asked: ${QUESTION}\nChanged files: none\nIts last reply:\n${reply}`;
        return [{ kind: "work", text }];
      };
      for (const asking of [report, () => [user(QUESTION), talk(reply)]]) {
        const { chat, history } = memoryChat([user("Our staging proxy is on port 48213.")]);
        for (let at = 0; at < 30; at++) {
          const wish = { topics: topicsOf(QUESTION), bytes: 1000, isInSight: () => false };
          expect(
            (await recalledTalk(chat, wish)).map(({ id }) => id),
            `after ${at}`,
          ).to.include(0);
          history.push(...asking(at));
        }
      }
    }
  });

  it("has nothing that is left out, indexed or not", async () => {
    for (const after of [0, 300]) {
      const chat = memoryChat([
        { ...user(QUESTION), leftOut: true } as HistoryMessage,
        talk("48213."),
        ...steps(after),
      ]);
      chat.history.push(user("Carry on."), { ...user(FACT), leftOut: true } as HistoryMessage);
      await keepUp(chat.chat, 64);
      expect(await idsFor(chat, QUESTION)).to.deep.equal([]);
    }
  });

  it("does not wait for an index that is missing or damaged, and has it built", async () => {
    const chat = memoryChat([user("The mascot eats bamboo."), ...steps(3000), user(FACT)]);
    const { get } = chat.chat.messages;
    const read = new Set<number>();
    // A slow disk, on which the time runs out before the first messages are reached.
    chat.chat.messages.get = (id) => {
      if (read.add(id).size === 100) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
      return get(id);
    };
    expect(await idsFor(chat, QUESTION)).to.deep.equal([3001]);
    expect(read.size).to.be.below(300);
    await until(async () => (await readSlots(chat.chat)).length > 0);
    chat.values.delete("0/0");
    expect(await idsFor(chat, "What does the mascot eat?")).to.deep.equal([]);
    await until(() => chat.values.has("0/0"));
    expect(await idsFor(chat, "What does the mascot eat?")).to.deep.equal([0]);
  });

  it("reaches the start of a very long chat once the draft has been searched for", async () => {
    const chat = memoryChat([user(FACT), ...steps(140_000)]);
    await keepUp(chat.chat, 1);
    expect(await idsFor(chat, QUESTION)).to.deep.equal([]);
    await idsFor(chat, "Which port does the staging pro", true);
    expect(await idsFor(chat, QUESTION)).to.deep.equal([0]);
  });
});
