// Replaces the local history with a winning branch. The local branch is copied into it, and forked if it has work.
import { rm } from "node:fs/promises";
import {
  type Host,
  isCarried,
  noteReplacement,
  plural,
  PURGE_KEY,
  readAttachment,
  type Replacement,
  replacementsIn,
  type Session,
  shortId,
  withCarried,
} from "../../../core/index.ts";
import { addJob } from "../erase/jobs.ts";
import { forkSession } from "../store/fork.ts";
import { copyPluginStores } from "../store/plugin-stores.ts";
import { StagedSession } from "../store/staged-session.ts";
import { copyWithoutErased, ERASED_WHILE_APART } from "./branch-erasures.ts";
import { predatesErasure } from "./clean-remote.ts";
import { extentAt, hasReplacements, isOurs } from "./chain.ts";
import type { HeldInput, HeldInputs } from "./held-inputs.ts";
import { dropFromMirror, mirrorClosed } from "./mirror.ts";
import { lastWorkIn } from "./rank.ts";
import type { Remotes } from "./remotes.ts";
import type { RemoteBranch } from "./unlinked-packs.ts";

export interface TakeoverParts {
  host: Host;
  inputs: HeldInputs;
  remotes: Remotes;
  signal: AbortSignal;
  warn(text: string): void;
}

function queuedSince({ session }: Host, divergence: number): HeldInput[] {
  const queue = session.foreign ? [] : session.state.queue.filter(({ seq }) => seq >= divergence);
  return queue.map(({ seq }) => {
    const { body } = session.event<"input.queued">(seq);
    const contents = body.attachments?.map((each) => [each.seq, readAttachment(session, each.seq)] as const);
    return { ...body, contents: contents && Object.fromEntries(contents) };
  });
}

/** Makes the erasures of both branches due in the new store, where they cover the events of both. */
function carryErasures(pending: Iterable<Replacement>, built: Session): void {
  for (const replacement of [...pending, ...replacementsIn(built)])
    noteReplacement(built, { ...replacement, everywhere: true });
  built.journal.store.put(PURGE_KEY, Buffer.from("1"));
  if (built.journal.writable && built.journal.erasures.unsigned().length > 0) built.adopt();
}

/**
 * Nothing may write to the session meanwhile. The fork is made before anything is replaced, so a crash loses neither
 * branch. `lengthBefore` is the session's length before this pull: events that only this pull brought need no fork.
 */
export async function takeOver(parts: TakeoverParts, winner: RemoteBranch, lengthBefore: number): Promise<void> {
  const { host, remotes, signal } = parts;
  const { home, session } = host;
  const { divergence } = winner;
  let sharedMessages = 0;
  async function* history(): AsyncGenerator {
    for await (const each of withCarried(session.journal, 0, divergence)) {
      signal.throwIfAborted();
      if (!isCarried(each) && each.type === "message") sharedMessages += 1;
      yield each;
    }
    yield* winner.offered();
  }

  await session.durable();
  await using staged = await StagedSession.begin(home, session.journal.keys, {
    project: session.projectRoot,
    choices: session.choices,
  });
  await staged.receive(history());
  signal.throwIfAborted();
  const built = staged.check();
  const ours = divergence < session.journal.length && (divergence < lengthBefore || !session.foreign);
  const hasWork = lastWorkIn(session, session.journal.length) >= divergence;
  const fork = ours && hasWork ? await forkSession(home, session) : undefined;
  const replacements = [...replacementsIn(session), ...replacementsIn(built)];
  // An erasure in a read-only session reaches no other by itself, but this fork has nothing of the user's own.
  if (fork && !session.journal.writable && replacements.length > 0) {
    const { learnFrom } = await import("../erase/compare.ts");
    await addJob(home, fork, learnFrom(replacements, [fork]));
  }
  if (fork) await mirrorClosed(home, fork, parts.warn);
  const [here, there] = [session, built].map(({ state }) => plural(state.messages - sharedMessages, "message"));

  const crossesErasure = [session, built].some((each) => predatesErasure(each, divergence));
  const mayHaveMissed = crossesErasure && (hasWork || lastWorkIn(built, built.journal.length) >= divergence);
  for (const remote of remotes.all) {
    if (crossesErasure) Object.assign(remote, { cleaned: undefined, merged: true });
    if (remote.holds && remote.holds.events > divergence) remote.holds = extentAt(session, divergence);
    const { children } = remote;
    if (children?.scanned && children.scanned.events > divergence) children.scanned = extentAt(session, divergence);
  }
  remotes.published = extentAt(built, built.journal.length);
  if (remotes.seen && isOurs(session, remotes.seen)) remotes.seen = remotes.published;
  await remotes.save();
  const replace = async (): Promise<void> => {
    // The store is opened again, since plugins may have written to it until it closed.
    const old = await home.open(session.id);
    try {
      const lost = { divergence, events: () => old.journal.scan(divergence, old.journal.length) };
      if (old.journal.writable) await copyWithoutErased(lost, built, { settings: old.choices.settings, fork });
      if (crossesErasure || hasReplacements(old)) carryErasures(replacementsIn(old), built);
      await copyPluginStores(home, old, built, sharedMessages);
    } finally {
      await old.close();
    }
    await dropFromMirror(home, session.id, divergence);
    const aside = await staged.replace();
    if (!fork) await rm(aside, { recursive: true, force: true });
  };
  await parts.inputs.addOrphans(queuedSince(host, divergence));
  await host.swapStore(replace);
  if (mayHaveMissed && session.journal.writable) parts.warn(ERASED_WHILE_APART);
  if (!fork) return;
  const copied = session.journal.writable ? "is copied into it as history, and " : "";
  parts.warn(
    `Two machines wrote to this session. It goes on with the history that was pushed (${there} since they parted). ` +
      `What was here (${here}) ${copied}is kept as the fork ${shortId(fork)}; open that with \`annal --session ${shortId(fork)}\`.`,
  );
}
