// Pairs each call with its result, in reading order.
import { type Client, type ExportOptions, type Kind, type Message, paged, quietly } from "annal/plugin";
import { subjectOf } from "../../lib/calls.ts";

export interface Step {
  message: Message;
  /** The result, if `message` is a call. */
  echo?: Message;
}

export const SPEAKERS: Record<Kind, string> = {
  user: "User",
  talk: "Agent",
  tool: "Call",
  echo: "Result",
  work: "Child agent",
  note: "Note",
};

/** Past this many calls in a row, the earliest stop waiting, and their results stand alone. */
const MAX_WAITING = 32;

/** Imported messages do not say which call a result answers, so they pair only where there is no doubt. */
function callAnswered(waiting: Step[], { result }: Message): Step | undefined {
  if (result) return waiting.find(({ message, echo }) => message.id === result.call && !echo);
  return waiting.length === 1 && !waiting[0]!.message.call ? waiting[0] : undefined;
}

export async function* stepsOf(client: Client, { from, to }: ExportOptions): AsyncGenerator<Step> {
  const waiting: Step[] = [];
  for await (const page of paged(client.messages, from, to + 1)) {
    for (const message of page) {
      const call = message.kind === "echo" ? callAnswered(waiting, message) : undefined;
      if (call) call.echo = message;
      else if (message.kind === "tool") waiting.push({ message });
      else yield* [...waiting.splice(0), { message }];
      while (waiting[0]?.echo || waiting.length > MAX_WAITING) yield waiting.shift()!;
    }
  }
  yield* waiting;
}

export interface Call {
  name: string;
  /** The arguments as they were written. */
  written: string;
  /** The arguments by name, if they are a JSON object. */
  fields?: [name: string, value: string][];
  /** The argument that best describes the call. */
  subject: string;
}

function fieldsOf(written: string): Call["fields"] {
  if (!written.trimStart().startsWith("{")) return undefined;
  const entries = quietly(() => Object.entries(JSON.parse(written) as object));
  return entries?.map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]);
}

export function callOf(message: Message): Call {
  const { text, call } = message;
  const name = call?.name ?? /^[\w.:-]{1,80}(?= [{[]|$)/.exec(text)?.[0];
  const written = name === undefined ? text : text.slice(name.length + 1);
  const fields = fieldsOf(written);
  const subject = subjectOf(message, written) ?? fields?.map((field) => field.join(": ")).join(", ") ?? written;
  return { name: name ?? "tool", written, fields, subject };
}
