// Copies into the chat, as history, what was said on the branches that lost to ours.
import { type Host, plural } from "../../../core/index.ts";
import { copyWithoutErased, ERASED_WHILE_APART } from "./branch-erasures.ts";
import { predatesErasure } from "./clean-remote.ts";
import type { Remotes } from "./remotes.ts";
import type { SeenStandIns } from "./seen-stand-ins.ts";
import type { Branch } from "./unlinked-packs.ts";

/** No turn may be pending, and the caller holds the write lock. */
export async function copyLosingBranches(
  { session, live }: Host,
  known: Remotes,
  losers: Branch[],
  standIns: SeenStandIns,
  warn: (text: string) => void,
): Promise<void> {
  const { journal } = session;
  let copied = 0;
  let crossesErasure = false;
  // The stand-ins that a losing branch gave are signed again on this one.
  if (session.foreign && journal.erasures.unsigned().length > 0) session.adopt();
  for (const loser of losers) {
    const lengthBefore = journal.length;
    copied += await copyWithoutErased(loser, session, {}, standIns);
    if (journal.length === lengthBefore || !predatesErasure(session, loser.divergence)) continue;
    crossesErasure = true;
    for (const remote of known.all) Object.assign(remote, { cleaned: undefined, merged: true });
  }
  const what = `What the other one had (${plural(copied, "message")})`;
  if (copied > 0) live.notice("info", `Two machines wrote to this session. ${what} is copied into it as history.`);
  if (copied > 0 && crossesErasure) warn(ERASED_WHILE_APART);
}
