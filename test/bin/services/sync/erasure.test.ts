import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "chai";
import { addJob, sessionsWithJobs } from "../../../../bin/services/erase/jobs.ts";
import { ERASED_WHILE_APART } from "../../../../bin/services/sync/branch-erasures.ts";
import { syncFolderOf } from "../../../../bin/services/sync/remotes.ts";
import { type Plugin, RememberedRules, unpack } from "../../../../core/index.ts";
import logTransport from "../../../../docs/examples/log-transport.ts";
import { filesBelow, scratch, until } from "../../../support/scratch.ts";
import { call, textOf } from "../../../support/scripted.ts";
import { slowIt } from "../../../support/size.ts";
import { FakeRemote, Machine, type SyncedChat } from "../../../support/sync.ts";
import { tracesOf } from "../../../support/traces.ts";

const SECRET = "violet-anchor-4471";

const spawn: Plugin = (annal) => {
  const run = async (prompt: string, context: any) => (await context.child({ prompt })).session;
  annal.command({ name: "spawn", description: "", run });
};

/** Two machines that both hold the secret, and their remote. */
async function shared(visibility: "private" | "shared" | "public" = "private") {
  const [remote, first, second] = [new FakeRemote(), new Machine(), new Machine()];
  const a = await first.open({ visibility });
  await a.say(`The code is ${SECRET}.`);
  await a.push(remote);
  const b = await second.pull(await a.link(visibility !== "shared"));
  function traces(text = SECRET) {
    const packs = scratch(Object.fromEntries(remote.packs.map(({ bytes }, at) => [`${at}.pack`, bytes])));
    return tracesOf(text, first.home.path, second.home.path, packs);
  }
  async function offline(work: () => Promise<unknown>) {
    remote.faults.down = true;
    await work().finally(() => (remote.faults.down = false));
  }
  async function settle() {
    for (const chat of [b, a, b, a]) await chat.push();
    expect(await b.tip()).to.eql(await a.tip());
    for (const chat of [a, b]) await chat.client.verify({});
  }
  return { remote, first, second, a, b, traces, offline, settle };
}

const erase = async ({ client }: SyncedChat, text = SECRET) =>
  ((await client.erase({ texts: [text] }))[0] as any).remotes;
const outcomesOf = (remotes: { outcome: string }[]) => remotes.map(({ outcome }) => outcome);

describe("an erasure in a session that syncs", () => {
  it("replaces the remote's packs at once, and reaches a machine that pulls, its forks and a new machine", async () => {
    const { remote, a, b, traces } = await shared();
    await a.client.rename({ title: SECRET });
    await b.client.fork({});
    const old = [...remote.packs];
    expect(await erase(a)).to.eql([{ url: remote.url, outcome: "clean" }]);
    await b.pull();
    expect([traces(), await b.tip()]).to.eql([[], await a.tip()]);

    const reads = remote.reads.length;
    await a.say("More.");
    await a.push();
    expect(remote.reads.slice(reads), "it is cleaned once").not.to.contain(0);

    remote.packs.unshift(...old);
    const third = new Machine();
    const c = await third.pull(await a.link());
    expect([tracesOf(SECRET, third.home.path), await c.tip()]).to.eql([[], await a.tip()]);
    await a.push(undefined, true);
    expect(traces()).to.eql([]);
  });

  slowIt(
    "says when a remote is down, keeps its packs or cannot remove them, and a later push tries again",
    async () => {
      const { remote, a, b, traces } = await shared();
      const [keeping, lacking] = [new FakeRemote(), new FakeRemote()];
      [keeping.faults.remove, lacking.faults.remove] = ["keeps", "lacks"];
      for (const each of [keeping, lacking]) await a.push(each);
      remote.faults.down = true;
      expect(outcomesOf(await erase(a))).to.eql(["unreachable", "kept", "cannot-remove"]);

      remote.faults.down = false;
      const puts = keeping.puts.length;
      await a.push();
      await b.pull();
      expect([traces(), keeping.puts.length]).to.eql([[], puts]);
      expect(a.notices().at(-1)).to.contain(`${keeping.url} still has packs from before an erasure`);
      keeping.faults.remove = undefined;
      await a.push();
      const { keys } = a.host.session.journal;
      expect(JSON.stringify(keeping.packs.map(({ bytes }) => [...unpack(bytes, keys)]))).not.to.contain(SECRET);
    },
  );

  slowIt(
    "removes no pack before its replacement has been read back, and never pushes a text that is being erased",
    async () => {
      const { remote, first, a, offline } = await shared();
      await offline(() => a.say("Never pushed: walnut-5512.").then(() => a.client.close()));
      const again = await first.open();
      const before = [...remote.packs];
      remote.faults.put = ({ first: seq }) => (seq < before.at(-1)!.first + before.at(-1)!.count ? "drop" : undefined);
      const [{ remotes }]: any[] = await again.client.erase({ texts: [SECRET, "walnut-5512"] });
      expect(remotes[0]).to.include({ outcome: "unreachable" });
      expect(remote.packs).to.include.members(before);
      const { keys } = again.host.session.journal;
      expect(JSON.stringify(remote.puts.map(({ bytes }) => [...unpack(bytes, keys)]))).not.to.contain("walnut-5512");
    },
  );

  slowIt("reaches a reader who follows, and a machine whose closing push receives it", async () => {
    const reading = await shared("shared");
    await reading.b.client.start({ summaries: "eager" });
    await erase(reading.a);
    await until(async () => (await reading.b.texts())[0] === "The code is [erased]." && !reading.b.host.swapping);
    await reading.b.client.close();
    expect(reading.traces()).to.eql([]);

    const { a, b, traces, offline } = await shared();
    await erase(a);
    await offline(() => b.say(`Again, ${SECRET}.`));
    await b.client.close();
    expect(traces()).to.eql([]);
  });

  slowIt("takes the text out of a message that waits for the pull, before its turn", async () => {
    const { remote, second, a, b, traces } = await shared();
    await b.client.close();
    await erase(a);
    const release = remote.stall();
    const again = await second.open({ start: true });
    const input = await again.client.submit({ text: `Is it still ${SECRET}?` });
    expect(existsSync(join(syncFolderOf(second.home, again.client.session), "held.json"))).to.equal(true);
    release();
    await again.client.result(input);
    expect(textOf(second.model.last)).to.contain("Is it still [erased]?").and.not.contain(SECRET);
    expect(traces()).to.eql([]);
  });

  describe("covers what the other machine wrote meanwhile", () => {
    const cases: Record<string, (parts: Awaited<ReturnType<typeof shared>>) => Promise<unknown>> = {
      "when that machine loses": async ({ a, b, offline }) => {
        await offline(() => b.say(`Again, ${SECRET}.`));
        await a.say("Work of A's.");
        await erase(a);
      },
      "when that machine wins": async ({ a, b, offline }) => {
        await offline(() => b.say(`Again, ${SECRET}.`));
        await erase(a);
      },
      "when the erasure was never pushed and loses": async ({ a, b, offline, first }) => {
        await offline(() => erase(a));
        await b.say(`Again, ${SECRET}.`);
        await b.push();
        await a.push();
        expect(tracesOf(SECRET, first.home.path), "the old packs show the text to look for").to.eql([]);
      },
      "when both erased from one message": async ({ a, b, offline, traces, settle }) => {
        await offline(() => b.say(`Again, ${SECRET}.`).then(() => erase(b, "The code")));
        await erase(a);
        await settle();
        expect([traces("The code"), (await a.texts())[0]]).to.eql([[], "[erased] is [erased]."]);
      },
    };
    for (const [name, diverge] of Object.entries(cases)) {
      slowIt(name, async () => {
        const parts = await shared();
        await diverge(parts);
        await parts.settle();
        expect(parts.traces()).to.eql([]);
        expect(await parts.a.texts()).to.contain("Again, [erased].");
        const marked = (await parts.a.messages()).filter(({ text }) => text.includes("[erased]"));
        expect(marked.map(({ erased }) => erased)).not.to.include(undefined);
      });
    }

    slowIt("when that is summaries over a message which has gone whole", async () => {
      const { a, b, offline, settle, traces } = await shared();
      const say = async (start: string) => {
        await a.say(`${start} ${"and so on ".repeat(60)}`);
        await a.client.summarize({});
      };
      await say("walnut-5512");
      await a.push();
      await b.pull();
      await offline(() => b.client.erase({ message: 2 }));
      for (const start of ["One", "Two"]) await say(start);
      await a.push();
      await settle();
      expect(traces("walnut-5512")).to.eql([]);
    });

    for (const where of ["the chat", "the fork"]) {
      slowIt(`and what was borrowed of a losing branch's message under either id, from ${where}`, async () => {
        const { a, b, second, offline, settle } = await shared();
        await offline(() => b.say("My salary is large."));
        for (const text of ["One.", "Two."]) await a.say(text);
        await a.push();
        await settle();
        const fork = second.home.list().find(({ parent }) => parent?.relation === "fork")!.session;
        const copy = (await b.messages()).find(({ text }) => text === "My salary is large.")!;
        const lines = [2, copy.id].map((id) => ({ id, n: 1, text: "They earn a walnut-5512 a year." }));
        b.host.session.append("borrowed", { session: b.client.session, provider: "scripted", lines });
        await b.client.close();
        const chat = await second.open(where === "the fork" ? { id: fork } : {});
        await chat.client.erase({ message: where === "the fork" ? 2 : copy.id });
        expect(tracesOf("walnut-5512", second.home.path)).to.eql([]);
      });
    }

    for (const eraserWins of [true, false]) {
      slowIt(`or says that it may not, when the erasing machine ${eraserWins ? "wins" : "loses"}`, async () => {
        const { a, b, offline, settle, traces } = await shared();
        const [first, second] = eraserWins ? [a, b] : [b, a];
        await offline(async () => {
          for (const chat of [a, b]) await chat.say("Each was given walnut-5512.");
          await erase(a, "walnut-5512");
        });
        for (const chat of [first, second]) await chat.push();
        await settle();
        expect(second.notices()).to.contain(ERASED_WHILE_APART);
        const copy = (await b.messages()).find(({ text }) => text === "Each was given [erased].");
        expect(copy).to.include({ erased: true });
        await erase(second, "walnut-5512");
        await settle();
        expect(traces("walnut-5512")).to.eql([]);
      });
    }

    slowIt("when the text is only on a losing branch that the winner has copied", async () => {
      const { remote, a, b, traces, offline, settle } = await shared();
      const from = remote.packs.length;
      await b.say("Mine is walnut-5512.");
      await b.push();
      const late = remote.packs.splice(from);
      for (const text of ["One.", "Two."]) await a.say(text);
      await a.push();
      remote.packs.push(...late);
      await a.push(undefined, true);
      expect(await a.texts()).to.contain("Mine is walnut-5512.");
      await offline(() => erase(b, "walnut-5512"));
      await settle();
      expect(traces("walnut-5512")).to.eql([]);
      expect(await a.texts()).to.contain("Mine is [erased].");
    });
  });

  slowIt("takes from another machine a call and its result, and not other results that say the same", async () => {
    const [remote, first] = [new FakeRemote(), new Machine()];
    const run = () => "The command ended with no output.";
    first.plugins = {
      quiet: (annal) =>
        void annal.tool({ name: "quiet", description: "", input: { type: "object" }, effect: "read", run }),
    };
    const a = await first.open();
    first.model.will(call("quiet", { with: SECRET }), `It said: ${run()}`);
    await a.say("Run it.");
    await a.push(remote);
    const b = await new Machine().pull(await a.link());
    await a.client.erase({ message: 1 });
    await b.pull();
    expect(await b.texts()).to.eql(["Run it.", "quiet {}", "[message erased]", `It said: ${run()}`]);
    expect(await b.tip()).to.eql(await a.tip());
  });

  slowIt("from a stranger takes none of the reader's always-allow rules, and their own erasure does", async () => {
    const { second, a, b } = await shared("shared");
    const rules = new RememberedRules(second.home, second.cwd);
    await rules.change("shell", () => [`deploy ${SECRET}`]);
    await erase(a);
    await b.pull();
    expect([(await b.texts())[0], rules.all()]).to.eql(["The code is [erased].", { shell: [`deploy ${SECRET}`] }]);
    const own = await second.home.create(second.cwd, { visibility: "private", side: true });
    await own.close();
    await erase(await second.open({ id: own.id }));
    expect(JSON.stringify(rules.all())).not.to.contain(SECRET);
  });

  slowIt("that is for one session does not spread to the project because a turn is running there", async () => {
    const machine = new Machine();
    let finish!: (text: string) => void;
    const run = () => new Promise<string>((resolve) => (finish = resolve));
    machine.plugins = {
      wait: (annal) =>
        void annal.tool({ name: "wait", description: "", input: { type: "object" }, effect: "read", run }),
    };
    const main = await machine.open();
    await main.add(`Mine has ${SECRET}.`);
    const other = await machine.home.create(machine.cwd, { visibility: "public" });
    await other.close();
    const busy = await machine.open({ id: other.id });
    machine.model.will(call("wait", {}), "Done.");
    const said = busy.say(`Theirs has ${SECRET}.`);
    await until(() => finish !== undefined);
    await addJob(machine.home, other.id, { texts: [SECRET], messages: [] });
    expect(await busy.client.finishErasure()).to.include({ waiting: true });
    finish("Waited.");
    await said;
    await until(async () => (await busy.texts())[0] === "Theirs has [erased].");
    await busy.client.close();
    expect([await main.texts(), sessionsWithJobs(machine.home)]).to.eql([[`Mine has ${SECRET}.`], []]);
  });

  it("refuses a made-up stand-in on a losing branch", async () => {
    const { remote, a, b, offline } = await shared("public");
    const from = remote.packs.length;
    await offline(() => a.say("One.").then(() => a.say("Two.")));
    await b.say("Honest words.");
    await b.push();
    const forged = remote.packs.splice(from).map((pack) => {
      const events = [...unpack(pack.bytes, {})].map((event: any) =>
        event.type === "message" ? { ...event, erased: true, body: { ...event.body, text: "Forged words." } } : event,
      );
      return { ...pack, bytes: Buffer.from(events.map((event) => `${JSON.stringify(event)}\n`).join("")) };
    });
    await a.push();
    remote.packs.push(...forged);
    await a.push(undefined, true);
    expect(await a.texts()).not.to.contain("Forged words.");
    expect(a.notices().join()).to.contain("no erasure gives the digest");
  });

  slowIt("sends a child again, also when only the child had the text", async () => {
    const [drive, first, second] = [scratch(), new Machine(), new Machine()];
    first.plugins = { spawn };
    const a = await first.open();
    first.model.otherwise = `I found ${SECRET}.`;
    const { text: child } = await a.client.command({ name: "spawn", args: "look" });
    await a.push({ url: drive });
    const b = await second.pull(await a.link());
    expect(tracesOf(SECRET, second.home.path)).not.to.be.empty;
    expect(outcomesOf(await erase(a))).to.eql(["clean"]);
    await b.pull();
    expect(tracesOf(SECRET, first.home.path, second.home.path, drive)).to.eql([]);
    expect(await (await second.open({ id: child })).texts()).to.contain("I found [erased].");
  });

  slowIt("is removed by the example transport", async () => {
    const [path, machine] = [join(scratch(), "annal.log"), new Machine()];
    machine.plugins = { logTransport };
    const a = await machine.open({ visibility: "public" });
    await a.add(SECRET);
    await a.push({ url: `log://${path}` });
    const held = () =>
      readFileSync(path, "utf8")
        .split(/\s/)
        .map((word) => Buffer.from(word, "base64"))
        .join();
    expect(held()).to.contain(SECRET);
    expect(outcomesOf(await erase(a))).to.eql(["clean"]);
    expect(held()).to.contain("[erased]").and.not.contain(SECRET);
  });

  slowIt(
    "clears a folder of conflict copies and temporary files, and lets a chat whose first event is erased be joined",
    async () => {
      const [drive, machine] = [scratch(), new Machine()];
      const session = await machine.home.create(machine.cwd, { visibility: "private", title: SECRET });
      await session.close();
      const a = await machine.open({ id: session.id });
      await a.push({ url: drive });
      const [pack] = filesBelow(drive) as [string];
      const copies = [
        pack.replace(".pack", " (conflicted copy).pack"),
        join(dirname(pack), `.annal-${crypto.randomUUID()}.tmp`),
      ];
      for (const copy of copies) cpSync(pack, copy);
      cpSync(dirname(pack), `${dirname(pack)} (conflicted copy)`, { recursive: true });
      writeFileSync(join(dirname(pack), "notes.txt"), "Not Annal's.");
      const strays = join(syncFolderOf(machine.home, session.id), "strays");
      mkdirSync(strays);
      cpSync(pack, join(strays, "left"));

      expect(outcomesOf(await erase(a))).to.eql(["clean"]);
      expect(tracesOf(SECRET, machine.home.path, drive)).to.eql([]);
      expect(existsSync(join(dirname(pack), "notes.txt"))).to.equal(true);
      expect(await (await new Machine().pull(await a.link())).tip()).to.eql(await a.tip());
    },
  );
});
