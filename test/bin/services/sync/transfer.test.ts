import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { StagedSession } from "../../../../bin/services/store/staged-session.ts";
import { remoteCopiesOf } from "../../../../bin/services/sync/copies.ts";
import { parseLink, printLink } from "../../../../bin/services/sync/link.ts";
import logTransport from "../../../../docs/examples/log-transport.ts";
import { FakeWorld } from "../../../support/fake-world.ts";
import { filesBelow, scratch, until } from "../../../support/scratch.ts";
import { failureOf, FakeRemote, Machine, numbered, pushed } from "../../../support/sync.ts";
import { slowIt } from "../../../support/size.ts";

const eventsIn = (packs: { count: number }[]) => packs.reduce((sum, { count }) => sum + count, 0);

describe("push and pull", () => {
  it("carry a session to a second machine and its next turn back", async () => {
    const { chat: a, link } = await pushed();
    const b = await new Machine().pull(link);
    expect(await b.tip()).to.deep.equal(await a.tip());
    await b.say("from B");
    await b.push();
    await a.pull();
    expect(await a.tip()).to.deep.equal(await b.tip());
    expect((await a.texts()).slice(-2)).to.deep.equal(["from B", "ok"]);
  });

  it("give a transport no word and no key, and the journal no remote", async () => {
    const { remote, machine, chat } = await pushed();
    const { reader, writer } = machine.home.keysOf(chat.client.session);
    const secrets = remote.openings.flatMap(({ secret, installation }) => [secret!, installation]);
    const seen = Buffer.concat([...remote.packs.map(({ bytes }) => bytes), ...secrets]);
    expect(seen.toString()).not.to.contain("shared");
    for (const key of [reader!, writer!])
      expect(seen.toString("hex") + JSON.stringify(remote.openings)).not.to.contain(key);
    expect(JSON.stringify(await chat.client.events({ from: 0, limit: 500 }))).not.to.contain("fake:");
  });

  it("send only what is new, and read only the end", async () => {
    const { remote, chat } = await pushed(60);
    remote.puts.length = remote.reads.length = 0;
    expect(await chat.push()).to.deep.equal({ sent: 0, received: 0 });
    await chat.add("one more");
    expect((await chat.push()).sent).to.equal(1);
    expect(remote.puts.map(({ first, count }) => [first, count])).to.deep.equal([[61, 1]]);
    expect(Math.min(...remote.reads)).to.equal(60);
  });

  it("resume a push that broke off with holes, sending nothing twice", async () => {
    const remote = new FakeRemote();
    const chat = await new Machine().open();
    await chat.add(...numbered("note", 100));
    let puts = 0;
    remote.faults.put = () => (++puts === 5 ? Promise.reject(new Error("the line broke")) : undefined);
    expect((await failureOf(chat.push(remote))).message).to.contain(`${remote.url}: the line broke.`);
    expect(eventsIn(remote.packs)).to.be.within(1, 100);
    await chat.push();
    expect(eventsIn(remote.puts)).to.equal(101);
  });

  slowIt("resume a pull that broke off from where it stopped", async () => {
    const { remote, chat: a, link } = await pushed(100);
    const b = await new Machine().join(link);
    remote.faults.serve = function* (packs) {
      yield* packs.slice(0, 10);
      throw new Error("the line broke");
    };
    expect((await failureOf(b.pull(link))).code).to.equal("remote");
    const { events, sync } = await b.client.status();
    expect(events).to.be.within(10, 100);
    expect(sync!.missing).to.equal(101 - events);
    remote.faults = {};
    await b.pull();
    expect(remote.reads.at(-1)).to.equal(events - 1);
    expect(await b.tip()).to.deep.equal(await a.tip());
  });

  it("piece a session together from remotes that each lack a part, cut in other places", async () => {
    const { remote: first, chat: a } = await pushed(60);
    const second = Object.assign(new FakeRemote(), { packBytes: 3300 });
    await a.push(second);
    first.packs = first.packs.filter((pack) => pack.first < 20 || pack.first > 40);
    second.packs = second.packs.filter((pack) => pack.first > 10 && pack.first < 50);
    expect(await (await new Machine().pull(await a.link())).tip()).to.deep.equal(await a.tip());
  });

  it("go on with the other remotes when one is down, and say which", async () => {
    const { remote: first, chat: a } = await pushed();
    const second = new FakeRemote();
    await a.push(second);
    first.faults.down = true;
    await a.add("later");
    expect((await failureOf(a.push())).message).to.equal(`The push failed. ${first.url}: it refused the connection.`);
    const b = await new Machine().pull(await a.link());
    expect(await b.tip()).to.deep.equal(await a.tip());
    expect(b.notices()).to.deep.equal([`${first.url}: it refused the connection.`]);
  });

  it("keep no remote from a first push that got nowhere, or that was forgotten", async () => {
    const { remote, chat } = await pushed();
    await failureOf(chat.push({ url: "fake://mistyped.invalid" }));
    expect((await chat.client.status()).sync!.remotes.map(({ url }) => url)).to.deep.equal([remote.url]);
    await chat.client.sync({ action: "forget", url: remote.url });
    expect((await chat.client.status()).sync).to.equal(undefined);
    const { length } = remote.openings;
    await chat.say("stays here");
    await chat.client.close();
    expect(remote.openings).to.have.length(length);
  });

  slowIt("work with the manual's example of a transport", async () => {
    const [first, second] = [new Machine(), new Machine()];
    first.plugins = second.plugins = { logTransport };
    const a = await first.open();
    await a.add(...numbered("note", 400));
    await a.push({ url: `log://${scratch()}/annal.log` });
    expect(await (await second.pull(await a.link())).tip()).to.deep.equal(await a.tip());
  });

  it("ask before a public session leaves the machine, once", async () => {
    const remote = new FakeRemote();
    const { client } = await new Machine().open({ visibility: "public" });
    expect((await client.sync({ action: "push", url: remote.url })).question).to.match(/anyone .* can read/);
    expect(remote.openings).to.deep.equal([]);
    expect((await client.sync({ action: "push", url: remote.url, confirmed: true })).sent).to.equal(1);
    expect((await client.sync({ action: "push", url: remote.url })).question).to.equal(undefined);
  });

  it("refuse what is no remote", async () => {
    const chat = await new Machine().open();
    const faults = { "relay.example": "is a URL", "http://127.0.0.1": "No transport", "fake://me:pw@x": "password" };
    for (const [url, words] of Object.entries(faults))
      expect((await failureOf(chat.push({ url }))).message).to.contain(words);
    expect((await failureOf(chat.pull())).message).to.contain("no remote yet");
  });

  it("leave a broken list of remotes alone, and the chat working", async () => {
    const { machine, chat } = await pushed();
    await chat.client.close();
    const path = join(machine.home.path, "sync", chat.client.session, "remotes.json");
    for (const each of [path, `${path}.copy`]) writeFileSync(each, '{"remotes":[7]}');
    const again = await machine.open({ start: true });
    expect((await again.say("hello")).outcome).to.equal("answered");
    expect(again.notices().filter((text) => text.startsWith("Sync is off"))).to.have.length(1);
    expect((await failureOf(again.push())).message).to.contain("is no list of remotes");
    expect(readFileSync(path, "utf8")).to.equal('{"remotes":[7]}');
  });

  slowIt("lose neither the remotes nor the installation's key to one damaged file", async () => {
    const { remote, machine, chat } = await pushed(2);
    await chat.client.close();
    const paths = [`sync/${chat.client.session}/remotes.json`, "keys/installation.json"];
    for (const path of paths.flatMap((each) => [each, `${each}.copy`]).map((each) => join(machine.home.path, each))) {
      for (const damage of [() => writeFileSync(path, ""), () => writeFileSync(path, "{}"), () => rmSync(path)]) {
        damage();
        const again = await machine.open();
        await again.add("more");
        await again.push();
        expect(remote.length).to.equal((await again.tip()).events);
        expect(remote.openings.at(-1)!.installation).to.deep.equal(remote.openings[0]!.installation);
        await again.client.close();
      }
    }
  });

  it("send no session that an event only claims as a child", async () => {
    const { remote, machine, chat } = await pushed(2);
    const other = await machine.home.create(machine.cwd, { visibility: "private" });
    await other.close();
    chat.host.session.append("child.started", { session: other.id });
    await chat.push();
    expect(eventsIn(remote.puts)).to.equal((await chat.tip()).events);
  });

  it("offer a repair their copies, past a remote that is down", async () => {
    const { remote: first, machine, chat } = await pushed();
    const second = new FakeRemote();
    await chat.push(second);
    await chat.client.close();
    first.faults.down = true;
    const problems: string[] = [];
    const events: Record<string, number> = {};
    const copies = remoteCopiesOf(await machine.setup(), chat.client.session, 0, (text) => problems.push(text));
    for await (const { pack, url } of copies) events[url] = (events[url] ?? 0) + pack.count;
    expect(events).to.deep.equal({ [second.url]: 31 });
    expect(problems).to.deep.equal([`${first.url}: it refused the connection.`]);
  });
});

describe("links", () => {
  it("for readers exist only for sessions that are not private, and give a live, read-only chat", async () => {
    expect((await failureOf((await pushed(1)).chat.link(false))).message).to.contain("--write");
    const { remote, chat: a } = await pushed(3, { visibility: "shared" });
    const link = await a.link(false);
    expect(parseLink(link).writer).to.equal(undefined);
    remote.openings.length = 0;
    const world = new FakeWorld();
    const b = await new Machine(world).pull(link);
    expect(remote.openings.map(({ secret }) => secret)).to.deep.equal([undefined, undefined]);
    expect((await failureOf(b.say("mine"))).code).to.equal("read-only");
    expect((await failureOf(b.link(true))).code).to.equal("read-only");

    await b.client.start({ summaries: "eager" });
    await world.elapse(100);
    await a.add("live");
    await a.push();
    await world.elapse(1000);
    await until(async () => (await b.texts()).at(-1) === "live");
  });

  it("turn a reader into a writer", async () => {
    const { chat: a, link } = await pushed(3, { visibility: "shared" });
    const machine = new Machine();
    await (await machine.pull(await a.link(false))).client.close();
    const b = await machine.pull(link);
    await b.say("now I write");
    expect((await b.push()).sent).to.be.above(0);
  });

  it("that anyone could make never get a writer to push elsewhere", async () => {
    const { chat, link } = await pushed(3);
    const stranger = new FakeRemote();
    const { session, events, head } = parseLink(link);
    await chat.pull(printLink({ session, events, head, remotes: [{ url: stranger.url, address: "address" }] }));
    await chat.add("secret");
    await chat.push();
    expect(stranger.puts).to.deep.equal([]);
    expect(stranger.openings.filter(({ secret }) => secret)).to.deep.equal([]);
    expect(JSON.stringify(parseLink(await chat.link()))).not.to.contain(stranger.url);
  });

  it("survive wrapping and quotes, and any other change is refused without repeating them", async () => {
    const { link } = await pushed(1);
    const parsed = parseLink(link);
    expect(parseLink(`"${link.replace(/.{60}/g, "$&\r\n  ")}"\n`)).to.deep.equal(parsed);
    for (let at = 8; at < link.length; at += 7) {
      const altered = link.slice(0, at) + (link[at] === "a" ? "b" : "a") + link.slice(at + 1);
      for (const bad of [altered, link.slice(0, at)])
        expect(() => parseLink(bad)).to.throw(/^The link is cut or altered; copy it again, whole.$/);
    }
    expect(() => parseLink(link.replace("annal:1", "annal:2"))).to.throw("newer Annal");
    expect(() => parseLink("wss://relay.invalid")).to.throw("not a link");
    for (const address of ["../keys", "", 7 as never]) {
      expect(() => parseLink(printLink({ ...parsed, remotes: [{ url: "file:///a", address }] }))).to.throw("altered");
    }
  });

  it("with a wrong key do not keep the right one from a copy that has none", async () => {
    const { chat } = await pushed(3, { visibility: "shared" });
    const link = await chat.link(false);
    const machine = new Machine();
    const staged = await StagedSession.begin(machine.home, { session: chat.client.session });
    await staged.receive(await chat.client.events({ from: 0, limit: 2 }));
    await staged.commit();
    const wrong = printLink({ ...parseLink(link), reader: "1".repeat(64) });
    expect((await failureOf(machine.pull(wrong))).code).to.equal("unverified");
    expect(await (await machine.pull(link)).tip()).to.deep.equal(await chat.tip());
  });

  it("with a wrong key leave nothing behind", async () => {
    const parsed = parseLink((await pushed(1)).link);
    const machine = new Machine();
    for (const wrong of [{ reader: "1".repeat(64) }, { reader: undefined }, { writer: "1".repeat(64) }]) {
      expect((await failureOf(machine.pull(printLink({ ...parsed, ...wrong })))).code).to.equal("unverified");
    }
    expect(filesBelow(machine.home.path).filter((path) => path.includes(parsed.session))).to.deep.equal([]);
  });
});
