// Ollama's compatible API cuts a long prompt to its default window and reports no error. Only its usage shows the cut.
import { byteLength, failure, messageOf, type ModelRequest } from "annal/plugin";
import type { ReplyReader } from "./reply.ts";
import type { Replay } from "./request.ts";

const SMALLEST_WINDOW = 2048;
/** No tokenizer reaches this on a chat with its tools. */
const MOST_BYTES_PER_TOKEN = 10;

/** A warning, if the server seems to have read only a part of `body`. */
export function truncationWarning(
  { model, entries }: ModelRequest,
  body: object,
  reader: ReplyReader,
): string | undefined {
  const { promptTokens: tokens = 0, fingerprint } = reader;
  const previous = entries.findLast((entry) => entry.role !== "tool");
  // After a user's message, a template may drop earlier reasoning, so the count can fall with no cut.
  const before = (previous?.role === "assistant" && (previous.replay as Replay | undefined)?.promptTokens) || 0;
  const isOllama = fingerprint === "fp_ollama";
  if (tokens < (isOllama ? 1 : SMALLEST_WINDOW - 1) || (fingerprint && !isOllama)) return undefined;
  const fillsWindow = [tokens, tokens + 1].some((size) => size >= SMALLEST_WINDOW && Number.isInteger(Math.log2(size)));
  // A file costs far fewer tokens than its length suggests.
  const text = JSON.stringify(body, (key, value: unknown) => (key === "image_url" || key === "file" ? "" : value));
  const isTooFew = tokens * MOST_BYTES_PER_TOKEN < byteLength(text);
  if (!fillsWindow && !isTooFew && !(isOllama && tokens < before)) return undefined;
  return `The server counted too few tokens, so it seems to have cut the prompt. ${adviceFor(model)}`;
}

/** Once Ollama has cut the user's message away, some templates fail with a 500 that no retry can mend. */
export function truncationFailure(model: string, error: unknown): Error | undefined {
  if (!/no user query found in messages/i.test(messageOf(error))) return undefined;
  return failure("lasting", `The server cut the prompt, and lost your message. ${adviceFor(model)}`);
}

const adviceFor = (model: string): string =>
  `If it is Ollama, use --model ollama/${model}, which sets the window; otherwise give the server a larger one.`;
