import { AnnalError, type Command, type Tool } from "annal/plugin";
import { areNumbered } from "../../lib/format.ts";
import { objectSchema } from "../../lib/tool-schema.ts";

const NONE = "None of these";
/** A choice's number and a remark, but not words such as `2.7` or `1,000`. */
const NUMBERED = /^(\d+)(?![,.:]\d)(?:[ ,.:]+(.*))?$/s;

export const askTool: Tool<{ question: string; choices: string[] }> = {
  name: "ask",
  description:
    "Ask the user one multiple-choice question, when the answer changes the work and neither the project nor the chat " +
    "has it. Put the choice that you advise first.",
  input: objectSchema(["question", "choices"], {
    question: { type: "string", minLength: 1, maxLength: 500 },
    choices: {
      type: "array",
      minItems: 2,
      maxItems: 6,
      uniqueItems: true,
      items: { type: "string", minLength: 1, maxLength: 120 },
    },
  }),
  effect: "read",
  display: { about: ({ question }) => ({ subject: question }) },
  alone: true,
  async run({ question, choices }, context) {
    const answer = await context.ask({ title: question, choices: [...new Set([...choices, NONE])], inWords: NONE });
    if (!answer) return "Nobody is there to answer. Take the safest choice, and say in your reply that you did.";
    if (answer.choice === NONE && answer.text) return `The user answers in their own words: ${answer.text}`;
    const remark = answer.text ? `\nThey add: ${answer.text}` : "";
    if (answer.choice !== NONE) return `The user chose: ${answer.choice}${remark}`;
    return "The user wants none of these. End your turn, so that they can say what they want.";
  },
};

export const answerCommand: Command = {
  name: "answer",
  usage: "CHOICE [REMARK]",
  description: "Answer the agent's question, by number or in words",
  async run(args, { client }) {
    const question = (await client.status()).questions.find(({ kind }) => kind === "question");
    if (!question) throw new AnnalError("not-found", "No question is waiting for an answer.");
    const { id, choices, inWords } = question;
    const named = choices.find((choice) => choice.toLowerCase() === args.toLowerCase());
    const [, number, remark] = NUMBERED.exec(args) ?? [];
    const numbered = areNumbered(choices) ? choices[Number(number) - 1] : choices.find((choice) => choice === number);
    if (numbered !== undefined) return client.answer({ question: id, choice: numbered, text: remark });
    if (named !== undefined) return client.answer({ question: id, choice: named });
    if (args && number === undefined && inWords !== undefined)
      return client.answer({ question: id, choice: inWords, text: args });
    throw new AnnalError(
      "usage",
      `Answer with ${areNumbered(choices) ? `a number from 1 to ${choices.length}` : `one of ${choices.join(", ")}`}.`,
    );
  },
};
