// One visit to a long chat on the full screen: opening it, a few turns, and leaving.
import { setTimeout as sleep } from "node:timers/promises";
import { writeFiles } from "../support/scratch.ts";
import { KEYS, TestTerminal } from "../support/terminal.ts";
import { withDefaults } from "./figures.ts";
import { residentMegabytes } from "./launch.ts";
import type { Served } from "./model-server.ts";
import type { LongChat } from "./scale-homes.ts";
import { chatOf, seeded, textSource, wordOfRank, workload } from "./workload.ts";

const TURNS = 6;
const READS_A_TURN = 4;
/** A model takes seconds, in which Annal finishes what it does on the side. This much is enough for that. */
const MODEL_MS = 200;
const SUMMARY_MS = 30;
/** Between words, and before Enter. So the search of a draft has only this long, from its question mark. */
const TYPING_MS = 100;
/** It has no topic, so nothing is searched for. */
const FOLLOW_UP = "ok, go on";
const PATIENCE_MS = 60_000;
const REPLY = "Finished-";

export type Samples = Record<
  "opening" | "firstEnter" | "enter" | "askingEnter" | "hits" | "step" | "zoom" | "recall" | "turn" | "megabytes",
  number[]
>;

interface Call {
  sample: "step" | "zoom" | "recall";
  name: string;
  input: object;
}

/** Hands the agent's requests to whoever visits, and answers the compactor's itself. */
export class Model {
  private onRequest: ((request: { body: any; arrived: number }) => void) | undefined;
  private reply: ((served: Served) => void) | undefined;
  private readonly textOf = textSource();
  /** What was recalled beside the latest message. */
  recalled = "";
  lastRequest: unknown;

  answer = async (body: any, arrived: number): Promise<Served> => {
    if (!body.tools) return sleep(SUMMARY_MS, { block: { type: "text", text: this.textOf(375) } });
    this.lastRequest = body;
    this.onRequest!({ body, arrived });
    return new Promise((resolve) => (this.reply = resolve));
  };

  /** The milliseconds from `act` to the arrival of the next request. */
  async timeRequestAfter(act: () => void) {
    const next = new Promise<{ body: any; arrived: number }>((resolve) => (this.onRequest = resolve));
    const began = performance.now();
    act();
    const { body, arrived } = await inTime(next, () => "a request");
    const failed = body.messages.at(-1).content.find((block: any) => block.is_error);
    if (failed) throw new Error(`A call failed: ${failed.content}`);
    const texts: string[] = body.messages.at(-1).content.map((block: any) => block.text ?? "");
    this.recalled = /<recalled>.*<\/recalled>/s.exec(texts.join(""))?.[0] ?? "";
    await sleep(MODEL_MS);
    return arrived - began;
  }

  say(block: Served["block"]) {
    this.reply!({ block });
  }
}

async function inTime<Value>(work: Promise<Value>, what: () => string) {
  const value = await Promise.race([work, sleep(PATIENCE_MS, undefined, { ref: false })]);
  if (value === undefined) throw new Error(`Gave up waiting for ${what()}.`);
  return value;
}

/** Resolves to the time at which the program wrote `text`. */
function painted(terminal: TestTerminal, text: string) {
  const from = terminal.raw.length;
  const seen = new Promise<number>((resolve) => {
    const listening = terminal.pty.onData(() => {
      if (!terminal.raw.includes(text, from)) return;
      listening.dispose();
      resolve(performance.now());
    });
  });
  return inTime(seen, () => `${text} in:\n${terminal.text}`);
}

/** A whole sentence from each of the user's messages that has one. */
function sentencesOfUser(messages: number) {
  const sentences: string[] = [];
  for (const { kind, text } of chatOf(messages)) {
    const sentence = kind === "user" && /\n((?:\S+ ){5,}\S+)\.\n/.exec(text)?.[1];
    if (sentence) sentences.push(sentence);
  }
  return sentences;
}

/** The longest words are the rarest. */
function questionAbout(sentence: string) {
  const words = sentence.split(" ").filter((word) => /^[a-z]+$/.test(word));
  const longest = words.toSorted((a, b) => b.length - a.length).slice(0, 4);
  return `What did I say about ${longest.join(" ")}?`;
}

/** Every chat gets the same calls and sizes, in the same order. */
export class Visitor {
  samples = noSamples();
  private readonly random = seeded(17);
  private readonly textOf = textSource();
  private readonly results = [...workload(10_000)].flatMap(({ steps }) => steps.map(({ result }) => result));
  private readonly sentences: string[];
  private calls = 0;

  constructor(
    readonly chat: LongChat,
    private readonly model: Model,
  ) {
    this.sentences = sentencesOfUser(chat.messages);
  }

  /** The first visit finds no reply of its own to wait for, and is not counted. */
  async visit(first: boolean) {
    const began = performance.now();
    const args = ["--session", this.chat.session];
    const terminal = new TestTerminal(withDefaults(this.chat.annal), { args, columns: 120, rows: 40 });
    this.samples.opening.push((await painted(terminal, first ? "\x1b[?2004h" : REPLY)) - began);
    await sleep(1000);
    for (let turn = 0; turn < TURNS; turn++) await this.turn(terminal, turn);
    await sleep(1000);
    this.samples.megabytes.push(residentMegabytes(terminal.pty.pid));
    await terminal.quit();
    if (first) this.samples = noSamples();
  }

  private async turn(terminal: TestTerminal, turn: number) {
    const { model, samples } = this;
    const calls = this.nextCalls();
    const sentence = turn % 2 === 0 && this.sentences[Math.floor(this.random() * this.sentences.length)]!;
    for (const word of (sentence ? questionAbout(sentence) : FOLLOW_UP).split(/(?= )/)) {
      terminal.type(word);
      await sleep(TYPING_MS);
    }
    let own = await model.timeRequestAfter(() => terminal.type(KEYS.enter));
    samples[turn === 0 ? "firstEnter" : sentence ? "askingEnter" : "enter"].push(own);
    if (sentence) samples.hits.push(Number(model.recalled.includes(sentence)));
    for (const { sample, name, input } of calls) {
      const block = { type: "tool_use" as const, id: `toolu_${++this.calls}`, name, json: JSON.stringify(input) };
      const milliseconds = await model.timeRequestAfter(() => model.say(block));
      samples[sample].push(milliseconds);
      if (sample !== "recall") own += milliseconds;
    }
    const text = `${REPLY}${Date.now()}`;
    const [shown, began] = [painted(terminal, text), performance.now()];
    model.say({ type: "text", text });
    samples.turn.push(own + (await shown) - began);
  }

  private nextCalls(): Call[] {
    const { messages, annal } = this.chat;
    const reads = Array.from({ length: READS_A_TURN }, (_, at): Call => {
      const path = `file-${at}.txt`;
      writeFiles(annal.cwd, { [path]: this.textOf(this.results.shift()!) });
      return { sample: "step", name: "read", input: { path } };
    });
    const zooms = [1, 2 ** (1 + Math.floor(this.random() * 12))].map((n): Call => {
      const id = n * Math.floor(this.random() * Math.floor(messages / n));
      return { sample: "zoom", name: "zoom", input: { id, n } };
    });
    // Words are asked for as often as they are written, so most queries hold a very common one.
    const query = Array.from({ length: 4 }, () => wordOfRank(Math.floor(50_000 ** this.random()) - 1)).join(" ");
    return [...reads, ...zooms, { sample: "recall", name: "recall", input: { query } }];
  }
}

function noSamples(): Samples {
  return {
    opening: [],
    firstEnter: [],
    enter: [],
    askingEnter: [],
    hits: [],
    step: [],
    zoom: [],
    recall: [],
    turn: [],
    megabytes: [],
  };
}
