// The real core on real LevelDB, whose model, tools, compactor and clock move only when the simulation says so.
import { failure, type ModelRequest, type Plugin, type Reply } from "../../core/index.ts";
import { bodyOf, textBlocks, toolUseOf } from "../../plugins/providers/anthropic/request.ts";
import rules from "../../plugins/tools/rules/index.ts";
import { checkBody, parseBody } from "../support/anthropic/rules.ts";
import { type Chat, openChat } from "../support/chat.ts";
import { FakeWorld } from "../support/fake-world.ts";
import { ScriptedModel } from "../support/scripted.ts";
import { Chance } from "./chance.ts";
import { diskIsQuiet, watchDisk } from "./disk-work.ts";
import type { Witnessed } from "./promises.ts";
import { png } from "../support/media.ts";

const WINDOW = 20_000;
const SERVED = { model: { window: 200_000, output: 16_000, thinking: [] } };

/** Something that the core waits for. `kindly` lets it end well. */
type Waiting = (kindly: boolean) => void;

export interface Place {
  home: string;
  cwd: string;
  /** The id of a side session, or `new`. */
  side?: string;
}

export const textOfRule = (number: number) => `Rule number ${number}.`;

export class SimulatedChat {
  /** The session that does the work. Unless it is a side session, it is the main chat too. */
  chat!: Chat;
  main!: Chat;
  readonly world = new FakeWorld();
  /** Why the API would have refused a request. */
  readonly refusals: string[] = [];
  private commits = 0;
  private waiting: Waiting[] = [];

  private constructor(
    readonly chance: Chance,
    readonly witnessed: Witnessed,
  ) {
    // The head file is sealed whenever the real disk answers, so nonces must not draw on the stream that decides the run.
    const nonces = new Chance(chance.bytes(8).toString("hex"));
    this.world.random = ((count: number) => (count === 24 ? nonces : chance).bytes(count)) as any;
  }

  static async open({ side, ...place }: Place, chance: Chance, witnessed: Witnessed) {
    watchDisk();
    const simulated = new SimulatedChat(chance, witnessed);
    const model = new ScriptedModel();
    model.info = { window: WINDOW, cacheSeconds: 300, reasoning: [], pictures: true };
    model.otherwise = (request, { signal }) => simulated.respond(request, signal);
    simulated.chat = simulated.main = await openChat({
      ...place,
      model,
      plugins: { parts: simulated.parts, rules },
      world: simulated.world,
      attended: true,
      flags: { compactor: "moody" },
      config: { view: { high: 3000, low: 1500 }, retries: 1 },
      summaries: false,
    });
    if (side) await simulated.openSide(side);
    for (const chat of new Set([simulated.chat, simulated.main])) simulated.holdCommits(chat);
    simulated.chat.client.subscribe((each) => {
      if (each.type === "event" && each.event.type === "message") witnessed.shown.push(each.event.body);
    });
    return simulated;
  }

  private async openSide(id: string) {
    const { client, host, setup, options, cwd } = this.main;
    if (id === "new") {
      await client.addHistory({ messages: [{ kind: "user", text: "Said in the main chat." }] });
      const created = await host.home.create(cwd, { visibility: "private", side: true });
      await created.close();
      id = created.id;
    }
    this.chat = await openChat({ ...options, beside: { setup, session: id } });
  }

  /** Each rule ends the one before. Its id and date are given, since the plugin's own would not replay. */
  async replaceRule() {
    const number = (this.witnessed.rule ?? 0) + 1;
    const rule = { id: `r${number}`, text: textOfRule(number), date: "2026-01-01T00:00:00Z" };
    await this.main.client.mutate({ name: "rule-history", input: { rules: [rule], ended: [`r${number - 1}`] } });
    this.witnessed.rule = number;
  }

  picture() {
    return { name: "shot.png", bytes: png(4, 4, () => this.chance.below(2 ** 32)) };
  }

  /** Some are too long to be their own line, and a few too long for the window. */
  text() {
    const size = this.chance.pick([0, 0, 0, 700, 700, 3000, 20_000]);
    return `${this.chance.bytes(6).toString("hex")} ${"é words\n".repeat(size / 9)}.`;
  }

  /** Ends one wait, or answers one question. Says whether there was any. */
  async release(kindly: boolean) {
    const [question] = this.chat.host.live.questions;
    if (question && (this.waiting.length === 0 || this.chance.below(2))) {
      await this.chat.client.answer({ question: question.id, choice: this.chance.pick(question.choices) });
      return true;
    }
    if (this.waiting.length === 0) return false;
    this.waiting.splice(this.chance.below(this.waiting.length), 1)[0]!(kindly);
    return true;
  }

  /** Returns when the core has done all that it can without the simulation. */
  async settle() {
    const { session } = this.chat.host;
    for (let before = -1; session.state.events !== before || this.commits > 0;) {
      before = session.state.events;
      await session.durable();
      await diskIsQuiet();
    }
  }

  /** A commit ends only after all else that is under way, so that the disk's speed never decides the order of events. */
  private holdCommits({ host }: Chat) {
    const store: any = host.session.journal.store;
    const commit = store.writeStaged.bind(store);
    store.writeStaged = async () => {
      this.commits += 1;
      await commit()
        .then(diskIsQuiet)
        .finally(() => (this.commits -= 1));
    };
  }

  /** Lets all pending work end well. */
  async drain() {
    const { client, host } = this.chat;
    await client.start({ summaries: "eager" });
    for (let round = 0; round < 2000; round++) {
      await this.settle();
      if (await this.release(true)) continue;
      const { turn, queue, unsummarized } = await client.status();
      if (!turn && queue.length === 0 && unsummarized === 0 && !host.inbox.busy) return;
      this.world.advance(10_000);
    }
    throw new Error(`The work never ends: ${JSON.stringify(await client.status())}`);
  }

  private wait<Result>(signal: AbortSignal, outcome: (kindly: boolean) => Result) {
    return new Promise<Result>((resolve, reject) => {
      const waiting: Waiting = (kindly) => resolve((async () => outcome(kindly))() as Result);
      this.waiting.push(waiting);
      signal.addEventListener("abort", () => {
        this.waiting = this.waiting.filter((each) => each !== waiting);
        reject(signal.reason);
      });
    });
  }

  private respond(request: ModelRequest, signal: AbortSignal) {
    try {
      checkBody(parseBody(JSON.stringify(bodyOf(request))), SERVED, { thinkingOfCall: new Map(), pauses: new Set() });
    } catch (error) {
      this.refusals.push((error as Error).message);
    }
    if (request.entries.some((entry) => entry.role === "assistant" && entry.calls.length > 0 && !entry.replay)) {
      this.refusals.push("A reply with calls came back without its reasoning.");
    }
    return this.wait(signal, (kindly): Partial<Reply> => {
      const { chance } = this;
      const kind = kindly ? "answer" : chance.pick(["answer", "calls", "calls", "calls", "calls", "cut", "fault"]);
      if (kind === "fault") throw failure(chance.pick(["passing", "passing", "lasting", "overflow"]), "Simulated.");
      const calls = Array.from({ length: kind === "answer" ? 0 : 1 + chance.below(3) }, () => {
        const mark = `mark-${chance.bytes(6).toString("hex")}`;
        return {
          id: mark,
          name: chance.pick(["look", "look", "change", "run", "run", "nonesuch"]),
          arguments: JSON.stringify({ mark }),
        };
      });
      const text = kindly ? this.text() : chance.pick(["", this.text()]);
      const replay = [...textBlocks(text), ...calls.map(toolUseOf)];
      return { text, calls, replay, stop: kind === "cut" ? "length" : "end" };
    });
  }

  private readonly parts: Plugin = (annal) => {
    for (const [name, effect] of [
      ["look", "read"],
      ["change", "edit"],
      ["run", "execute"],
    ] as const) {
      annal.tool<{ mark: string }>({
        name,
        effect,
        description: name,
        input: { type: "object" },
        run: ({ mark }, { signal }) => {
          if (effect !== "read") this.witnessed.effects.push(mark);
          return this.wait(signal, (kindly) => ({
            text: this.text(),
            failed: !kindly && this.chance.below(4) === 0,
            attachments: this.chance.below(8) === 0 ? [this.picture()] : undefined,
          }));
        },
      });
    }
    annal.converter({
      name: "as-it-is",
      convert: ({ bytes }) => ({ type: "image/png", data: Buffer.from(bytes).toString("base64"), width: 4, height: 4 }),
    });
    annal.compactor({
      name: "moody",
      write: ({ id, n, signal }) =>
        this.wait(signal, (kindly) => {
          const mood = kindly
            ? "well"
            : this.chance.pick(["well", "well", "well", "declines", "passing", "lasting"] as const);
          if (mood === "passing" || mood === "lasting") throw failure(mood, "Simulated.");
          return mood === "well" ? `summary of ${id}+${n} `.padEnd(300, "-") : undefined;
        }),
    });
  };
}
