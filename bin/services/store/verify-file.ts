// Verifies a file for `annal verify FILE`. The file is read once, since it may be a pipe.
import { createReadStream, statSync } from "node:fs";
import { AnnalError, verifyEventsFile } from "../../../core/index.ts";
import type { Verified } from "../../../core/index.ts";
import { bar, type Show } from "../progress.ts";
import { startsBundle, unsignedKindOf } from "./recognise.ts";

const kilobytes = (bytes: number): number => Math.ceil(bytes / 1000);

/** Annal's other exports get their own message, so that they are not reported as damaged. */
function refuseOtherKinds(path: string, start: Buffer): void {
  if (startsBundle(start)) {
    const way = "`annal import FILE` verifies it, and with --home and an empty folder leaves your sessions alone";
    throw new AnnalError("usage", `${path} is a bundle under a password, not an events file; ${way}.`);
  }
  const kind = unsignedKindOf(start);
  if (!kind) return;
  const way = "verify the file that `annal export --format events` writes";
  throw new AnnalError("usage", `${path} is ${kind}, which holds no signatures; ${way}.`);
}

export function verifyFile(path: string, head: string | undefined, show: Show): Promise<Verified> {
  async function* chunks(): AsyncGenerator<Buffer> {
    const { size } = statSync(path);
    let read = 0;
    for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) {
      if (read === 0) refuseOtherKinds(path, chunk);
      show(() => bar("Verifying", kilobytes(read), kilobytes(size), "KB"));
      yield chunk;
      read += chunk.length;
    }
  }
  return verifyEventsFile(path, head, chunks());
}
