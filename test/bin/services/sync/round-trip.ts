// Two homes of the built program and a relay, with a kill half-way in each direction.
import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { writeChat } from "../../../bench/workload.ts";
import { Annal } from "../../../support/cli.ts";
import { firstSeqOf, TestRelay } from "../../../support/relay.ts";
import { until } from "../../../support/scratch.ts";

const SECRET = "the-tortoise-keeps-the-key";

export async function tipOf(annal: Annal) {
  const { session, head, projection, events, messages } = await annal.json("status");
  return { session, head, projection, events, messages };
}

/** One of its `messages` is a megabyte that does not compress away. */
async function homeWith(messages: number) {
  const annal = new Annal();
  const file = join(annal.cwd, "chat.jsonl");
  writeChat(file, messages - 2);
  for (const text of [randomBytes(750_000).toString("base64"), SECRET]) {
    appendFileSync(file, `${JSON.stringify({ kind: "note", text })}\n`);
  }
  await annal.ok("import", file, "--compactor", "extractive");
  return annal;
}

export async function roundTrip(messages: number, limits: Parameters<typeof TestRelay.start>[0] = {}) {
  const relay = await TestRelay.start(limits);
  const [a, b] = [await homeWith(messages), new Annal()];
  const tip = await tipOf(a);
  expect(tip.messages).to.equal(messages);
  const half = tip.events / 2;

  let stuck = false;
  relay.faults.silent = ([type, event]) => (stuck ||= type === "EVENT" && firstSeqOf(event) > half);
  const push = a.start("sync", "push", relay.url);
  await until(() => stuck);
  push.child.kill("SIGKILL");
  await push.finished;
  relay.faults = {};
  expect((await a.json("sync", "push")).sent).to.be.within(0.2 * tip.events, 0.8 * tip.events);

  const link = await a.ok("sync", "link", "--write");
  const headFile = join(b.home, "sessions", tip.session, "head.json");
  // Once the session exists on B, the relay serves half of what it holds, and then nothing.
  let servedBefore: number | undefined;
  stuck = false;
  relay.faults.silent = () => {
    if (existsSync(headFile)) servedBefore ??= relay.counts.served!;
    return (stuck ||= relay.counts.served! - (servedBefore ?? Infinity) > relay.events.size / 2);
  };
  const pull = b.start("sync", "pull", link);
  await until(() => stuck && JSON.parse(readFileSync(headFile, "utf8")).latest.seq > tip.events / 10);
  pull.child.kill("SIGKILL");
  await pull.finished;
  relay.faults = {};
  const { events: kept } = await tipOf(b);
  expect(kept).to.be.within(tip.events / 10, tip.events - 1);
  const resumed = await b.pipe(link, "sync", "pull", "--json");
  expect(JSON.parse(resumed.stdout).received).to.equal(tip.events - kept);
  expect(await tipOf(b)).to.deep.equal(tip);

  const stored = relay.events.size;
  await b.ok("run", "--continue", "--model", "demo", "--compactor", "extractive", `go on, ${SECRET}`);
  expect(relay.events.size - stored).to.be.within(1, 5);
  const served = relay.counts.served!;
  const continued = await tipOf(b);
  expect((await a.json("sync", "pull")).received).to.equal(continued.events - tip.events);
  expect(relay.counts.served! - served).to.be.below(60);
  expect(await tipOf(a)).to.deep.equal(continued);
  expect(continued.messages).to.equal(messages + 2);
  expect((await a.json("verify")).projection).to.equal(continued.projection);
  expect((await a.json("sync", "push")).sent).to.equal(0);
  for (const words of [SECRET, "src/index.ts", '"kind":"note"']) expect(relay.everything()).not.to.contain(words);
}
