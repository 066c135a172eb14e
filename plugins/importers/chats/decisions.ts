// Makes messages of plans and of the user's answers, which coding agents keep in calls and results.
import type { HistoryMessage } from "annal/plugin";
import { paragraphs } from "./fields.ts";

/** A plan is known by its text alone, since it is repeated in its call, its result and the session that carries it out. */
export const planMessage = (plan: string): HistoryMessage => ({ kind: "talk", text: plan.trim(), key: "plan" });

/** Stands for the user's choice where a program starts a session by writing a plan in their name. */
export const GO_AHEAD = "Implement the plan.";

export function answersText(answers: [question: string, answer: string][]): string {
  const answered = answers.filter(([, answer]) => answer.trim());
  return paragraphs(answered.map(([question, answer]) => `Question: ${question}\nAnswer: ${answer}`));
}
