// Creates the session that a link names in this home, so that it can be opened and pulled like any other.
import { join as joinPath } from "node:path";
import { AnnalError, areKeysOf, type Setup, withController, withFileLock } from "../../../core/index.ts";
import { StagedSession } from "../store/staged-session.ts";
import { checkSignatures, isRefusal, offeredBefore, type OpenedPack, openPack } from "./chain.ts";
import { Connection, describeProblem, locationAt, transportFor } from "./connection.ts";
import type { Link } from "./link.ts";
import { type RemoteLocation, Remotes } from "./remotes.ts";

/** Returns the link with `url` as its only remote, as for a drive that this machine mounts elsewhere. */
export async function redirect(setup: Setup, link: Link, url: string): Promise<Link> {
  const transport = transportFor(setup, url);
  if (link.writer) return { ...link, remotes: [await locationAt(setup, url, link.writer)] };
  const alike = link.remotes.find((remote) => transport.schemes.includes(new URL(remote.url).protocol.slice(0, -1)));
  if (alike) return { ...link, remotes: [{ url, address: alike.address }] };
  throw new AnnalError("usage", `The link has no address for a ${transport.name} remote; ask for a newer link.`);
}

async function firstEventAt(
  setup: Setup,
  location: RemoteLocation,
  link: Link,
  signal: AbortSignal,
): Promise<OpenedPack["offered"]> {
  using connection = new Connection(setup, location, { signal });
  let refusal: AnnalError | undefined;
  let isEmpty = true;
  try {
    for await (const pack of connection.read(0)) {
      isEmpty = false;
      if (pack.first !== 0) continue;
      try {
        const offered = offeredBefore(openPack(pack, link), 1);
        await checkSignatures({ first: 0, offered }, link.session);
        return offered;
      } catch (error) {
        if (!isRefusal(error)) throw error;
        refusal ??= error;
      }
    }
  } catch (error) {
    throw new AnnalError("remote", describeProblem(location.url, error));
  }
  if (refusal) throw new AnnalError(refusal.code, `${location.url}: ${refusal.message}`);
  const way = "run `annal sync push --check` on the machine that made the link";
  if (isEmpty) {
    const elsewhere = location.url.startsWith("file:") ? "mount its drive, name its place here with --from, or " : "";
    throw new AnnalError("remote", `${location.url} holds nothing of this session; ${elsewhere}${way}.`);
  }
  throw new AnnalError("unverified", `${location.url} does not give the start of this session; ${way}.`);
}

/** Event 0, with its erasure if it is a stand-in. */
async function firstEvent(setup: Setup, link: Link, parent: AbortSignal): Promise<OpenedPack["offered"]> {
  try {
    return await withController(parent, (controller) =>
      Promise.any(link.remotes.map((location) => firstEventAt(setup, location, link, controller.signal))).finally(() =>
        controller.abort(),
      ),
    );
  } catch (error) {
    parent.throwIfAborted();
    const errors = (error as AggregateError).errors as AnnalError[];
    throw new AnnalError(errors[0]!.code, `The pull failed. ${errors.map(({ message }) => message).join(" ")}`);
  }
}

/** A new session gets only event 0, which every branch shares. An existing one gets the keys that it lacked. */
export function join(setup: Setup, link: Link, project: string, signal: AbortSignal): Promise<void> {
  // Two pulls of one link would otherwise both write its keys and its remotes.
  const lock = joinPath(setup.home.path, "run", `${link.session}.join`);
  return withFileLock(lock, () => joinLocked(setup, link, project, signal));
}

async function joinLocked(setup: Setup, link: Link, project: string, signal: AbortSignal): Promise<void> {
  const { home } = setup;
  const keys = { session: link.session, reader: link.reader, writer: link.writer };
  if (!areKeysOf(link.session, keys)) throw new AnnalError("unverified", "The link's keys are not its session's own.");
  if (home.has(link.session)) {
    // Only opening a pack proves a reader key, and a wrong key would be kept in place of the right one.
    if (link.reader && link.reader !== home.keysOf(link.session).reader) await firstEvent(setup, link, signal);
    return home.addKeys(keys);
  }

  const offered = await firstEvent(setup, link, signal);
  await using staged = await StagedSession.begin(home, keys, { project });
  await staged.receive(offered);
  // The remotes are saved first, so that a crash cannot leave a session that has none to pull the rest from.
  const remotes = new Remotes(home, link.session);
  remotes.addFrom(link);
  await remotes.save();
  await staged.commit();
}
