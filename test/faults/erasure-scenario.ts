// Two homes talk, erase and sync at random through a folder and a relay, one of them often offline or seeing only some files.
import { existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { isErasureDue } from "../../bin/services/erase/due.ts";
import { jobsOf } from "../../bin/services/erase/jobs.ts";
import { type EraseRequest, Home, type Message, sha256, type Visibility } from "../../core/index.ts";
import { type RunningRelay, startRelay } from "../../plugins/sync/nostr/relay-server.ts";
import { afterTest, filesBelow, scratchHome } from "../support/scratch.ts";
import { tracesOf } from "../support/traces.ts";
import { verifyIndependently } from "../support/verifier.ts";
import { Chance } from "./chance.ts";

/** A home. Each call opens its chat and closes it. `killAt` is a step at which to die, if the device can. */
export interface Device {
  home: string;
  /** Whether its last erasure or sync was killed. A device that cannot be killed lacks this. */
  wasKilled?(): boolean;
  create(visibility: Visibility, urls: string[]): Promise<{ link: string; session: string }>;
  join(link: string): Promise<unknown>;
  /** False if it was refused because files are late. The reply quotes the message. */
  say(text: string): Promise<boolean>;
  /** False if it was killed. */
  erase(request: EraseRequest, killAt?: number): Promise<boolean>;
  /** False if it failed or was killed. */
  sync(action: "push" | "pull", killAt?: number): Promise<boolean>;
  /** Verifies each of the home's sessions, and exports the chat's events. */
  verify(sessions: string[]): Promise<any[]>;
}

const WORDS = ["parser", "river", "lantern", "budget", "walnut", "schema", "harbour", "violin", "ticket", "meadow"];
/** About as many steps as each command takes, when it has little to do and when it has much. */
const STEPS = { erase: [50, 90], push: [8, 50], pull: [8, 50] };

/** What a home holds, read without a host, so that no erasure is finished on the way. */
async function peek({ home: path }: Device, id: string) {
  const home = new Home(path);
  const session = await home.open(id);
  const messages: Message[] = Array.from({ length: session.state.messages }, (_, at) => session.message(at));
  const isErasing = isErasureDue(home, session);
  await session.close();
  return { messages, isErasing, head: session.state.head };
}

class Remotes {
  readonly folder = scratchHome();
  readonly relayData = scratchHome();
  private readonly drive = join(this.folder, "drive");
  private relay: RunningRelay | undefined;
  private port = 0;
  /** The files that each device has had before it, which cannot be late for it any more. */
  private readonly seen = new Map<Device, Set<string>>();

  constructor(private readonly kinds: string[]) {
    afterTest(() => this.relay?.close());
  }

  async start() {
    const settings = { host: "127.0.0.1", names: [], directory: this.relayData, allowed: undefined, rate: 100_000 };
    if (this.kinds.includes("relay"))
      this.relay = await startRelay({ ...settings, port: this.port, warn: expect.fail });
    this.port = Number(this.relay && new URL(this.relay.url).port) || 0;
    return this.kinds.map((kind) => (kind === "relay" ? this.relay!.url : this.drive));
  }

  async offline<Result>(work: () => Promise<Result>) {
    await this.relay?.close();
    if (existsSync(this.drive)) renameSync(this.drive, `${this.drive}.away`);
    const result = await work();
    if (existsSync(`${this.drive}.away`)) renameSync(`${this.drive}.away`, this.drive);
    await this.start();
    return result;
  }

  /** Runs `work` while the files that `isLate` picks among those that are new to the device have not arrived. */
  async online<Result>(device: Device, work: () => Promise<Result>, isLate = () => false) {
    const seen = this.seen.get(device) ?? new Set();
    const late = this.packs().filter(({ id }) => !seen.has(id) && isLate());
    for (const { path } of late) rmSync(path);
    const result = await work();
    this.seen.set(device, new Set(this.packs().map(({ id }) => id)));
    for (const { path, bytes } of late) {
      // A syncing service keeps both of two files that have one name.
      if (existsSync(path)) renameSync(path, path.replace(/\.pack$/, " (conflicted copy).pack"));
      writeFileSync(path, bytes);
    }
    return result;
  }

  /** It changes whenever a remote is written to. */
  contents() {
    return [this.folder, this.relayData]
      .flatMap(filesBelow)
      .map((path) => `${path} ${statSync(path).size}`)
      .join();
  }

  private packs() {
    const paths = filesBelow(this.folder).filter((path) => /[0-9a-f]\.pack$/.test(path));
    const files = paths.map((path) => ({ path, bytes: readFileSync(path), age: statSync(path).mtimeMs }));
    return files.map((file) => ({ ...file, id: sha256(file.bytes) })).sort((a, b) => a.age - b.age);
  }
}

export async function eraseAtRandom(seed: number, [a, b, late]: Device[], steps: number) {
  const chance = new Chance(`erasure ${seed}`);
  const visibility = seed % 2 ? "public" : "private";
  const remotes = new Remotes([["folder", "relay"], ["folder"], ["relay"]][Math.floor(seed / 2) % 3]!);
  const devices = [a!, b!];
  const places = [a!.home, b!.home, remotes.folder, remotes.relayData];
  const log: string[] = [];
  /** Each message by its tag, which is also the text to look for once the message has gone whole. */
  const said = new Map<string, string>();
  const secrets: string[] = [];
  const erased = new Set<string>();
  /** The commands that were killed after their work had begun to show. */
  const interrupted = new Set<keyof typeof STEPS>();
  const token = (kind: string) => `${kind}-${chance.bytes(6).toString("hex")}`;
  const words = (count: number) => Array.from({ length: count }, () => chance.pick(WORDS)).join(" ");
  const killAt = (command: keyof typeof STEPS) =>
    chance.below(2) ? chance.below(chance.pick(STEPS[command])) : undefined;
  const note = (device: Device, ...what: unknown[]) => log.push([device === a ? "A" : "B", ...what].join(" "));

  const { link, session } = await a!.create(visibility, await remotes.start());
  await b!.join(link);

  async function say(device: Device, isOffline: boolean) {
    const { messages, isErasing } = await peek(device, session);
    // Whoever repeats a text after learning of its erasure means to.
    const mayRepeat = (secret: string) => !erased.has(secret) || (isOffline && !isErasing);
    const known = secrets.filter((secret) => mayRepeat(secret) && messages.some(({ text }) => text.includes(secret)));
    const secret = known.length > 0 && chance.below(3) > 0 ? chance.pick(known) : token("secret");
    if (!secrets.includes(secret)) secrets.push(secret);
    const tag = token("tag");
    // The longest takes several events on a relay.
    const rest = chance.below(8) === 0 ? chance.bytes(20_000).toString("hex") : words(chance.pick([3, 3, 120]));
    const text = `${tag} ${words(chance.below(4) + 1)} ${secret} and ${rest}`;
    note(device, isOffline ? "offline" : "", "says", tag, secret, text.length);
    if (await device.say(text)) said.set(tag, text);
  }

  async function erase(device: Device, isOffline: boolean, step = killAt("erase")) {
    const messages = (await peek(device, session)).messages.filter(({ kind }) => kind === "user");
    // A text erased on one device, from a message that goes whole on the other, leaves no original to learn it from.
    const isErasedElsewhere = (text: string, target: string) =>
      [...erased].some((other) => said.has(other) !== said.has(target) && text.includes(other));
    const held = [...secrets, ...(isOffline || chance.below(2) ? said.keys() : [])].filter(
      (each) => !erased.has(each) && messages.some(({ text }) => text.includes(each) && !isErasedElsewhere(text, each)),
    );
    if (held.length === 0) return;
    const target = chance.pick(held);
    note(device, isOffline ? "offline" : "", "erases", target, "kill", step);
    const run = async (at?: number) => {
      // A pull may give the message another id.
      if (said.has(target)) await device.sync("pull");
      const message = (await peek(device, session)).messages.find(({ text }) => text.startsWith(target));
      if (said.has(target) && !message) return true;
      return device.erase(message ? { message: message.id } : { texts: [target] }, at);
    };
    erased.add(target);
    if (await run(step)) return;
    // Once its job is on disk, an erasure must finish without being asked for again.
    const home = new Home(device.home);
    const hasJob = JSON.stringify(await jobsOf(home, session)).includes(target);
    if (hasJob) interrupted.add("erase");
    if (!hasJob && (await peek(device, session)).messages.some(({ text }) => text.includes(target))) await run();
  }

  async function sync(device: Device) {
    const action = chance.pick(["push", "pull"] as const);
    const [step, isPartial] = [killAt(action), chance.below(2) === 0];
    note(device, action, "kill", step, isPartial ? "partial" : "");
    const lateness = new Chance(`late ${seed} ${log.length}`);
    await remotes.online(
      device,
      () => syncUntil(device, action, step),
      () => isPartial && lateness.below(2) === 0,
    );
  }

  async function syncUntil(device: Device, action: "push" | "pull", step?: number) {
    const effect = async () => (action === "push" ? remotes.contents() : (await peek(device, session)).head);
    const before = step !== undefined && (await effect());
    await device.sync(action, step);
    if (device.wasKilled?.() && (await effect()) !== before) interrupted.add(action);
  }

  /** Random steps often lie before or after a command's work, so each command that they have missed is killed at one step after another. */
  async function interruptEach() {
    async function untilInterrupted(
      command: keyof typeof STEPS,
      stride: number,
      run: (step: number) => Promise<unknown>,
    ) {
      for (let step = chance.below(stride); !interrupted.has(command); step += stride) {
        expect(step, `no kill landed inside ${command}`).to.be.below(STEPS[command][1]!);
        note(command === "pull" ? b! : a!, command, "kill", step);
        await run(step);
      }
    }
    await untilInterrupted("erase", 20, (step) => say(a!, false).then(() => erase(a!, false, step)));
    if (interrupted.has("push") && interrupted.has("pull")) return;
    await remotes.offline(() => say(a!, true));
    await untilInterrupted("push", 2, (step) => syncUntil(a!, "push", step));
    await a!.sync("push");
    await untilInterrupted("pull", 2, (step) => syncUntil(b!, "pull", step));
  }

  async function settle() {
    for (let round = 0; ; round++) {
      const done = [await a!.sync("push"), await b!.sync("push")];
      const [headA, headB] = [(await peek(a!, session)).head, (await peek(b!, session)).head];
      if (round > 0 && headA === headB && !done.includes(false)) return;
      expect(round, "rounds of pushes").to.be.below(4);
    }
  }

  try {
    for (const device of [a!, b!, a!]) await remotes.online(device, () => say(device, false));
    const before = tracesOf(secrets[0]!, ...places);
    for (const place of places.filter((each) => filesBelow(each).length > 0))
      expect(
        before.filter((trace) => trace.startsWith(place)),
        "before any erasure",
      ).not.to.be.empty;
    for (let step = 0; step < steps || erased.size === 0; step++) {
      const device = chance.pick(devices);
      const isOffline = chance.below(device === b ? 3 : 6) < (device === b ? 2 : 1);
      const act = chance.pick([say, say, erase, device === a ? erase : say, undefined, undefined]);
      if (!act) await sync(device);
      else if (isOffline) await remotes.offline(() => act(device, true));
      else await remotes.online(device, () => act(device, false));
    }
    await settle();
    if (a!.wasKilled) await interruptEach().then(settle);

    for (const { seq, type, body } of await a!.verify([])) {
      const json = JSON.stringify(body);
      for (const text of erased)
        if (json.includes(text)) log.push(`event ${seq} (${type}) keeps ${text}: ${json.slice(0, 700)}`);
    }
    expect(tracesOf([...erased], ...places)).to.eql([]);
    const expected = [...said].flatMap(([tag, text]) =>
      erased.has(tag)
        ? []
        : secrets.filter((each) => erased.has(each)).reduce((left, each) => left.replace(each, "[erased]"), text),
    );
    await late!.join(link);
    for (const device of [a!, b!, late!]) {
      const texts = (await peek(device, session)).messages.flatMap(({ kind, text }) => (kind === "user" ? text : []));
      const short = (all: string[]) => all.map((text) => `${text.slice(0, 90)} ${sha256(text)}`).sort();
      expect(short(texts.filter((text) => text !== "[message erased]"))).to.eql(short(expected));
      const events = await device.verify(new Home(device.home).list().map((info) => info.session));
      expect(verifyIndependently(events)).to.equal((await peek(a!, session)).head);
      if (process.env.ANNAL_TEST_KEEP_EVENTS)
        writeFileSync(
          join(process.env.ANNAL_TEST_KEEP_EVENTS, `${seed}.jsonl`),
          events.map((each) => `${JSON.stringify(each)}\n`).join(""),
        );
    }

    expect([await b!.say("And on it goes."), await a!.sync("pull")]).to.eql([true, true]);
    const last = (await peek(a!, session)).messages.slice(-2).map(({ text }) => text);
    expect(last).to.eql(["And on it goes.", "You said: And on it goes."]);
    expect(tracesOf([...erased], late!.home, b!.home)).to.eql([]);
  } catch (error: any) {
    throw new Error(`${error.message}\n${JSON.stringify(error.actual ?? "")}\nafter:\n${log.join("\n")}`, {
      cause: error,
    });
  }
}
