// Reads a session's packs from its remotes for a repair, without opening its database.
import type { Pack, Setup } from "../../../core/index.ts";
import { Connection, describeProblem, sentence } from "./connection.ts";
import { type KnownRemote, Remotes } from "./remotes.ts";

/**
 * Yields each remote's packs from seq `from` on. They are unverified, and may repeat, be out of order, or belong to
 * another branch. A remote that fails is reported to `onProblem`, and the others are still read.
 */
export async function* remoteCopiesOf(
  setup: Setup,
  session: string,
  from: number,
  onProblem: (problem: string) => void,
): AsyncGenerator<{ pack: Pack; url: string }> {
  let remotes: KnownRemote[] = [];
  try {
    remotes = new Remotes(setup.home, session).load().all;
  } catch (error) {
    onProblem(sentence(error));
  }
  for (const remote of remotes) {
    using connection = new Connection(setup, remote, { expected: true, signal: new AbortController().signal });
    let furthest = -1;
    try {
      for await (const pack of connection.read(from)) {
        yield { pack, url: remote.url };
        if (pack.first > furthest) connection.progressed();
        furthest = Math.max(furthest, pack.first);
      }
    } catch (error) {
      onProblem(describeProblem(remote.url, error));
    }
  }
}
