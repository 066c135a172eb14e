// Finds the subject of a tool call, which interfaces and exporters show.
import { argumentsOf, type Message } from "annal/plugin";
import { parseArguments } from "./requests.ts";

/** The arguments to try when a tool names no subject, or is not loaded here, as with imported history. */
const USUAL_SUBJECTS = ["command", "pattern", "glob", "query", "path", "file_path", "task", "question", "goal"];

/** What a call is about, such as its command or its files, if that can be told. */
export function subjectOf(message: Message, written = argumentsOf(message)): string | undefined {
  const { subject, paths } = (message.call && message.display) ?? {};
  if (subject !== undefined || paths?.length) return subject ?? paths!.join(", ");
  const input = parseArguments(written) ?? {};
  return USUAL_SUBJECTS.map((name) => input[name]).find((value) => typeof value === "string");
}

/** The subject, or else the arguments as they were written. */
export const summaryOf = (call: Message): string => subjectOf(call) ?? argumentsOf(call).replace(/^\{\}$/, "");

/** An edit's diff says all that its text does. Any other result, such as a command's, shows both. */
export const showsOnlyDiff = ({ result, display }: Message): boolean => !!result?.diff && display?.kind === "edit";
