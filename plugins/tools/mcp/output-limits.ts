// How much a server may send, over any transport.
import { tokenBucket } from "../../lib/token-bucket.ts";

export const MAX_MESSAGE_BYTES = 10 * 2 ** 20;
export const TOO_LONG = "it sent a message of over 10 MiB";
/** A server may send this many lines at once, and this many a second from then on. A long line counts as several. */
const FLOOD = { burst: 20_000, perSecond: 1000, lineBytes: 4096 };

/** Returns a function that counts the next piece of output, as Latin-1, and says whether it is too much. */
export function floodGuard(): (text: string) => boolean {
  const takeLines = tokenBucket(FLOOD.burst, FLOOD.perSecond);
  return (text) => !takeLines(text.split("\n").length - 1 + text.length / FLOOD.lineBytes);
}
