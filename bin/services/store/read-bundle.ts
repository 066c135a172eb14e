// Reads a bundle or an events file.
import { AnnalError, outOfOrder, readLines, verificationFailure } from "../../../core/index.ts";
import { bar, type Show } from "../progress.ts";
import { type SessionContents, readBundle } from "./bundle.ts";
import { sessionFileKind } from "./recognise.ts";

/** This is as strict as `annal verify FILE`: one event a line, each once, in order. */
async function* readEvents(path: string): AsyncGenerator {
  let [seq, where] = [0, ""];
  try {
    for await (const { number, text } of readLines(path)) {
      where = ` (line ${number})`;
      const value = JSON.parse(text) as { seq?: unknown } | null;
      if (typeof value?.seq === "number" && value.seq !== seq)
        throw verificationFailure(seq, outOfOrder(value.seq), where);
      yield value;
      seq += 1;
    }
  } catch (error) {
    if (error instanceof SyntaxError) throw verificationFailure(seq, "it is not JSON, so it was cut or changed", where);
    if (error instanceof AnnalError && error.code === "input")
      throw verificationFailure(seq, error.message.replace(/\.$/, ""));
    throw error;
  }
}

/** Returns the same contents, which report progress as their events are read. */
export function withReadProgress(contents: SessionContents, show: Show): SessionContents {
  async function* events(): AsyncGenerator {
    let done = 0;
    for await (const event of contents.events) {
      show(() => bar("Verifying", done, contents.length));
      yield event;
      done += 1;
    }
    show("Storing the events");
  }
  return { ...contents, events: events() };
}

export async function withSessionFile<Result>(
  path: string,
  askPassword: () => Promise<string>,
  use: (contents: SessionContents) => Promise<Result>,
): Promise<Result> {
  const kind = await sessionFileKind(path);
  if (kind === "bundle") return readBundle(path, askPassword, use);
  if (!kind) throw new AnnalError("input", `${path} is neither a bundle nor an events file.`);
  const events = readEvents(path);
  const session = String(((await events.next()).value as { session?: unknown } | undefined)?.session);
  await events.return(undefined);
  if (!/^[0-9a-f]{64}$/.test(session)) throw verificationFailure(0, 'its "session" is missing or malformed');
  return use({ keys: { session }, expected: {}, events: readEvents(path) });
}
