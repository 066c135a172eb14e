// The commands that answer an open question.
import { AnnalError, RESOLUTIONS } from "annal/plugin";
import { areNumbered } from "../lib/format.ts";
import { report } from "../lib/reports.ts";
import type { Answer, CommandOutput, LocalCommand, LocalContext, Parameter, Question } from "annal/plugin";

const ID: Parameter = { type: "string", describe: "The question's id from `annal pending`; needed if several wait" };

/** A chat shows the first open question, so that one is answered. The shell shows none, so there it must be unique. */
async function answerOpen(
  { client, flags }: LocalContext,
  kinds: Question["kind"][],
  answerTo: (question: Question) => Answer,
): Promise<CommandOutput> {
  const { questions } = await client.status();
  const [question, another] = questions.filter(({ kind, id }) => kinds.includes(kind) && id === (flags?.id ?? id));
  if (!question) {
    const none = kinds.includes("approval") ? "No call is waiting for approval." : "No call has an unknown outcome.";
    const noSuch = "No such question is waiting; `annal pending` lists those that are.";
    throw new AnnalError("not-found", flags ? noSuch : none);
  }
  if (another && flags)
    throw new AnnalError("usage", "Several questions are waiting; name one from `annal pending` with --id.");
  const answered = { question: question.id, ...answerTo(question) };
  await client.answer(answered);
  return flags && { text: `${question.title} ${answered.choice}`, json: answered };
}

export const QUESTION_COMMANDS: LocalCommand[] = [
  {
    name: "approve",
    usage: "[SCOPE]",
    description: "Allow the waiting call; SCOPE is turn or always",
    choices: ["turn", "always"],
    cli: {
      usage: "[id]",
      description: "Allow the call that waits for approval",
      positionals: { id: ID },
      flags: {
        turn: { type: "boolean", describe: "Allow its tool for the rest of this turn" },
        always: {
          type: "boolean",
          conflicts: "turn",
          describe: "Allow such calls in this project, where that is offered",
        },
      },
      example: ["annal approve 42", "Naming the id makes sure that it is the call you read"],
    },
    run(args, context) {
      const { flags } = context;
      const scope = flags ? ["always", "turn"].find((name) => flags[name]) : args;
      return answerOpen(context, ["approval"], () => ({ choice: scope || "yes" }));
    },
  },
  {
    name: "deny",
    harmless: true,
    usage: "[REASON]",
    description: "Refuse the waiting call",
    cli: {
      usage: "[id]",
      description: "Refuse the call that waits for approval",
      positionals: { id: ID },
      flags: { reason: { type: "string", describe: "Why; the model reads it" } },
      example: ['annal deny --reason "use the staging database"', "Refuse, and say what to do instead"],
    },
    run(args, context) {
      const text = context.flags ? (context.flags.reason as string | undefined) : args;
      return answerOpen(context, ["approval"], () => ({ choice: "no", text }));
    },
  },
  {
    name: "resolve",
    usage: "CHOICE",
    description: "Settle a call after a crash: retry, done or failed",
    choices: RESOLUTIONS,
    cli: {
      usage: "<choice>",
      description: "Settle a call that a crash left with an unknown outcome",
      positionals: { choice: { choices: RESOLUTIONS, describe: "Run it again now, or say how it ended" } },
      example: ["annal resolve done", "The command had finished, so it must not run again"],
    },
    async run(choice, context) {
      if (!context.flags) return answerOpen(context, ["recovery"], () => ({ choice }));
      // The shell does not resume the turn, so no question is open there.
      return report(
        await context.client.resolve({ choice: choice as (typeof RESOLUTIONS)[number] }),
        ({ text }) => text,
      );
    },
  },
  {
    name: "answer",
    // The planning plugin has /answer.
    hidden: true,
    description: "Answer a question of the agent, a plugin or a recovery",
    cli: {
      usage: "<choice> [remark]",
      positionals: {
        choice: { type: "string", describe: "Its words, or its number from 1 if no choice is a number" },
        remark: { type: "string" },
      },
      flags: { id: ID },
      example: ['annal answer 2 "but keep the names"', "Take the second choice"],
    },
    run(_, context) {
      const { choice, remark } = context.flags as { choice: string; remark?: string };
      return answerOpen(context, ["question", "recovery"], ({ choices }) => ({
        choice:
          (areNumbered(choices) ? choices[Number(choice) - 1] : undefined) ??
          choices.find((each) => each.toLowerCase() === choice.toLowerCase()) ??
          choice,
        text: remark,
      }));
    },
  },
];
