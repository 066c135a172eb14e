// Reads a streamed reply through a vendor's SDK, and translates the SDK's errors.
import { setTimeout as delay } from "node:timers/promises";
import { failure, type Reply } from "annal/plugin";

/** The SDKs always have a timeout. This one is as long as core's idle timer can be, so that it never fires first. */
export const SDK_TIMEOUT_MS = 86_400_000;
export const WAIT_FOR_CLOSE_MS = 250;

/** The error classes that both vendors' SDKs have. */
interface SdkErrors<Refusal> {
  APIError: abstract new (...args: never) => Refusal;
  APIConnectionError: abstract new (...args: never) => Error;
  APIConnectionTimeoutError: abstract new (...args: never) => Error;
}

const badReply = (vendor: string, what: string): Error =>
  failure("passing", `${vendor[0]!.toUpperCase()}${vendor.slice(1)}'s reply ${what}.`);

export const cutShort = (vendor: string): Error => badReply(vendor, "ended before it was complete; try again");

export const windowFull = (): Error =>
  failure("overflow", "The reply ran into the end of the model's window; a fresh context is needed.");

/** Returns a function that throws, for an error of a request or its stream, the one that core classifies. */
export function errorTranslator<Refusal>(
  vendor: string,
  sdk: SdkErrors<Refusal>,
  refusalOf: (error: Refusal) => Error,
): (error: unknown) => never {
  return (error) => {
    // The SDK drops the cause of a timeout.
    if (error instanceof sdk.APIConnectionTimeoutError) {
      throw failure("passing", `The connection to ${vendor} timed out; check that it can be reached.`);
    }
    if (error instanceof sdk.APIError && !(error instanceof sdk.APIConnectionError)) throw refusalOf(error);
    // fetch gives a cause when a body breaks off. Any other error comes from an event that is not JSON, or is misshapen.
    if (error instanceof Error && ("fault" in error || "status" in error || error.cause)) throw error;
    throw badReply(vendor, "was not a valid event stream; check any proxy on the way, and try again");
  };
}

export function checkedText(delta: unknown): string {
  if (typeof delta !== "string") throw new TypeError("A delta is not text.");
  return delta;
}

/** Passes events to `reader` until its reply has ended. The SDKs report no error when a stream is cut before that. */
export async function readReply<Event>(
  vendor: string,
  source: AsyncIterable<Event>,
  reader: { readonly ended: boolean; take(event: Event): void; reply(): Reply },
): Promise<Reply> {
  const events = source[Symbol.asyncIterator]();
  while (!reader.ended) {
    const next = await events.next();
    if (next.done) throw cutShort(vendor);
    reader.take(next.value);
  }
  // Reading to the body's end keeps the connection for the next request, but the reply does not depend on it.
  await Promise.race([events.next().catch(() => {}), delay(WAIT_FOR_CLOSE_MS, undefined, { ref: false })]);
  return reader.reply();
}
