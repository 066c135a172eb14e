// Configures the ollama SDK. It prints and skips what it cannot parse, so responses are validated before it sees them.
import { ReadableStream } from "node:stream/web";
import { Ollama } from "ollama/browser";
import { type Account, AnnalError, codeOf, failure, isObject, linesOf, quietly, serverError } from "annal/plugin";
import { cutShort } from "../../lib/streams.ts";

const malformed = (): Error =>
  failure("passing", "Ollama's reply was cut or was not JSON; check any proxy on the way, and try again.");

/** `send` must end with the caller's signal, since the SDK cannot abort before the headers have come. */
export function clientFor({ endpoint, key }: Account, send: typeof fetch, model = ""): Ollama {
  const checkedFetch: typeof fetch = async (input, init) => {
    const response = await send(input, { ...init, redirect: "manual" }).catch(ifNotRunning);
    if (!response.ok) throw refusal(response.status, errorIn(await response.text()), model);
    if (!init?.signal || !response.body) return response;
    // Only a streamed request has a signal of the SDK's.
    return new Response(ReadableStream.from(validLines(response.body)) as BodyInit, response);
  };
  return new Ollama({ host: endpoint, fetch: checkedFetch, headers: key ? { authorization: `Bearer ${key}` } : {} });
}

function ifNotRunning(error: Error): never {
  if (codeOf(error.cause) !== "ECONNREFUSED") throw error;
  const advice = "start it with `ollama serve`, or correct OLLAMA_HOST or the profile's endpoint";
  throw failure("passing", `Ollama is not running; ${advice}.`);
}

function errorIn(body: string): string {
  const parsed = quietly((): unknown => JSON.parse(body));
  return isObject(parsed) && typeof parsed.error === "string" ? parsed.error : "";
}

function refusal(status: number, words: string, model: string): Error {
  const lasting = (message: string): Error => failure("lasting", message);
  if (status === 404 && /model.*not found/.test(words)) {
    return lasting(`Ollama does not have ${model}; run \`ollama pull ${model}\`, or choose one from \`ollama list\`.`);
  }
  if (words.includes("does not support tools")) {
    return lasting(
      `${model} cannot call tools, so it can only be the compactor; choose an agent that has "tools" in \`ollama show\`.`,
    );
  }
  if (words.includes("does not support thinking")) {
    return lasting(`${model} cannot think; take its \`reasoning\` out of \`models\` in the configuration.`);
  }
  if (/requires more (\w+ )?memory/.test(words)) {
    return lasting(
      `Ollama lacks the memory for ${model}; give it a smaller \`window\` under \`models\` in the configuration, or choose a smaller model.`,
    );
  }
  return serverError(status, words);
}

/** Passes on whole lines of JSON, and fails on anything else, on an error, and on an end that comes before `done`. */
async function* validLines(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let isDone = false;
  try {
    for await (const { text } of linesOf(body, "Ollama's reply", true)) {
      if (isDone) continue;
      const parsed = quietly((): unknown => JSON.parse(text));
      if (!isObject(parsed)) throw malformed();
      if ("error" in parsed) throw serverError(500, errorIn(text));
      isDone = parsed.done === true;
      yield Buffer.from(`${text}\n`);
    }
  } catch (error) {
    throw error instanceof AnnalError ? malformed() : error;
  }
  if (!isDone) throw cutShort("Ollama");
}
