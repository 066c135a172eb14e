// Plans, and the user's answers to questions. Coding agents keep both in calls and results, but they belong to the talk.
import type { HistoryMessage } from "annal/plugin";
import { paragraphs } from "./fields.ts";

/** A plan is known by its text alone, since it is repeated in its call, its result and the session that carries it out. */
export const planMessage = (plan: string): HistoryMessage => ({ kind: "talk", text: plan.trim(), key: "plan" });

/** What the user chose when a program starts a fresh session with a plan, and writes that plan in their name. */
export const GO_AHEAD = "Implement the plan.";

export function answersText(answers: [question: string, answer: string][]): string {
  const answered = answers.filter(([, answer]) => answer.trim());
  return paragraphs(answered.map(([question, answer]) => `Question: ${question}\nAnswer: ${answer}`));
}
