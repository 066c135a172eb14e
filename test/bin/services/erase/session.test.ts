import { expect } from "chai";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { StagedSession } from "../../../../bin/services/store/staged-session.ts";
import {
  digestOfBody,
  hashOf,
  Home,
  packsOf,
  projectionHash,
  readHead,
  unpack,
  verifyEventsFile,
} from "../../../../core/index.ts";
import type { Plugin, Visibility } from "../../../../core/index.ts";
import { type Chat, openChat } from "../../../support/chat.ts";
import { scratch } from "../../../support/scratch.ts";
import { call, textOf } from "../../../support/scripted.ts";
import { failureOf } from "../../../support/sync.ts";
import { tracesOf } from "../../../support/traces.ts";
import { openSession } from "../../../support/travel.ts";

const SECRET = "violet-anchor-4471";
const filler = (word: string) => `${word} `.repeat(120);

const notes: Plugin = (annal) => {
  annal.tool<{ text: string }>({
    name: "note",
    description: "Keeps a note.",
    input: { type: "object", properties: { text: { type: "string" } } },
    effect: "read",
    async run({ text }, { events, store }) {
      await events.append("kept", { text });
      await store.batch([
        ["text", { text, other: "stays" }],
        ["bytes", Buffer.from(text)],
        ["clean", Buffer.from("stays")],
      ]);
      await store.setBackedUp("last", text);
      return `Noted: ${text}`;
    },
  });
};

async function chatWithSecret(visibility?: Visibility) {
  const chat = await openChat({ visibility, plugins: { notes } });
  await chat.say("Before anything else, hello.");
  await chat.client.compact();
  chat.model.will(call("note", { text: `code ${SECRET}` }), `I noted ${SECRET}. ${filler("reply")}`);
  await chat.say(`The door code is ${SECRET}. ${filler("door")}`);
  await chat.client.rename({ title: `About ${SECRET}` });
  await chat.client.compact();
  await chat.say("And now for something else.");
  await chat.client.summarize({});
  return chat;
}

async function eventsFileOf(chat: Chat, change = (events: any[]) => events) {
  const path = join(scratch(), "chat.events");
  writeFileSync(
    path,
    change(await chat.events())
      .map((event) => `${JSON.stringify(event)}\n`)
      .join(""),
  );
  return path;
}

async function copyOf(chat: Chat, events: Iterable<unknown>) {
  await using staged = await StagedSession.begin(new Home(scratch()), chat.host.session.journal.keys);
  await staged.receive(events);
  return projectionHash(staged.check().state);
}

describe("erasing from a session", () => {
  for (const visibility of ["private", "public"] as const) {
    it(`takes a text out of a ${visibility} one, keeps its hashes and all else, and lets the chat go on`, async () => {
      const chat = await chatWithSecret(visibility);
      const [before, messages] = [await chat.events(), await chat.messages()];
      expect(tracesOf(SECRET, chat.home)).not.to.be.empty;

      const [found]: any[] = await chat.client.findErasable({ texts: [SECRET] });
      expect(found.counts).to.include({ message: 4, "input.queued": 1, "session.renamed": 1, "plugin:notes:kept": 1 });
      expect(JSON.stringify(found.first)).to.contain("The door code is [erased].").and.not.contain(SECRET);
      expect(await chat.events()).to.eql(before);

      const [erased]: any[] = await chat.client.erase({ texts: [SECRET] });
      expect(tracesOf(SECRET, chat.home)).to.eql([]);
      const after = await chat.events();
      expect(after.slice(0, before.length).map(hashOf)).to.eql(before.map(hashOf));
      expect((await chat.messages()).map(({ text }) => text)).to.eql(
        messages.map(({ text }) => text.replaceAll(SECRET, "[erased]")),
      );
      expect((await chat.client.verify({})).erased).to.eql({ events: erased.events, times: [after.at(-1).time] });
      expect((await verifyEventsFile(await eventsFileOf(chat))).erased!.events).to.equal(erased.events);
      expect(readHead(chat.host.home.directoryOf(chat.host.session.id))!.format).to.equal(2);
      expect(chat.host.home.list()[0]!.title).to.equal("About [erased]");

      const { store } = chat.host.contextFor("notes", chat.host.opener, chat.host.signal);
      expect(await store.get("text")).to.eql({ text: "code [erased]", other: "stays" });
      expect([await store.get("bytes"), (await store.get<Buffer>("clean"))!.toString()]).to.eql([undefined, "stays"]);

      const requests = await Promise.all((await chat.events("request")).map(({ seq }) => chat.client.request({ seq })));
      expect(requests.map(({ erased: changed, digest }) => [changed, digest === ""])).to.eql([
        [undefined, false],
        ...[1, 2, 3].map(() => [true, true]),
      ]);

      expect((await chat.say("Still there?")).text).to.equal("ok");
      expect(textOf(chat.model.last)).to.contain("The door code is [erased]").and.not.contain(SECRET);
      expect(await copyOf(chat, await chat.events())).to.equal(projectionHash(chat.host.session.state));
    });
  }

  it("takes a whole message with its input and quotes, writes its summaries again, and spares its twin", async () => {
    const chat = await openChat({ plugins: { notes } });
    const words = `My salary is ninety thousand. ${filler("private")}`.trim();
    for (const word of ["one", "two"]) await chat.say(filler(word));
    chat.model.will(call("note", { text: "My salary is ninety thousand." }), "Noted.");
    await chat.say(words);
    for (const text of ["yes", "yes", filler("three"), filler("four")]) await chat.say(text);
    await chat.client.summarize({});
    const messages = await chat.messages();
    const idOf = (text: string) => messages.find((message) => message.text === text)!.id;

    await chat.client.erase({ message: idOf(words) });
    expect((await chat.client.findErasable({ message: idOf("yes") }))[0]).to.include({ alike: 1 });
    await chat.client.erase({ message: idOf("yes") });

    expect([...tracesOf("ninety", chat.home), ...tracesOf("private private", chat.home)]).to.eql([]);
    const changed = (await chat.messages()).filter(({ erased }) => erased).map(({ text }) => text);
    expect(changed).to.eql(["[message erased]", 'note {"text":"[message erased]"}', "Noted: [message erased]", ""]);
    const [top] = await chat.client.lines({ n: 16, from: 0, limit: 1 });
    expect(top!.text).to.contain("one one");
    await chat.client.verify({});
    await chat.say("Go on.");
    expect(await copyOf(chat, await chat.events())).to.equal(projectionHash(chat.host.session.state));
  });

  it("takes a whole message's quotes out of the lines that were borrowed from another session", async () => {
    const chat = await openChat();
    const words = "My salary is ninety thousand.";
    await chat.say(words);
    const lines = [{ id: 7, n: 1, text: `talk: You said: ${words}` }];
    chat.host.session.append("borrowed", { session: "0".repeat(64), provider: "scripted", lines });
    await chat.client.erase({ message: 0 });
    expect(tracesOf("ninety", chat.home)).to.eql([]);
  });

  it("keeps a borrowed line over another message that has the same id in the session that was forked", async () => {
    const chat = await openChat();
    await chat.say("Both sessions have this one.");
    const { session } = await chat.client.fork({});
    await chat.say("Only the parent has this one.");
    await chat.client.close();
    const fork = await openSession(chat.home, session);
    await fork.say("Only the fork has this one.");
    const lines = [0, 2].map((id) => ({ id, n: 1, text: `A summary of the parent's message ${id}.` }));
    fork.host.session.append("borrowed", { session: chat.client.session, provider: "scripted", lines });
    for (const message of [2, 0]) await fork.client.erase({ message });
    const [{ body }] = await fork.events("borrowed");
    expect(body.lines.map(({ text }: any) => text)).to.eql(["[message erased]", lines[1]!.text]);
  });

  it("keeps a line that was borrowed from a fork which has another message under that id", async () => {
    const chat = await openChat();
    await chat.say("Both sessions have this one.");
    const { session } = await chat.client.fork({});
    const fork = await openSession(chat.home, session);
    await fork.say("Only the fork has this one.");
    await fork.client.close();
    await chat.say("Only the parent has this one.");
    const lines = [0, 2].map((id) => ({ id, n: 1, text: `A summary of the fork's message ${id}.` }));
    chat.host.session.append("borrowed", { session, provider: "scripted", lines });
    for (const message of [2, 0]) await chat.client.erase({ message });
    const [{ body }] = await chat.events("borrowed");
    expect(body.lines.map(({ text }: any) => text)).to.eql(["[message erased]", lines[1]!.text]);
  });

  it("shows a changed line as erased in a fork too, whether it is a summary or its own source", async () => {
    const chat = await openChat();
    for (const text of ["Use walnut-7731.", "Use walnut-7731.".padEnd(900, " And so on."), "Nothing here."])
      await chat.say(text);
    await chat.client.summarize({});
    await chat.client.erase({ texts: ["walnut-7731"] });
    const fork = await openSession(chat.home, (await chat.client.fork({})).session);
    for (const { client } of [chat, fork]) {
      const erasedAt = async (n: number) =>
        (await client.lines({ n, from: 0, limit: 9 })).flatMap(({ id, erased }) => (erased ? id : []));
      expect([await erasedAt(1), await erasedAt(2)]).to.eql([
        [0, 2],
        [0, 2],
      ]);
    }
    await fork.client.verify({});
  });

  it("writes again the summary of a reply that quoted the message, however that rewords it", async () => {
    const rewording: Plugin = (annal) =>
      void annal.compactor({
        name: "extractive",
        free: true,
        write: ({ source }) =>
          ("message" in source ? source.message.text : source.halves[1].text)
            .slice(0, 60)
            .split(" ")
            .reverse()
            .join(" "),
      });
    const chat = await openChat({ plugins: { rewording } });
    chat.model.will(`You said: My salary is ninety thousand. ${filler("noted")}`);
    await chat.say("My salary is ninety thousand.");
    await chat.client.summarize({});
    expect(JSON.stringify(await chat.events("summary"))).to.contain("ninety is salary");
    await chat.client.erase({ message: 0 });
    expect(tracesOf("ninety", chat.home)).to.eql([]);
    expect((await chat.client.lines({ n: 1, from: 1, limit: 1 }))[0]!.text).to.contain("noted");
  });

  it("refuses a stand-in that no erasure names, an original that one names, and an erased erasure", async () => {
    const chat = await chatWithSecret();
    const originals = await chat.events();
    await chat.client.erase({ texts: [SECRET] });
    const earlier = await chat.events();
    await chat.client.erase({ texts: ["door code"] });
    const { seq } = originals.find(({ type, body }) => type === "message" && body.text.includes("door code"));
    const wrong: [(events: any[]) => any[], string][] = [
      [(events) => events.filter(({ type }) => type !== "erasure"), "no erasure gives"],
      [(events) => events.with(seq, originals[seq]), "which is not erased"],
      [(events) => events.with(seq, earlier[seq]), "no erasure gives"],
      [
        (events) => events.with(seq, { ...events[seq], body: { ...events[seq].body, text: "Other words." } }),
        "no erasure gives",
      ],
      [(events) => events.with(-1, { ...events.at(-1), erased: true }), "cannot be erased"],
    ];
    for (const [change, fault] of wrong) {
      expect((await failureOf(verifyEventsFile(await eventsFileOf(chat, change)))).message).to.contain(fault);
      expect((await failureOf(copyOf(chat, change(await chat.events())))).message).to.contain(fault);
    }
  });

  it("makes packs that are checkable at every cut, and a writer signs the cut erasure again", async () => {
    const chat = await chatWithSecret();
    await chat.client.erase({ texts: [SECRET] });
    await chat.client.erase({ texts: ["door code"] });
    const { journal } = chat.host.session;
    const packs = [];
    for await (const pack of packsOf(journal, { maxBytes: 4000 })) packs.push(pack);
    for (let count = 1; count <= packs.length; count += 2) {
      await using staged = await StagedSession.begin(new Home(scratch()), journal.keys);
      for (const { bytes } of packs.slice(0, count)) await staged.receive(unpack(bytes, journal.keys));
      const copy = staged.check();
      copy.append("session.renamed", { title: "Goes on" });
      const events = Array.from({ length: copy.journal.length }, (_, at) => copy.event(at));
      const standIns = events.filter(({ erased }) => erased);
      expect(standIns.map(digestOfBody)).to.eql(standIns.map(({ seq }) => digestOfBody(journal.read(seq))));
      expect((await verifyEventsFile(await eventsFileOf(chat, () => events))).events).to.equal(events.length);
    }
  });

  it("refuses during a turn, and never runs a waiting call whose arguments it has changed", async () => {
    let runs = 0;
    const writer: Plugin = (annal) =>
      void annal.tool({
        name: "put",
        description: "",
        input: { type: "object" },
        effect: "edit",
        run: () => String(++runs),
      });
    const first = await openChat({ plugins: { writer }, attended: true, flags: { mode: "approve" } });
    first.model.will(call("put", { text: SECRET, pin: 90817263 }));
    await first.client.submit({ text: "Write it." });
    await first.question();
    expect((await failureOf(first.client.erase({ texts: [SECRET] }))).message).to.contain("A turn is running");
    await first.client.close();

    const chat = await openChat({ ...first.options, flags: { mode: "auto" }, summaries: false });
    await chat.client.erase({ texts: [SECRET, "90817263"] });
    await chat.client.start({ summaries: "needed" });
    await chat.client.idle();
    expect([runs, tracesOf("90817263", chat.home)]).to.eql([0, []]);
    expect((await chat.say("Go on.")).text).to.equal("ok");
    await chat.client.verify({});
  });
});
