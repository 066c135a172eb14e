// Seeded chats with questions whose evidence is known. Everything in them is generated from model-written scenes.
import type { HistoryMessage, Kind } from "../../../core/index.ts";
import { CODING, OUTPUT, OUTPUT_WORDS, ROUTINE, SERVICES } from "./coding.ts";
import { CONVERSATIONS, type Scene, SMALL_TALK } from "./conversations.ts";
import { Dice } from "./dice.ts";

export interface Case {
  history: HistoryMessage[];
  questions: { text: string; evidence: number }[];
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
function plays(dice: Dice, scenes: Scene[], each: number, half: Half) {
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

export function coding(seed: number, half: Half): Case {
  const dice = new Dice(seed);
  const services = SERVICES.split("|");
  const made: Case = { history: [], questions: [] };
  const say = (kind: string, text: string) =>
    made.history.push({
      kind: kind as Kind,
      text,
      date: new Date(START + made.history.length * 600_000).toISOString(),
    });
  const output = (service: string) => {
    const slots = {
      W: () => dice.pick(OUTPUT_WORDS),
      N: () => String(dice.below(500)),
      X: () => (dice.below(3) ? service : dice.pick(services)),
    };
    return Array.from({ length: 2 ** dice.below(8) }, () => fill(dice.pick(OUTPUT), slots)).join("\n");
  };
  const steps = (service: string) => {
    for (let count = 1 + dice.below(7); count > 0; count--) {
      say("tool", dice.pick(ROUTINE.tool).replaceAll("X", service));
      say("echo", output(service));
    }
  };

  for (const { scene, subject, asked } of plays(dice, CODING, 4, half)) {
    for (let count = 1 + dice.below(4); count > 0; count--) {
      const service = dice.pick(services);
      say("user", dice.pick(ROUTINE.user).replaceAll("X", service));
      steps(service);
      say("talk", dice.pick(ROUTINE.talk).replaceAll("X", service));
    }
    const slots = { X: () => subject, "~": () => output(subject) };
    for (const line of scene.lines) {
      const [, isEvidence, kind, text] = /^(\*?)(\w+): (.*)$/s.exec(line) ?? [];
      if (!kind) steps(subject);
      const evidence = kind ? say(kind, fill(text!, slots)) - 1 : -1;
      if (isEvidence && asked)
        made.questions.push(...scene.questions.map((each) => ({ text: fill(each, slots), evidence })));
    }
  }
  return made;
}
