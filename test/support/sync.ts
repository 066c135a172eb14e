// Machines that sync in this process, and a transport that can be told to misbehave.
import { existsSync } from "node:fs";
import { loadSetup } from "../../bin/services/setup/load.ts";
import { type Client, Home, type Message, type Notification, type Pack, paged, sha256 } from "../../core/index.ts";
import type { PackVersion, Plugin, RemoteOptions, Visibility, World } from "../../core/index.ts";
import { join } from "../../bin/services/sync/join.ts";
import { parseLink } from "../../bin/services/sync/link.ts";
import { keepMirror } from "../../bin/services/sync/mirror.ts";
import { syncFolderOf } from "../../bin/services/sync/remotes.ts";
import { syncOf } from "../../bin/services/sync/session-sync.ts";
import extractive from "../../plugins/compactors/extractive/index.ts";
import folder from "../../plugins/sync/folder/index.ts";
import { afterTest, scratch, scratchHome } from "./scratch.ts";
import { ScriptedModel } from "./scripted.ts";
import { connect } from "../../core/host/connect.ts";
import { Host } from "../../core/host/host.ts";

const onHost = (host: Host) => host.withEachStore((session) => keepMirror(host, session));

export interface RemoteFaults {
  down?: boolean;
  /** Reads wait for this before they give anything. */
  slow?: Promise<unknown>;
  /** What a read gives, in place of the packs that it should. */
  serve?: (packs: Pack[]) => Iterable<Pack> | AsyncIterable<Pack>;
  /** Runs before a pack is stored. It may throw, or return `drop` to acknowledge the pack and lose it. */
  put?: (pack: Pack) => unknown;
  /** It `keeps` the packs that it says it has removed, or its transport `lacks` the method. */
  remove?: "keeps" | "lacks";
}

let remoteCount = 0;
const remotes = new Map<string, FakeRemote>();

/** Lives in memory: its URL is never looked up. */
export class FakeRemote {
  readonly url: string;
  packs: Pack[] = [];
  faults: RemoteFaults = {};
  packBytes = 1024;
  readonly puts: Pack[] = [];
  readonly reads: number[] = [];
  readonly openings: RemoteOptions[] = [];

  constructor() {
    this.url = `fake://remote-${++remoteCount}.invalid`;
    remotes.set(this.url, this);
    afterTest(() => remotes.delete(this.url));
  }

  get length() {
    return Math.max(0, ...this.packs.map(({ first, count }) => first + count));
  }

  /** Makes reads wait, and returns the function that lets them go on. */
  stall() {
    let release!: () => void;
    this.faults.slow = new Promise<void>((resolve) => (release = resolve));
    return release;
  }

  async put(pack: Pack) {
    if ((await this.faults.put?.(pack)) === "drop") return;
    this.puts.push(pack);
    this.packs.push(pack);
  }

  async remove(packs: PackVersion[]) {
    const isKept = ({ bytes }: Pack) => !packs.some(({ digest }) => digest === sha256(bytes));
    if (!this.faults.remove) this.packs = this.packs.filter(isKept);
    return true;
  }

  async *read(from: number) {
    this.reads.push(from);
    await this.faults.slow;
    const packs = this.packs.filter(({ first, count }) => first + count > from).sort((a, b) => a.first - b.first);
    yield* this.faults.serve?.(packs) ?? packs;
  }
}

const fake: Plugin = (annal) => {
  annal.transport({
    name: "fake",
    schemes: ["fake"],
    address: () => "address",
    open(options) {
      const remote = remotes.get(options.url);
      remote?.openings.push(options);
      if (!remote || remote.faults.down) throw new Error("it refused the connection");
      const { packBytes } = remote;
      const remove = remote.faults.remove === "lacks" ? undefined : remote.remove.bind(remote);
      return { packBytes, put: (pack) => remote.put(pack), read: (from) => remote.read(from), remove, close() {} };
    },
  });
};

export type SyncedChat = Awaited<ReturnType<Machine["open"]>>;

export class Machine {
  readonly home: Home;
  readonly cwd = scratch();
  readonly model = new ScriptedModel();
  /** What it said where no client was listening, as on closing. */
  readonly told: string[] = [];
  attended = true;
  plugins: Record<string, Plugin<never>> = {};

  constructor(world?: World) {
    this.home = new Home(scratchHome(), world);
  }

  setup() {
    const builtIns = { scripted: this.model.plugin, extractive, folder, fake, ...this.plugins };
    return loadSetup({ home: this.home, project: this.cwd, builtIns });
  }

  /** Unless `start` is set, it is opened as a command opens it, and not as the chat does. */
  async open({ start = false, id, visibility }: { start?: boolean; id?: string; visibility?: Visibility } = {}) {
    const launch = { cwd: this.cwd, flags: { compactor: "extractive" }, attended: this.attended };
    const setup = await this.setup();
    const session = await (id ? this.home.open(id) : this.home.openCurrent(this.cwd, visibility));
    const host = new Host(session, { ...setup, tell: (text) => this.told.push(text), onHost }, launch);
    if (existsSync(syncFolderOf(this.home, session.id))) syncOf(host);
    const client: Client = connect(host, launch);
    afterTest(() => client.close());
    const notifications: Notification[] = [];
    client.subscribe((notification) => notifications.push(notification));
    if (start) await client.start({ summaries: "eager" });
    async function messages() {
      const all: Message[] = [];
      for await (const page of paged(client.messages, 0, Infinity)) all.push(...page);
      return all;
    }
    return {
      client,
      host,
      notifications,
      say: async (text: string) => client.result(await client.submit({ text })),
      add: (...texts: string[]) => client.addHistory({ messages: texts.map((text) => ({ kind: "note", text })) }),
      push: (remote?: { url: string }, check?: boolean) =>
        client.sync({ action: "push", url: remote?.url, check, confirmed: true }),
      pull: (link?: string) => client.sync({ action: "pull", link }),
      link: async (write = true) => (await client.sync({ action: "link", write })).link!,
      notices: () => notifications.flatMap((each) => (each.type === "notice" ? [each.text] : [])),
      async tip() {
        const { head, projection, events } = await client.status();
        return { head, projection, events };
      },
      messages,
      texts: async () => (await messages()).map(({ text }) => text),
    };
  }

  /** Opens the link's session with only its first event, as `annal sync pull` does before it pulls. */
  async join(link: string) {
    const parsed = parseLink(link);
    await join(await this.setup(), parsed, this.cwd, new AbortController().signal);
    await this.home.setCurrent(this.cwd, parsed.session);
    return this.open();
  }

  async pull(link: string) {
    const chat = await this.join(link);
    await chat.pull(link);
    return chat;
  }

  /** The messages of each session but the current one. */
  async forks() {
    const others = this.home.list().filter(({ session }) => session !== this.home.current(this.cwd));
    const forks: string[][] = [];
    for (const { session } of others) {
      const chat = await this.open({ id: session });
      forks.push(await chat.texts());
      await chat.client.close();
    }
    return forks;
  }
}

/** Shortens the note that explains the copies from another branch. */
export const briefly = (texts: string[]) =>
  texts.map((text) => (text.startsWith("Two machines wrote") ? "NOTE" : text));

export const numbered = (word: string, count: number) => Array.from({ length: count }, (_, at) => `${word} ${at}`);

/** A machine that has pushed `count` messages. */
export async function pushed(count = 30, { world, visibility }: { world?: World; visibility?: Visibility } = {}) {
  const [remote, machine] = [new FakeRemote(), new Machine(world)];
  const chat = await machine.open({ visibility });
  await chat.add(...numbered("shared", count));
  await chat.push(remote);
  return { remote, machine, chat, link: await chat.link() };
}

export const failureOf = (work: Promise<unknown>): Promise<any> =>
  work.then(
    () => Promise.reject(new Error("It did not fail.")),
    (error) => error,
  );
