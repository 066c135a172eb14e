import { areNumbered, type Question } from "../core/index.ts";

export interface Choice {
  key: string;
  choice: string;
  label: string;
  /** The user goes on to type why. */
  withReason?: boolean;
}

const APPROVAL: Choice[] = [
  { key: "y", choice: "yes", label: "yes" },
  { key: "t", choice: "turn", label: "yes for this turn" },
  { key: "n", choice: "no", label: "no" },
  { key: "r", choice: "no", label: "no, with a reason", withReason: true },
];

const RECOVERY: Choice[] = [
  { key: "r", choice: "retry", label: "retry it" },
  { key: "d", choice: "done", label: "it was done" },
  { key: "f", choice: "failed", label: "it failed" },
];

const LETTERS = "abcdefghijklmnopqrstuvwxyz";

function always(rules: string[]): Choice {
  const covered = rules.map((rule) => `"${rule} …"`).join(" and ");
  return { key: "a", choice: "always", label: `always allow ${covered} in this project` };
}

/** One key for each way to answer. */
export function choicesOf({ kind, choices, rules = [] }: Question): Choice[] {
  if (kind === "approval") return choices.includes("always") ? [...APPROVAL, always(rules)] : APPROVAL;
  if (kind === "recovery") return RECOVERY;
  const keys = areNumbered(choices) ? `123456789${LETTERS}` : LETTERS;
  return choices.map((choice, at) => ({ key: keys[at] ?? "", choice, label: choice }));
}
