// Repairs a model's earlier output before it is sent back, since one invalid part would fail every later request.
import { randomBytes } from "node:crypto";
import {
  copyJson,
  type Entry,
  isObject,
  type ModelFile,
  type ModelRequest,
  quietly,
  type ServerError,
} from "annal/plugin";

/** One lone surrogate anywhere fails the whole request. */
export const wellFormed = <Body>(body: Body): Body => copyJson(body, (text) => text.toWellFormed());

export const dataUrlOf = ({ type, data }: ModelFile): string => `data:${type};base64,${data}`;

/** The text that stands before a file, so that the model can tell several apart. */
export const captionOf = ({ name }: ModelFile): string => `[${name}:]`;

/** OpenAI goes by the ending of a PDF's name. */
export const pdfNameOf = ({ name }: ModelFile): string => (name.endsWith(".pdf") ? name : `${name}.pdf`);

/** A model can call a name that no tool could have, and vendors refuse that name when it is sent back. */
export const validToolName = (name: string): string => name.replace(/[^\w-]/g, "_").slice(0, 64) || "_";

/** Undefined unless the text is a JSON object. Servers refuse a request whose earlier calls have any other arguments. */
export function parseArguments(written: string): Record<string, unknown> | undefined {
  const input = quietly((): unknown => JSON.parse(written));
  return isObject(input) ? input : undefined;
}

export const validArguments = (written: string): string => (parseArguments(written) ? written : "{}");

/** Returns a function that keeps a call's id if it is valid and new to the context, and otherwise replaces it. */
export function uniqueCallIds(entries: Entry[], valid = /./): (id: string | undefined) => string {
  const taken = new Set(entries.flatMap((entry) => (entry.role === "tool" ? [entry.callId] : [])));
  return (id) => {
    // Mistral takes only nine letters and digits.
    const unique = id && valid.test(id) && !taken.has(id) ? id : randomBytes(5).toString("hex").slice(1);
    taken.add(unique);
    return unique;
  };
}

const UNREADABLE_REASONING =
  /invalid_encrypted_content|encrypted content .{0,80}could not be verified|invalid .?signature.{0,20}thinking|corrupted thought signature/i;

/**
 * Sends the request again without earlier reasoning if the server cannot read it. Signed reasoning is bound to a key and
 * a server, and a gateway may change either between two requests.
 */
export async function withReadableReasoning<Result>(
  request: ModelRequest,
  send: (request: ModelRequest) => Promise<Result>,
): Promise<Result> {
  try {
    return await send(request);
  } catch (error) {
    const { status, code, message } = error as Partial<ServerError>;
    if (status !== 400 || !UNREADABLE_REASONING.test(`${code} ${message}`)) throw error;
    const entries = request.entries.map((entry) =>
      entry.role === "assistant" ? { ...entry, replay: undefined } : entry,
    );
    return send({ ...request, entries });
  }
}

/** How often a model may search the web in one request. */
export const MAX_SEARCHES = 3;
