import { readFileSync, writeFileSync } from "node:fs";
import { expect } from "chai";
import { join } from "../../../../bin/services/sync/join.ts";
import { parseLink } from "../../../../bin/services/sync/link.ts";
import { syncFolderOf } from "../../../../bin/services/sync/remotes.ts";
import { CLOSING_MS, HOLD_MS } from "../../../../bin/services/sync/settler.ts";
import { FIRST_RETRY_MS, FRESH_MS, IDLE_MS } from "../../../../bin/services/sync/syncer.ts";
import { FakeWorld } from "../../../support/fake-world.ts";
import { filesBelow, until, writeFiles } from "../../../support/scratch.ts";
import { briefly, Machine, pushed, type SyncedChat } from "../../../support/sync.ts";
import { connect } from "../../../../core/index.ts";
import { slowIt } from "../../../support/size.ts";

/** A has closed with a long message unsummarised, and B has since taken a turn. */
async function backFromB() {
  const world = new FakeWorld();
  const { remote, machine, chat, link } = await pushed(2, { world });
  await chat.add("long ".repeat(200));
  await chat.client.close();
  const b = await new Machine().pull(link);
  await b.say("from B");
  await b.client.close();
  return { world, remote, machine };
}

const syncOf = async ({ client }: SyncedChat) => (await client.status()).sync!;

describe("a session that was once pushed", () => {
  it("is pushed when it falls idle, and not in the middle of a turn", async () => {
    const world = new FakeWorld();
    const { remote, machine, chat } = await pushed(2, { world });
    let answer: ((text: string) => void) | undefined;
    machine.model.will(() => new Promise((resolve) => (answer = resolve)));
    const turn = chat.say("hello");
    await until(() => answer);
    for (let times = 0; times < 3; times++) await world.elapse(IDLE_MS);
    expect(remote.length).to.equal(3);
    answer!("done");
    await turn;
    await chat.client.summarize();
    await chat.client.idle();
    await world.elapse(IDLE_MS);
    await until(async () => (await syncOf(chat)).unpushed === 0);
    expect(remote.length).to.equal((await chat.tip()).events);
  });

  it("waits with its push while the store is swapped", async () => {
    const world = new FakeWorld();
    const { remote, chat } = await pushed(2, { world });
    await chat.say("hello");
    await chat.host.swapStore(async () => {
      for (let times = 0; times < 20; times++) await world.elapse(IDLE_MS);
      expect(remote.length).to.equal(3);
    });
    await world.elapse(IDLE_MS);
    await until(async () => remote.length === (await chat.tip()).events);
  });

  it("never counts what it has just pulled as unpushed", async () => {
    const { machine } = await backFromB();
    const chat = await machine.open();
    const atPull = new Promise((resolve) =>
      chat.client.subscribe(
        (each) => each.type === "notice" && each.text.startsWith("Pulled") && resolve(syncOf(chat)),
      ),
    );
    await chat.client.start({ summaries: "needed" });
    expect(await atPull).to.include({ unpushed: 0 });
  });

  it("says once that a remote is down, and tries again until it is back", async () => {
    const world = new FakeWorld();
    const { remote, chat } = await pushed(2, { world });
    remote.faults.down = true;
    await chat.add("hello");
    await world.elapse(IDLE_MS);
    await world.elapse(FIRST_RETRY_MS);
    await until(() => world.delays.includes(2 * FIRST_RETRY_MS));
    expect((await syncOf(chat)).remotes[0]!.problem).to.contain("refused");
    remote.faults = {};
    await world.elapse(2 * FIRST_RETRY_MS);
    await until(async () => (await syncOf(chat)).unpushed === 0 && !(await syncOf(chat)).remotes[0]!.problem);
    expect(chat.notices().filter((text) => text.includes("Sync failed"))).to.have.length(1);
  });

  it("is pushed on closing, which waits only so long", async () => {
    const world = new FakeWorld();
    const { remote, machine, chat } = await pushed(2, { world });
    await chat.add("last");
    await chat.client.close();
    expect(remote.length).to.equal(4);

    const again = await machine.open();
    await again.pull();
    remote.stall();
    await again.add("later");
    const closed = again.client.close();
    await world.elapse(CLOSING_MS);
    await closed;
    expect(machine.told.join()).to.contain("Not all is pushed");
  });

  it("reaches no remote for a command that only looks", async () => {
    const { remote, machine } = await backFromB();
    remote.openings.length = 0;
    const chat = await machine.open();
    await chat.texts();
    await chat.tip();
    await chat.client.close();
    expect(remote.openings).to.deep.equal([]);
  });

  it("writes nothing until the pull on opening ends, and then takes what was typed", async () => {
    const { remote, machine } = await backFromB();
    const release = remote.stall();
    const a = await machine.open({ start: true });
    const before = await a.tip();
    const first = await a.client.submit({ text: "typed early" });
    const second = await a.client.submit({ text: "taken back" });
    const renamed = a.client.rename({ title: "waits too" });
    const status = await a.client.status();
    expect(status.queue.map(({ text }) => text)).to.deep.equal(["typed early", "taken back"]);
    expect(status.sync!.doing).to.equal("pulling");
    expect(await a.client.withdraw(second)).to.deep.equal({ text: "taken back" });
    expect(await a.tip()).to.deep.equal(before);

    release();
    expect((await a.client.result(first)).outcome).to.equal("answered");
    await renamed;
    expect((await a.texts()).slice(3)).to.deep.equal(["from B", "ok", "typed early", "ok"]);
    expect(await machine.forks()).to.deep.equal([]);
    expect(a.notices()).to.deep.equal(["Pulled 2 messages."]);
  });

  it("withdraws a script's message that is waiting for a pull", async () => {
    const { remote, machine } = await backFromB();
    machine.attended = false;
    const release = remote.stall();
    const a = await machine.open({ start: true });
    let answer: ((text: string) => void) | undefined;
    machine.model.will(() => new Promise((resolve) => (answer = resolve)));
    const sent = ["first", "second"].map((id) => a.client.submit({ id, text: id }));
    const withdrawn = a.client.withdraw({ id: "second" });
    await a.client.status();
    release();
    await Promise.all(sent);
    expect(await withdrawn).to.deep.equal({ text: "second" });
    (await until(() => answer))("done");
    await a.client.idle();
    expect((await a.texts()).slice(3)).to.deep.equal(["from B", "ok", "first", "done"]);
  });

  it("takes back what was typed during a pull when the queue is cancelled", async () => {
    const { remote, machine } = await backFromB();
    const release = remote.stall();
    const a = await machine.open({ start: true });
    const input = await a.client.submit({ text: "typed early" });
    expect((await a.client.cancel({ queue: true })).withdrawn).to.deep.equal([{ ...input, text: "typed early" }]);
    release();
    await a.client.idle();
    expect((await a.texts()).slice(3)).to.deep.equal(["from B", "ok"]);
  });

  it("keeps what was typed, sealed, if it closes before the pull ends", async () => {
    const { remote, machine } = await backFromB();
    remote.stall();
    const a = await machine.open({ start: true });
    await a.client.submit({ text: "typed early" });
    await a.client.close();
    for (const path of filesBelow(machine.home.path))
      expect(readFileSync(path, "latin1")).not.to.contain("typed early");
    remote.faults = {};
    for (let times = 0; times < 2; times++) {
      const again = await machine.open({ start: true });
      await again.client.idle();
      expect((await again.texts()).slice(3)).to.deep.equal(["from B", "ok", "typed early", "ok"]);
      await again.client.close();
    }
  });

  it("lists what was typed, and takes it back, for a command that only looks", async () => {
    const { remote, machine } = await backFromB();
    remote.stall();
    const a = await machine.open({ start: true });
    const input = await a.client.submit({ text: "typed early" });
    await a.client.close();
    const looking = await machine.open();
    expect((await looking.client.status()).queue).to.deep.equal([{ ...input, text: "typed early", steer: false }]);
    expect(await looking.client.withdraw(input)).to.deep.equal({ text: "typed early" });
    await looking.client.close();
    expect((await (await machine.open({ start: true })).client.status()).queue).to.deep.equal([]);
  });

  it("keeps the fields that a later version gave its remotes, and names a file that is broken", async () => {
    const { machine, chat } = await pushed(2);
    await chat.client.close();
    const folder = syncFolderOf(machine.home, chat.client.session);
    const path = `${folder}/remotes.json`;
    const read = () => JSON.parse(readFileSync(path, "utf8"));
    const [remote] = read().remotes;
    writeFileSync(path, JSON.stringify({ ...read(), later: 1, remotes: [{ ...remote, later: 2 }] }));
    const again = await machine.open();
    await again.add("more");
    await again.client.close();
    expect(read()).to.nested.include({ later: 1, "remotes[0].later": 2, "remotes[0].holds.events": 4 });

    writeFiles(folder, { "remotes.json": JSON.stringify({ remotes: [{ ...remote, problem: 5 }] }), "held.json": "[]" });
    writeFiles(folder, { "remotes.json.copy": "" });
    const broken = await machine.open({ start: true });
    expect((await broken.say("hello")).outcome).to.equal("answered");
    expect(broken.notices().join()).to.contain("remotes.json is no list").and.contain("held.json cannot be read");
  });

  slowIt("goes on when the pull times out, and keeps both histories when it ends after all", async () => {
    const { world, remote, machine } = await backFromB();
    const release = remote.stall();
    const a = await machine.open({ start: true });
    const input = await a.client.submit({ text: "offline" });
    await world.elapse(HOLD_MS);
    expect((await a.client.result(input)).outcome).to.equal("answered");
    release();
    await until(() => a.notices().some((text) => text.startsWith("Two machines wrote")));
    expect(briefly(await a.texts()).slice(3)).to.deep.equal(["from B", "ok", "offline", "ok", "NOTE"]);
    expect((await machine.forks())[0]!.slice(3)).to.deep.equal(["offline", "ok"]);
  });

  slowIt("gives what was typed to the winning branch, when opening finds a divergence", async () => {
    const { remote, machine } = await backFromB();
    remote.faults.down = true;
    const offline = await machine.open({ start: true });
    await offline.say("offline");
    await offline.client.close();
    remote.faults = {};
    const release = remote.stall();
    const a = await machine.open({ start: true });
    const turn = a.say("typed early");
    release();
    expect((await turn).outcome).to.equal("answered");
    expect(briefly(await a.texts()).slice(3)).to.deep.equal([
      "from B",
      "ok",
      "offline",
      "ok",
      "NOTE",
      "typed early",
      "ok",
    ]);
    expect(await machine.forks()).to.have.length(1);
  });

  it("pulls before a turn in a chat that was left open", async () => {
    const world = new FakeWorld();
    const { machine, chat: a, link } = await pushed(2, { world });
    await a.client.start({ summaries: "eager" });
    const b = await new Machine().pull(link);
    await b.say("from B");
    await b.client.close();
    world.advance(FRESH_MS);
    await a.say("back at A");
    expect((await a.texts()).slice(2)).to.deep.equal(["from B", "ok", "back at A", "ok"]);
    expect(await machine.forks()).to.deep.equal([]);
  });

  it("never runs what the other machine left pending", async () => {
    const { machine, chat: a, link } = await pushed(2);
    machine.model.will(() => new Promise(() => {}));
    await a.client.submit({ text: "unfinished" });
    await a.client.submit({ text: "queued" });
    await until(() => machine.model.requests.length === 1);
    await a.client.close();
    const other = new Machine();
    const b = await other.pull(link);
    const before = await b.tip();
    await b.client.start({ summaries: "eager" });
    await b.client.idle();
    expect(await b.texts()).to.contain("unfinished");
    expect(await b.tip()).to.deep.equal(before);
    expect(other.model.requests).to.deep.equal([]);
  });

  it("lets a chat that is open read-only go on once a write link has come", async () => {
    const { chat, link, remote } = await pushed(2, { visibility: "shared" });
    const machine = new Machine();
    const reader = await machine.pull(await chat.link(false));
    await reader.client.start({ summaries: "eager" });
    await join(await machine.setup(), parseLink(link), machine.cwd, new AbortController().signal);
    await reader.pull(link);
    expect((await reader.say("mine now")).outcome).to.equal("answered");
    await reader.client.close();
    await chat.pull();
    expect(await chat.texts()).to.include("mine now");
    expect(remote.length).to.equal((await chat.tip()).events);
  });

  it("stops following when the client that asked for it has left", async () => {
    const { chat, machine } = await pushed(2);
    const follower = connect(chat.host, { cwd: machine.cwd, flags: {}, attended: false });
    const following = follower.sync({ action: "pull", follow: true });
    await until(async () => (await chat.client.status()).sync?.doing === "nothing");
    await follower.close();
    expect(await following).to.deep.equal({});
  });
});
