import { expect } from "chai";
import fc from "fast-check";
import { Sessions } from "../../../../bin/services/attach/sessions.ts";
import { mirrorOf } from "../../../../bin/services/sync/mirror.ts";
import type { Plugin } from "../../../../core/index.ts";
import { listFrom } from "../../../../plugins/lib/pack-files.ts";
import { afterTest, until } from "../../../support/scratch.ts";
import { textOf } from "../../../support/scripted.ts";
import { briefly, FakeRemote, Machine, numbered, pushed, type SyncedChat } from "../../../support/sync.ts";
import { slowIt } from "../../../support/size.ts";

async function twoMachines(count = 10) {
  const { remote, machine: machineA, chat: a, link } = await pushed(count);
  const machineB = new Machine();
  return { remote, machineA, machineB, a, b: await machineB.pull(link), link };
}

/** As if both had pushed at the same moment, so that neither saw the other. */
async function pushBlindly(remote: FakeRemote, ...chats: SyncedChat[]) {
  const before = remote.packs;
  const added = [];
  for (const chat of chats) {
    remote.packs = [...before];
    await chat.push();
    added.push(...remote.packs.slice(before.length));
  }
  remote.packs = [...before, ...added];
}

describe("two machines that both wrote", () => {
  it("pay for no unasked summary when the first pull replaces the history", async () => {
    const { machineB, a, b, remote } = await twoMachines();
    await a.add("long ".repeat(200));
    await b.add("unpushed");
    remote.faults.down = true;
    await b.client.close();
    remote.faults = {};
    await a.push();
    await a.client.close();
    let written = 0;
    machineB.plugins.paid = (annal) => void annal.compactor({ name: "paid", write: () => `line ${++written}` });
    const again = await machineB.open();
    again.host.opener.flags.compactor = "paid";
    await again.client.start({ summaries: "needed" });
    await until(() => again.notifications.some(({ type }) => type === "replaced"));
    await again.pull();
    await again.client.idle();
    expect(written).to.equal(0);
    await again.client.start({ summaries: "eager" });
    await until(() => written > 0);
  });

  slowIt("keep the unpushed history as a fork, however long it is, and say so", async () => {
    const { remote, machineB, a, b } = await twoMachines();
    await a.add("pushed");
    await b.add(...numbered("unpushed", 20));
    await a.push();
    const winning = await a.tip();
    remote.puts.length = 0;
    await b.push();
    await a.pull();

    expect(Math.min(...remote.puts.map(({ first }) => first))).to.equal(winning.events);
    expect(await b.tip()).to.deep.equal(await a.tip());
    expect(briefly(await a.texts()).slice(10)).to.deep.equal(["pushed", ...numbered("unpushed", 20), "NOTE"]);
    expect(await machineB.forks()).to.deep.equal([[...numbered("shared", 10), ...numbered("unpushed", 20)]]);
    expect(b.notices().join()).to.match(
      /Two machines wrote.*\(1 message since.*\(20 messages\) is copied.*kept as the fork [0-9a-f]{8}/,
    );
    expect(b.notifications).to.deep.include({ type: "replaced", messages: 32 });
    expect((await b.say("and on")).outcome).to.equal("answered");
    await b.client.verify({});
  });

  it("carry a queued message over with its sender's limits, whoever opens the chat", async () => {
    const { machineB, a, b } = await twoMachines();
    await a.add("pushed");
    await a.push();
    const queued = [
      { input: "mention", text: "a stranger's words", steer: false, outsider: true },
      { input: "careful", text: "only plan", steer: false, mode: "plan" },
      { input: "own", text: "!ls", steer: false, call: { name: "shell", input: {}, place: "elsewhere", masked: true } },
    ] as const;
    for (const body of queued) b.host.session.append("input.queued", body);
    await b.client.close();

    const chat = await machineB.open({ start: true });
    await until(() => chat.notifications.some(({ type }) => type === "replaced"));
    await chat.client.result({ id: "own" });
    const events = await chat.client.events({ from: 0, limit: 1000 });
    expect(events.filter(({ type }) => type === "input.queued").map(({ body }) => body)).to.deep.equal(queued);
    expect(machineB.model.requests.slice(0, 2).map(textOf)).to.satisfy(
      ([first, second]: string[]) => /mode: chat/i.test(first!) && /mode: plan/i.test(second!),
    );
  });

  it("hand a queued message to a chat that starts only after the histories were sorted out", async () => {
    const { a, b } = await twoMachines(1);
    await a.add("pushed");
    await a.push();
    b.host.session.append("input.queued", { input: "early", text: "queued", steer: false });
    await b.pull();
    await b.client.start({ summaries: "needed" });
    await b.client.idle();
    expect(await b.texts()).to.deep.equal(["shared 0", "pushed", "queued", "ok"]);
  });

  it("run an attached client's command once, though it waited for the change of history", async () => {
    const { machineB, a, b } = await twoMachines(1);
    await a.add("pushed");
    await a.push();
    await b.add("unpushed");
    await b.client.close();
    const open = async () => {
      const sessions = new Sessions(await machineB.setup(), "chat");
      const client = await sessions.open(b.client.session, { cwd: machineB.cwd, flags: {}, attended: false });
      afterTest(() => client.close());
      await sessions.listening(client.session);
      return client;
    };
    const [host, secondary] = [await open(), await open()];
    await secondary.addHistory({ messages: [{ kind: "note", text: "once" }] });
    const messages = await host.messages({ from: 0, limit: 10 });
    expect(briefly(messages.map(({ text }) => text))).to.deep.equal(["shared 0", "pushed", "unpushed", "NOTE", "once"]);
  });

  it("start no turn in a host that was told to start none", async () => {
    const { machineB, a, b } = await twoMachines(1);
    await a.add("pushed");
    await a.push();
    await b.add("unpushed");
    b.host.inbox.pause();
    await b.pull();
    await b.client.submit({ text: "for the next host" });
    await b.client.idle();
    expect(machineB.model.requests).to.deep.equal([]);
    expect((await b.client.status()).queue).to.have.length(1);
  });

  it("leave no trace of the losing branch in the mirror", async () => {
    const { machineB, a, b } = await twoMachines();
    await a.add("pushed");
    await b.add(...numbered("unpushed", 20));
    await a.push();
    await b.pull();
    const { head, events } = await b.tip();
    await b.client.close();
    const mirrored = [];
    for await (const pack of listFrom(mirrorOf(machineB.home, b.client.session), 0)) mirrored.push(pack);
    expect(mirrored.reduce((sum, { count }) => sum + count, 0)).to.equal(events);
    expect(mirrored.at(-1)!.head).to.equal(head);
  });

  for (const [onA, onB] of [
    [3, 3],
    [2, 25],
    [320, 300],
  ] as const) {
    (onA > 100 ? slowIt : it)(
      `agree with a third on one of two pushed branches, of ${onA} and ${onB} messages`,
      async () => {
        const { remote, machineA, machineB, a, b, link } = await twoMachines();
        remote.packBytes = 2000 + 40 * onA;
        await a.add(...numbered("A", onA));
        await b.add(...numbered("B", onB));
        await pushBlindly(remote, a, b);
        const [tipA, tipB] = [await a.tip(), await b.tip()];
        // Taking up the session cost B one more event.
        const aWins = tipA.events > tipB.events;
        for (const chat of [a, b, a]) await chat.push();
        expect(await a.tip()).to.deep.equal(await b.tip());
        const [ofA, ofB] = [numbered("A", onA), numbered("B", onB)];
        expect(briefly(await a.texts()).slice(10)).to.deep.equal([...(aWins ? [ofA, ofB] : [ofB, ofA]).flat(), "NOTE"]);
        expect((await (aWins ? machineB : machineA).forks()).map((texts) => texts.length)).to.deep.equal([
          10 + (aWins ? onB : onA),
        ]);
        expect(await (aWins ? machineA : machineB).forks()).to.deep.equal([]);

        for (const serve of [(packs: any[]) => packs, (packs: any[]) => packs.toReversed()]) {
          remote.faults.serve = serve;
          const third = new Machine();
          expect(await (await third.pull(link)).tip()).to.deep.equal(await a.tip());
          expect(await third.forks()).to.deep.equal([]);
        }
      },
    );
  }

  for (const isPushed of [false, true]) {
    slowIt(
      `let no bookkeeping displace a turn that is ${isPushed ? "" : "not "}pushed, and keep the title`,
      async () => {
        const { remote, machineA, machineB, a, b } = await twoMachines();
        await b.say("from B");
        for (const title of numbered("title", 30)) await a.client.rename({ title });
        await pushBlindly(remote, a, ...(isPushed ? [b] : []));
        await a.pull();
        if (isPushed) expect(await a.texts(), "before B has done anything more").to.include("from B");
        for (const chat of [b, a, b, a]) await chat.push();
        expect(await a.tip()).to.deep.equal(await b.tip());
        expect((await a.messages()).slice(10).map(({ text, imported }) => [text, imported])).to.deep.equal([
          ["from B", undefined],
          ["ok", undefined],
        ]);
        expect((await b.client.status()).title).to.equal("title 29");
        expect([await machineA.forks(), await machineB.forks()]).to.deep.equal([[], []]);
      },
    );
  }

  it("keep a plugin's notes, events and values, also those written while the history is replaced", async () => {
    const { chat: a, link } = await pushed(1);
    const noter: Plugin = (annal) => {
      annal.command({
        name: "note",
        description: "Adds a note",
        run: (text, { messages, events }) => events.append("noted", {}).then(() => messages.add(text)),
      });
      annal.on("close", ({ messages, store }) => store.set("closed", true).then(() => messages.add("on closing")));
      annal.query({
        name: "kept",
        run: async (_, { store, events }) => [await store.get("closed"), (await events.read()).length],
      });
    };
    const b = await Object.assign(new Machine(), { plugins: { noter } }).pull(link);
    await b.client.start({ summaries: "needed" });
    await b.client.command({ name: "note", args: "earlier" });
    await a.add("pushed");
    await a.push();
    await b.pull();
    expect(await b.texts()).to.deep.equal(["shared 0", "pushed", "earlier", "on closing"]);
    expect((await b.client.query({ name: "kept" })).result).to.deep.equal([true, 1]);
  });

  slowIt("give a tie to the lower head", async () => {
    const { remote, a, b } = await twoMachines();
    await a.add("A 0", "A 1");
    await b.add("B 0");
    await pushBlindly(remote, a, b);
    const tips = [await a.tip(), await b.tip()].sort((x, y) => (x.head < y.head ? -1 : 1));
    expect(tips[0]!.events).to.equal(tips[1]!.events);
    for (const chat of [a, b]) {
      await chat.pull();
      await chat.client.verify({ head: tips[0]!.head });
    }
  });

  it("do not go back to the losing branch when only its remote is up", async () => {
    const { remote: first, machineA, a, b } = await twoMachines();
    const second = new FakeRemote();
    await a.push(second);
    await a.add("A");
    await a.push(second);
    await b.add("B 0", "B 1");
    await b.push();
    await a.pull();
    first.faults.down = true;
    await a.pull().catch(() => {});
    await a.client.verify({ head: (await b.tip()).head });
    expect(await machineA.forks()).to.have.length(1);
  });

  it("wait for a running turn, which ends up in the fork", async () => {
    const { machineA, a, b } = await twoMachines();
    await b.add("B");
    await b.push();
    let answer!: (text: string) => void;
    const asked = new Promise<void>((resolve) =>
      machineA.model.will(() => new Promise((done) => ((answer = done), resolve()))),
    );
    const turn = a.say("slow");
    await asked;
    const pull = a.pull();
    setTimeout(answer, 50, "late answer");
    expect((await turn).text).to.equal("late answer");
    await pull;
    expect(briefly(await a.texts()).slice(10)).to.deep.equal(["B", "slow", "late answer", "NOTE"]);
    expect((await machineA.forks())[0]!.slice(-2)).to.deep.equal(["slow", "late answer"]);
  });

  slowIt("converge and lose no message, in any order of writes, pushes, pulls and outages", async () => {
    const step = fc.tuple(fc.nat(2), fc.constantFrom("write", "write", "push", "pull", "outage"), fc.nat(1));
    for (const steps of fc.sample(fc.array(step, { minLength: 20, maxLength: 25 }), { seed: 11, numRuns: 3 })) {
      const { remote, machine, chat } = await pushed(2);
      const remotes = [remote, Object.assign(new FakeRemote(), { packBytes: 1100 })];
      await chat.push(remotes[1]);
      const machines = [machine, new Machine(), new Machine()];
      const chats = [chat, await machines[1]!.pull(await chat.link()), await machines[2]!.pull(await chat.link())];
      const written: string[] = [];
      for (const [at, [who, action, where]] of steps.entries()) {
        if (action === "outage") remotes[where]!.faults.down = !remotes[where]!.faults.down;
        else if (action === "write") await chats[who]!.add(written[written.push(`step ${at}`) - 1]!);
        else await (action === "push" ? chats[who]!.push(remotes[where]) : chats[who]!.pull()).catch(() => {});
      }
      for (const each of remotes) each.faults = {};
      for (const each of [...chats, ...chats]) await each.push();

      for (const each of chats) expect(await each.tip()).to.deep.equal(await chat.tip());
      expect((await chat.texts()).filter((text) => text.startsWith("step"))).to.have.members(written);
    }
  });
});
