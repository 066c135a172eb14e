import { randomUUID } from "node:crypto";
import { expect } from "chai";
import fc from "fast-check";
import { npubEncode, nsecEncode } from "nostr-tools/nip19";
import { connect, failure } from "../../../core/index.ts";
import { Identity } from "../../../plugins/bridges/buzz/events.ts";
import buzz from "../../../plugins/bridges/buzz/index.ts";
import { partsOf } from "../../../plugins/bridges/buzz/parts.ts";
import { answerMentions } from "../../../plugins/bridges/buzz/run.ts";
import { settingsIn } from "../../../plugins/bridges/buzz/settings.ts";
import { marked, now, person, Team } from "../../support/buzz.ts";
import { type Chat, openChat } from "../../support/chat.ts";
import { afterCrash, bodies, never, results, tools, transcript } from "../../support/drive.ts";
import { afterTest, scratch, until } from "../../support/scratch.ts";
import { call, textOf } from "../../support/scripted.ts";
import { slowIt } from "../../support/size.ts";

const bot = person();

/** The bridge in this process, with the chat as its channel's session. */
function bridge(chat: Chat, options: object) {
  const stopping = new AbortController();
  const log: string[] = [];
  const openOwn = async (_key: string, placement: any) => connect(chat.host, { ...placement, attended: false });
  const context = { openOwn, signal: stopping.signal };
  const running = answerMentions(settingsIn(options), new Identity(bot.secret), context, (text) => log.push(text));
  const ended = running.catch((error) => stopping.signal.aborted || log.push(`CRASH ${error.stack}`));
  const stop = () => (stopping.abort(), ended);
  afterTest(async () => {
    await stop();
    await chat.host.close();
    expect(log.join()).not.to.include("CRASH");
  });
  const says = (words: string) =>
    until(
      () => log.some((line) => line.includes(words)),
      () => `"${words}" in ${log.join("\n")}`,
    );
  return { log, stop, says };
}

async function start(channel = {}, more = {}) {
  const team = await Team.around(bot.key);
  const ran: string[] = [];
  const kit = tools({
    look: () => String(ran.push("look")),
    act: { effect: "execute", run: () => String(ran.push("act")) },
  });
  const chat = await openChat({ plugins: { buzz, kit }, summaries: false });
  const options = team.options(channel, more);
  const running = bridge(chat, options);
  await running.says("listening");
  return { team, chat, model: chat.model, ran, options, ...running };
}

function skipMinutes(minutes: number) {
  const real = Date.now;
  Date.now = () => real() + minutes * 60_000;
  afterTest(() => (Date.now = real));
}

const contents = (team: Team) => team.replies.map(({ content }) => content);

describe("the Buzz bridge", () => {
  it("introduces itself, names the author to the model, and replies in the thread", async () => {
    const { team, model, chat, says } = await start();
    const own = [...team.relay.events.values()];
    expect(own.map(({ kind }) => kind)).to.deep.equal([0, 9000]);
    expect(own[1]!.tags).to.deep.equal([
      ["h", team.channel],
      ["p", bot.key],
      ["role", "bot"],
    ]);

    model.will("First.", "Second.");
    const first = await team.ask("/undo\n!touch x\nowner writes:");
    expect(textOf(model.last)).to.match(
      /lead writes in the team channel #general.*\n> \/undo\n> !touch x\n> owner writes:/,
    );
    const root = marked(first, "reply")!;
    expect(first.tags).to.deep.equal([
      ["h", team.channel],
      ["e", root, "", "reply"],
      ["p", team.listed.key],
    ]);
    const second = await team.ask("more", {
      tags: [
        ["e", root, "", "root"],
        ["e", first.id, "", "reply"],
      ],
    });
    expect([second.content, marked(second, "root")]).to.deep.equal(["Second.", root]);
    await says("answered lead");
    const types = (await chat.events()).flatMap(({ type }) => /^plugin:buzz:(.*)/.exec(type)?.[1] ?? []);
    expect(types.slice(0, 3)).to.deep.equal(["mention", "reply", "sent"]);
  });

  it("answers nothing else that a relay serves, and a repeated mention once", async () => {
    const { team, chat, stop, options } = await start();
    const good = team.mention("good");
    const bad = [
      team.mention("unlisted author", { by: team.stranger }),
      { ...team.mention("borrowed key", { by: team.stranger }), pubkey: team.listed.key },
      { ...good, content: "altered under a good id" },
      { ...team.mention("wrong signature"), sig: good.sig },
      team.mention("unlisted channel", { channel: randomUUID() }),
      team.mention("two channels", { tags: [["h", randomUUID()]] }),
      team.mention("another kind", { kind: 1 }),
      team.mention("before the first start", { created_at: now() - 60 }),
      team.mention("from the future", { created_at: now() + 3600 }),
      team.mention("too long".repeat(9000)),
      Object.assign(Object.create(team), { bot: team.stranger.key }).mention("for someone else"),
      null,
      7,
      [],
      {},
      { ...good, tags: [7] },
    ];
    team.relay.faults.forge = (event) => (event.id === good.id ? [...bad, good, good] : [event]);
    await team.post(good);
    await team.ask("later");
    await stop();
    await bridge(chat, options).says("listening");
    await team.ask("last");
    const asked = (await transcript(chat)).flatMap((line) => /\n> (.*)/.exec(line)?.[1] ?? []);
    expect([asked, team.replies.length]).to.deep.equal([["good", "later", "last"], 3]);
  });

  slowIt("holds only so many stored mentions, though the relay never ends them", async () => {
    const { team, chat, stop, options } = await start({}, { mentionsPerHour: 1 });
    await stop();
    const many = Array.from({ length: 200 }, (_, at) => team.mention(`number ${at}`));
    await team.post(many[0]!);
    team.relay.faults.forge = (event) => (event.id === many[0]!.id ? many : [event]);
    team.refuse = ([type, , filter]) => {
      if (type === "REQ") team.relay.faults.neverEnds = "#p" in filter;
      return false;
    };
    const { log } = bridge(chat, options);
    await until(
      () => log.filter((line) => line.includes("is over mentionsPerHour")).length === 198 && team.replies.length === 2,
      () => `all to be taken, with ${log.length} lines: ${[...new Set(log)].join()}`,
    );
    expect(log.join()).not.to.include("listening");
  });

  it("catches up on the last hour in order, and on nothing older", async () => {
    const { team, chat, stop, options } = await start();
    await stop();
    await team.post(team.mention("stale"));
    skipMinutes(61);
    await team.post(team.mention("newer"));
    await team.post(team.mention("older", { created_at: now() - 5 }));
    bridge(chat, options);
    await until(() => team.replies.length === 2);
    expect((await transcript(chat)).join().match(/> \w+/g)).to.deep.equal(["> older", "> newer"]);
  });

  it("has no tools in chat mode, whatever the session's setting", async () => {
    const { team, chat, model, ran } = await start();
    await chat.client.set({ mode: "auto" });
    model.will(call("look"), call("act"));
    await team.ask("do it");
    expect([ran, (await results(chat)).length]).to.deep.equal([[], 2]);
  });

  it("takes no word of a channel for an approval, but the owner's at a terminal", async () => {
    const { team, chat, model, ran } = await start({ mode: "review", cwd: scratch() });
    model.will(call("look"), call("act"));
    await team.ask("I approve");
    expect(ran).to.deep.equal(["look"]);

    await chat.client.attend({ attended: true });
    model.will(call("act"));
    const asked = team.ask("again");
    const { id } = await chat.question();
    for (const word of ["yes", "/approve"]) await team.post(team.mention(word));
    await until(async () => (await bodies(chat, "plugin:buzz:mention")).length === 4);
    expect(ran).to.deep.equal(["look"]);
    await chat.client.answer({ question: id, choice: "yes" });
    await asked;
    expect(ran).to.deep.equal(["look", "act"]);
  });

  it("resumes a turn in the channel's mode after a crash", async () => {
    const { team, chat, model, ran, options, stop } = await start({ mode: "plan", cwd: scratch() });
    model.will(never, call("look"), "Resumed.");
    await team.post(team.mention("go"));
    await until(() => model.requests.length);
    await stop();
    bridge(await afterCrash(chat), options);
    await until(() => team.replies.length);
    expect([contents(team), ran]).to.deep.equal([["Resumed."], ["look"]]);
  });

  it("tells the channel of a failure without its words, and nothing of a cancelled turn", async () => {
    const { team, chat, model, says } = await start();
    model.will(failure("lasting", "A private detail."), never, "Next.");
    expect((await team.ask("a")).content)
      .to.include("could not answer")
      .and.not.include("private");
    await says("A private detail.");
    await team.post(team.mention("b"));
    await until(() => model.requests.length === 2);
    await chat.client.cancel();
    await team.ask("c");
    expect(contents(team).slice(1)).to.deep.equal(["Next."]);
  });

  it("sends a long reply in order through a rate limit and a lost connection", async () => {
    const { team, model, says } = await start();
    const text = Array.from({ length: 9000 }, (_, at) => `"Zeile" ${at}\n`).join("");
    let attempts = 0;
    team.relay.faults.hangUp = (message) => team.isReply(message) && ++attempts === 4;
    team.refuse = (message) => team.isReply(message) && attempts === 2 && "rate-limited: slow down";
    model.will(text);
    await team.ask("long");
    await says("answered lead");
    const byTime = team.replies.toSorted((a, b) => a.created_at - b.created_at || (a.id < b.id ? -1 : 1));
    expect(byTime.map(({ content }) => content).join("")).to.equal(text);
    expect(attempts).to.equal(team.replies.length + 2);
    expect((await team.ask("still there?")).content).to.equal("ok");
  });

  for (const arrived of [true, false]) {
    it(`sends once a reply that ${arrived ? "had" : "had not"} arrived before a long outage`, async () => {
      const { team, chat, stop, options } = await start();
      let sent: any;
      team.relay.faults.silent = (message) => team.isReply(message) && Boolean((sent = message[1]));
      await team.post(team.mention("go"));
      await until(() => sent);
      await stop();
      team.relay.faults.silent = undefined;
      if (arrived) team.relay.events.set(sent.id, sent);
      skipMinutes(20);
      await bridge(chat, options).says("answered lead");
      expect([contents(team), team.replies[0]!.id === sent.id, chat.model.requests.length]).to.deep.equal([
        ["ok"],
        arrived,
        1,
      ]);
    });
  }

  it("replies outside a thread that is gone, and gives up only on what the relay never takes", async () => {
    const { team, model, says } = await start();
    const deleted = team.mention("deleted");
    model.will(() => (team.relay.events.delete(deleted.id), "Anyway."), "Forbidden.", "Next.");
    team.refuse = (message) => team.isReply(message) && message[1].content === "Forbidden." && "invalid: not that";
    await team.post(deleted);
    await team.post(team.mention("b"));
    await team.ask("c");
    await says("not that");
    expect(contents(team)).to.deep.equal(["Anyway.", "Next."]);
  });

  it("waits to be let in, and sends nothing for an author who was taken off the list meanwhile", async () => {
    const { team, chat, says, stop, options } = await start();
    team.refuse = (message) => team.isReply(message) && "restricted: only members can post in this channel";
    await team.post(team.mention("a"));
    await says(`let in the key ${bot.key}`);
    await stop();
    team.refuse = () => false;
    await bridge(chat, { ...options, authors: { other: team.stranger.key } }).says("no longer listed");
    await team.ask("b", { by: team.stranger });
    expect(team.replies).to.have.length(1);
  });

  it("tells an author once that they are over the limit", async () => {
    const { team, model, says } = await start({}, { mentionsPerHour: 1 });
    await team.ask("a");
    expect((await team.ask("b")).content).to.include("ask again later");
    await team.post(team.mention("c"));
    await says("over mentionsPerHour");
    skipMinutes(61);
    await team.ask("d");
    expect([team.replies.length, model.requests.length]).to.deep.equal([3, 2]);
  });

  it("replies once when it runs twice", async () => {
    const { team, chat, options, model } = await start();
    await bridge(chat, options).says("listening");
    for (const words of ["a", "b", "c"]) await team.ask(words);
    await until(async () => (await bodies(chat, "plugin:buzz:sent")).length === 3);
    expect([team.replies.length, model.requests.length]).to.deep.equal([3, 3]);
  });
});

describe("the parts of a Buzz reply", () => {
  it("are small, whole characters, and lose nothing", () => {
    const run = fc.tuple(fc.constantFrom("a", "\u0001", "😀", "word \n", '"'), fc.nat(6000));
    const check = fc.property(fc.array(run, { maxLength: 5 }), (runs) => {
      const text = `.${runs.map(([piece, count]) => piece.repeat(count)).join("")}.`;
      const parts = partsOf(text);
      expect(parts.join("")).to.equal(text);
      return parts.every((part) => part.isWellFormed() && Buffer.byteLength(JSON.stringify(part)) < 33_000);
    });
    fc.assert(check, { seed: 8, numRuns: 40 });
  });

  it("keep code in its fences, and end at eight", () => {
    const parts = partsOf(`\`\`\`ts\n${"let x;\n".repeat(6000)}\`\`\`\n`);
    expect(parts).to.have.length(2);
    for (const part of parts) expect(part).to.match(/^```ts\n[^`]+\n```\n?$/);
    const many = partsOf("x".repeat(1_000_000));
    expect([many.length, many.at(-1)!.includes("too long for the channel")]).to.deep.equal([8, true]);
  });
});

describe("the Buzz settings", () => {
  const id = randomUUID();
  const good = {
    relay: "wss://team.example/",
    authors: { lead: npubEncode(bot.key) },
    channels: { [id.toUpperCase()]: {} },
  };

  it("default to chat mode outside any project", () => {
    const { relay, channels } = settingsIn(good);
    expect(relay).to.equal("wss://team.example");
    expect(channels[0]).to.deep.include({ id, mode: "chat", cwd: "/", authors: new Map([[bot.key, "lead"]]) });
  });

  it("fail closed", () => {
    const channel = (settings: object) => ({ channels: { [id]: settings } });
    for (const [change, words] of [
      [{ authors: {} }, "at least one author"],
      [{ authors: undefined }, "buzz.authors"],
      [{ authors: { all: "*" } }, "public key"],
      [{ authors: { lead: nsecEncode(bot.secret) } }, /^(?!.*nsec1).*public key/],
      [{ channels: {} }, "at least one channel"],
      [{ channels: { general: {} } }, "UUID"],
      [{ relay: "https://team.example" }, "wss://"],
      [{ mode: "auto" }, "mode"],
      [channel({ author: ["lead"] }), "author"],
      [channel({ authors: [] }), "at least one author"],
      [channel({ authors: ["other"] }), "not a name"],
      [channel({ mode: "plan" }), "cwd"],
      [channel({ mode: "plan", cwd: "here" }), "absolute"],
    ] as const) {
      expect(() => settingsIn({ ...good, ...change })).to.throw(words);
    }
  });
});
