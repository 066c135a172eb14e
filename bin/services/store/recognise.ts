// Distinguishes files that hold a whole session (bundles and events files) from other history.
import { open } from "node:fs/promises";

/** No UTF-8 text begins with its first byte. */
export const BUNDLE_MAGIC = Buffer.from("\x89annal bundle\n", "latin1");

const ENVELOPE_FIELDS = ["session", "seq", "prev", "digest", "sig", "salt"];

/** How the exports that carry no signatures begin. */
const UNSIGNED_EXPORTS: [string, RegExp][] = [
  ["a list of messages", /^\{"id": ?\d+, ?"kind":/],
  ["a web page", /^\s*<!doctype html/i],
  ["a Markdown export", /^# .*\n\n.*\n\n- Session `/],
];

/** Describes the file if its first bytes show an export that cannot be verified. */
export function unsignedKindOf(start: Buffer): string | undefined {
  const text = start.toString();
  return UNSIGNED_EXPORTS.find(([, pattern]) => pattern.test(text))?.[0];
}

export const startsBundle = (start: Buffer): boolean =>
  start.length > 1 && BUNDLE_MAGIC.subarray(0, start.length).equals(start.subarray(0, BUNDLE_MAGIC.length));

/** A damaged file is recognised too, so that it fails verification instead of becoming a note. */
export async function sessionFileKind(path: string): Promise<"bundle" | "events" | undefined> {
  const file = await open(path);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(16_384), 0, 16_384, 0).finally(() => file.close());
  if (startsBundle(buffer.subarray(0, bytesRead))) return "bundle";
  const [firstLine = ""] = buffer.toString("utf8", 0, bytesRead).trimStart().split("\n", 1);
  const fields = ENVELOPE_FIELDS.filter((name) => firstLine.includes(`"${name}":`));
  return firstLine.startsWith("{") && fields.length >= 3 && /"session": ?"\w{64}"/.test(firstLine)
    ? "events"
    : undefined;
}
