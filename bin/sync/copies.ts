// Every copy of a session that this machine knows of, for a repair. It needs no database.
import type { Pack, Setup } from "../../core/index.ts";
import { readPacks } from "../../plugins/sync/folder/files.ts";
import { Connection, describeProblem, sentence } from "./connection.ts";
import { mirrorOf } from "./mirror.ts";
import { type KnownRemote, Remotes } from "./remotes.ts";

export interface Copy {
  /** Not verified. Packs may repeat, come out of order, or belong to a rival branch. */
  pack: Pack;
  /** `mirror`, or a remote's URL. */
  source: string;
}

export interface CopyOptions {
  /** Only the packs that hold this seq or a later one. */
  from?: number;
  signal?: AbortSignal;
  /** Hears of a source that could not be read to its end. The others are still read. */
  onProblem(problem: string): void;
}

/** The mirror's packs, and then each known remote's. */
export async function* copiesOf(setup: Setup, session: string, options: CopyOptions): AsyncGenerator<Copy> {
  const { from = 0, signal = new AbortController().signal, onProblem } = options;
  let remotes: KnownRemote[] = [];
  try {
    for await (const pack of readPacks(mirrorOf(setup.home, session), from)) yield { pack, source: "mirror" };
  } catch (error) {
    onProblem(`The mirror cannot be read: ${sentence(error)}`);
  }
  try {
    remotes = new Remotes(setup.home, session).load().all;
  } catch (error) {
    onProblem(sentence(error));
  }
  for (const remote of remotes) {
    const connection = new Connection(setup, remote, { signal });
    let furthest = -1;
    try {
      for await (const pack of connection.read(from)) {
        yield { pack, source: remote.url };
        if (pack.first > furthest) connection.progressed();
        furthest = Math.max(furthest, pack.first);
      }
    } catch (error) {
      signal.throwIfAborted();
      onProblem(describeProblem(remote.url, sentence(error)));
    } finally {
      connection.close();
    }
  }
}
