// Seeded chats with questions whose evidence is known. Everything in them is generated from model-written scenes.
import type { HistoryMessage, Kind } from "../../../core/index.ts";
import { type Change, CHANGES } from "./changes.ts";
import { CODING, OUTPUT, OUTPUT_WORDS, ROUTINE, SERVICES } from "./coding.ts";
import { CONVERSATIONS, type Scene, SMALL_TALK } from "./conversations.ts";
import { Dice } from "./dice.ts";
import { markdown } from "./markdown.ts";
import { REPLIES } from "./replies.ts";
import { EVERYDAY, NEEDING_THE_PAST } from "./requests.ts";

export interface Question {
  text: string;
  evidence: number;
  /** In a coding chat, the words of the evidence that answer it. */
  sentence?: string;
  /** The message that the evidence corrects. */
  stale?: number;
}

export interface Case {
  history: HistoryMessage[];
  questions: Question[];
}

/** Only the questions of even scenes were used to choose the weights. */
export type Half = "tuning" | "held-out";

const DAY_MS = 86_400_000;
const START = new Date(2024, 0, 8, 12).getTime();
const NAMES = ["Ada", "Bruno", "Chen", "Dara", "Emil", "Farah"];

const fill = (text: string, slots: Record<string, () => string>) =>
  text.replace(
    /(?<![A-Za-z])(?:[A-Z]|DAY|MONTH)(?![A-Za-z_])(?! (?:few|bit|real|little|friend))|~/g,
    (slot) => slots[slot]?.() ?? slot,
  );

/** Each scene is played several times with different subjects, so every question has close rivals. */
function plays<Played extends Pick<Scene, "subjects">>(dice: Dice, scenes: Played[], each: number, half: Half) {
  const all = scenes.flatMap((scene, at) => {
    const asked = (at % 2 === 0) === (half === "tuning");
    return dice
      .shuffled(scene.subjects.split("|"))
      .slice(0, each)
      .map((subject, turn) => ({ scene, subject, asked, turn }));
  });
  return dice.shuffled(all);
}

export function conversation(seed: number, half: Half): Case {
  const dice = new Dice(seed);
  const names = dice.shuffled(NAMES).slice(0, 2);
  const subjects = CONVERSATIONS.flatMap((scene) => scene.subjects.split("|"));
  const made: Case = { history: [], questions: [] };
  let time = START;
  const say = (speaker: number, text: string) =>
    made.history.push({
      kind: speaker ? "talk" : "user",
      text: `${names[speaker]}: ${text}`,
      date: new Date(time).toISOString(),
    });
  const aside = (speaker: number) =>
    fill(dice.pick(SMALL_TALK), { B: () => names[1 - speaker]!, X: () => dice.pick(subjects) });

  for (const [at, { scene, subject, asked, turn }] of plays(dice, CONVERSATIONS, 2, half).entries()) {
    if (at % 2 === 0) time += (5 + dice.below(15)) * DAY_MS;
    for (let count = 4 + dice.below(12); count > 0; count--) say(count % 2, `${aside(count % 2)} ${aside(count % 2)}`);
    const named = (format: Intl.DateTimeFormatOptions) => () =>
      new Date(time).toLocaleDateString("en-GB", { month: "long", year: "numeric", ...format });
    const slots = { A: () => names[turn]!, X: () => subject, DAY: named({ day: "numeric" }), MONTH: named({}) };
    for (const line of scene.lines) {
      const [, isEvidence, role, text] = /^(\*?)([AB]): (.*)$/.exec(line)!;
      const speaker = role === "A" ? turn : 1 - turn;
      const evidence =
        say(speaker, `${dice.below(2) ? `${aside(speaker)} ` : ""}${text!.replaceAll("X", subject)}`) - 1;
      if (isEvidence && asked)
        made.questions.push(...scene.questions.map((each) => ({ text: fill(each, slots), evidence })));
    }
  }
  return made;
}

const services = SERVICES.split("|");

/** Writes a coding chat. */
class Writer implements Case {
  history: HistoryMessage[] = [];
  questions: Question[] = [];

  constructor(readonly dice: Dice) {}

  say(kind: string, text: string) {
    const date = new Date(START + this.history.length * 600_000).toISOString();
    return this.history.push({ kind: kind as Kind, text, date }) - 1;
  }

  output(service: string) {
    const { dice } = this;
    const slots = {
      W: () => dice.pick(OUTPUT_WORDS),
      N: () => String(dice.below(500)),
      X: () => (dice.below(3) ? service : dice.pick(services)),
    };
    return Array.from({ length: 2 ** dice.below(8) }, () => fill(dice.pick(OUTPUT), slots)).join("\n");
  }

  steps(service: string) {
    for (let count = 1 + this.dice.below(7); count > 0; count--) {
      this.say("tool", this.dice.pick(ROUTINE.tool).replaceAll("X", service));
      this.say("echo", this.output(service));
    }
  }

  /** A turn that is evidence of nothing. Its reply is long half the time, and always if it has a `mention`. */
  everyday(service = this.dice.pick(services), mention?: string) {
    const { dice } = this;
    const slots = { X: () => service, W: () => dice.pick(OUTPUT_WORDS), "~": () => markdown(dice, service) };
    this.say("user", fill(dice.pick(EVERYDAY), slots));
    this.steps(service);
    const long = mention ? `~\n\n${mention}\n\n~` : "~\n\n~";
    this.say("talk", fill(mention || dice.below(2) ? long : dice.pick(ROUTINE.talk), slots));
  }

  /** Returns the scene's evidence. */
  play(lines: string[], service: string) {
    const found = { evidence: -1, sentence: "" };
    for (const line of lines) {
      const [, isEvidence, kind, text] = /^(\*?)(\w+): (.*)$/s.exec(line) ?? [];
      if (!kind) this.steps(service);
      const padding = () => (kind === "talk" ? markdown(this.dice, service) : this.output(service));
      const id = kind ? this.say(kind, fill(text!, { X: () => service, "~": padding })) : -1;
      if (!isEvidence) continue;
      found.evidence = id;
      found.sentence = fill(text!, { X: () => service, "~": () => "" }).trim();
    }
    return found;
  }

  ask(questions: string[], service: string, answer: Omit<Question, "text">) {
    this.questions.push(...questions.map((each) => ({ text: fill(each, { X: () => service }), ...answer })));
  }
}

export function coding(seed: number, half: Half): Case {
  const dice = new Dice(seed);
  const chat = new Writer(dice);
  for (const { scene, subject, asked } of plays(dice, CODING, 4, half)) {
    for (let count = 1 + dice.below(4); count > 0; count--) {
      const service = dice.pick(services);
      chat.say("user", dice.pick(ROUTINE.user).replaceAll("X", service));
      chat.steps(service);
      chat.say("talk", dice.pick(ROUTINE.talk).replaceAll("X", service));
    }
    const answer = chat.play(scene.lines, subject);
    if (asked) chat.ask(scene.questions, subject, answer);
  }
  return chat;
}

export function longReplies(seed: number, half: Half): Case {
  const dice = new Dice(seed);
  const chat = new Writer(dice);
  const parts = plays(dice, REPLIES, 3, half).flatMap(({ scene, subject, asked }) => [
    () => {
      const answer = chat.play(scene.lines, subject);
      if (asked) chat.ask(scene.questions, subject, answer);
    },
    ...scene.mentions.map((mention) => () => chat.everyday(subject, mention)),
    () => chat.everyday(),
  ]);
  for (const part of dice.shuffled(parts)) part();
  return chat;
}

/** Each fact is stated of three services, and changed for two. */
export function changedFacts(seed: number, half: Half): Case {
  const dice = new Dice(seed);
  const chat = new Writer(dice);
  const scenes = CHANGES.map((each): Change & { subjects: string } => ({ ...each, subjects: SERVICES }));
  const later: (() => void)[] = [];
  for (const { scene, subject, asked, turn } of plays(dice, scenes, 3, half)) {
    chat.everyday();
    const stated = chat.play(scene.stated, subject);
    const change = () => {
      const answer = turn === 0 ? stated : { ...chat.play(scene.changed, subject), stale: stated.evidence };
      if (asked) chat.ask(scene.questions, subject, answer);
    };
    if (scene.atOnce) change();
    else later.push(change);
  }
  for (const change of dice.shuffled(later)) {
    for (let count = 1 + dice.below(2); count > 0; count--) chat.everyday();
    change();
  }
  return chat;
}

/** The three kinds of coding chat in one, and then `after` messages of everyday work. Only what was said is asked about. */
export function longAgo(
  seed: number,
  half: Half,
  after: number,
): Pick<Case, "history"> & { questions: (Question & { of: string })[]; requests: Question[] } {
  const chat = new Writer(new Dice(seed));
  const questions = [coding, longReplies, changedFacts].flatMap((make) => {
    const made = make(seed, half);
    const first = chat.history.length;
    for (const { kind, text } of made.history) chat.say(kind, text);
    return made.questions
      .filter(({ evidence }) => ["user", "talk"].includes(made.history[evidence]!.kind))
      .map(({ evidence, stale, ...rest }) => ({
        ...rest,
        of: make.name,
        evidence: first + evidence,
        stale: stale === undefined ? undefined : first + stale,
      }));
  });
  const requests = NEEDING_THE_PAST.map(([sentence, text]) => {
    const evidence = chat.say("user", sentence);
    chat.say("talk", "Noted.");
    return { text, sentence, evidence };
  }).filter((_, at) => (at % 2 === 0) === (half === "tuning"));
  for (const end = chat.history.length + after; chat.history.length < end;) chat.everyday();
  return { history: chat.history, questions, requests };
}

export const percent = <Item>(items: Item[], test: (item: Item) => unknown) =>
  (100 * items.filter(test).length) / items.length;
