// What `annal sync` and /sync ask of a hosted session.
import { AnnalError, type Host, READ_ONLY, type SyncRequest, type SyncResult } from "../../../core/index.ts";
import { isOurs } from "./chain.ts";
import { placeAt, transportFor } from "./connection.ts";
import { type Link, parseLink, printLink } from "./link.ts";
import { isOnThisMachine, type KnownRemote, type Remotes, urlOf, urlsOfOthers } from "./remotes.ts";
import { type Outcome, PATIENCE_MS, type Syncer } from "./syncer.ts";

type Request<Action> = Extract<SyncRequest, { action: Action }>;

export interface Asker {
  readonly host: Host;
  syncer: Syncer;
  warn(text: string): void;
}

/** The client that asks. */
export interface Caller {
  cwd: string;
  isPresent: () => boolean;
}

function requireRemotes({ all }: Remotes): void {
  if (all.length > 0) return;
  throw new AnnalError("usage", "This session has no remote yet; give it one with `annal sync push URL`.");
}

/** A first push that got nowhere, as with a mistyped URL, leaves no remote behind. */
async function pushTo(asker: Asker, url: string, check: boolean | undefined): Promise<Outcome> {
  const { host, syncer } = asker;
  const { remotes } = syncer;
  const isNew = !remotes.find(url);
  const place = await placeAt(host.setup, url, host.session.journal.keys.writer!);
  let only!: KnownRemote;
  await syncer.between(() => {
    only = Object.assign(remotes.add(place), { pullOnly: undefined });
    return remotes.save();
  });
  const outcome = await syncer.visit({ push: true, check, only, patience: PATIENCE_MS });
  if (isNew && outcome.allFailed && outcome.sent === 0 && !only.holds) await forget(asker, url);
  return outcome;
}

async function checkFirstPush(host: Host, url: string): Promise<string | undefined> {
  const { protocol } = new URL(url);
  const used = urlsOfOthers(host.home, host.session.id).filter((each) => new URL(each).protocol === protocol);
  return transportFor(host.setup, url).checkFirstPush?.(url, used);
}

async function push(asker: Asker, request: Request<"push">, cwd: string): Promise<SyncResult> {
  const { host, syncer, warn } = asker;
  const { journal, state } = host.session;
  if (!journal.writable) throw READ_ONLY;
  if (journal.keys.local && !journal.keys.reader) {
    throw new AnnalError("usage", "This copy lacks the session's reader key; pull with a write link first.");
  }
  const url = request.url === undefined ? undefined : urlOf(request.url, cwd);
  if (url === undefined) requireRemotes(syncer.remotes);
  else transportFor(host.setup, url);
  const known = url === undefined ? undefined : syncer.remotes.find(url);
  if (url !== undefined && (!known || known.pullOnly)) {
    const exposure = `This session is public, so anyone who can reach ${url} can read all of it, now and as it grows.`;
    const isPublic = state.visibility === "public";
    const doubts = [await checkFirstPush(host, url), isPublic && !isOnThisMachine(url) && exposure].filter(Boolean);
    if (doubts.length > 0 && !request.confirmed) return { question: `${doubts.join(" ")} Push it?` };
    if (isPublic) warn(exposure);
  }

  const { check } = request;
  const outcome = await (url ? pushTo(asker, url, check) : syncer.visit({ push: true, check, patience: PATIENCE_MS }));
  if (outcome.problems.length > 0) throw new AnnalError("remote", `The push failed. ${outcome.problems.join(" ")}`);
  if (outcome.shortfall) warn(outcome.shortfall.message);
  return { sent: outcome.sent, received: outcome.received };
}

export function addRemotesOf(link: Link, remotes: Remotes): Promise<void> {
  for (const place of link.remotes) {
    const known = remotes.find(place.url);
    if (link.writer) remotes.add(place).pullOnly = undefined;
    else if (!known || known.pullOnly) remotes.add(place).pullOnly = true;
  }
  remotes.see(link);
  return remotes.save();
}

async function pull(asker: Asker, request: Request<"pull">, { isPresent }: Caller): Promise<SyncResult> {
  const { syncer, warn } = asker;
  const link = request.link === undefined ? undefined : parseLink(request.link);
  if (link && link.session !== asker.host.session.id) throw new AnnalError("usage", "That link is another session's.");
  if (link) await syncer.between(() => addRemotesOf(link, syncer.remotes));
  requireRemotes(syncer.remotes);
  if (request.follow) return syncer.follow(isPresent).then(() => ({}));

  const { problems, allFailed, shortfall, received } = await syncer.visit({ patience: PATIENCE_MS });
  if (allFailed) throw new AnnalError("remote", `The pull failed. ${problems.join(" ")}`);
  for (const problem of problems) warn(problem);
  if (shortfall) throw shortfall;
  if (link && !isOurs(asker.host.session, link)) {
    warn("Two machines wrote to this session, and the link's head is on the branch that gave way.");
  }
  return { received };
}

function linkOf({ host, syncer, warn }: Asker, write: boolean): string {
  const { session } = host;
  const { reader, writer } = session.journal.keys;
  if (write && !writer) throw READ_ONLY;
  if (!write && session.state.visibility === "private") {
    const way = "add --write for your own machines, or share a fork made with `annal fork --visibility shared`";
    throw new AnnalError("usage", `A private session has no link for readers; ${way}.`);
  }
  requireRemotes(syncer.remotes);
  // A write link makes its remotes ones that are pushed to.
  const usable = syncer.remotes.all.filter(
    ({ holds, pullOnly }) => holds && isOurs(session, holds) && !(writer && pullOnly),
  );
  const [longest] = usable.map(({ holds }) => holds!).sort((a, b) => b.events - a.events);
  if (!longest) throw new AnnalError("usage", "No remote holds this session yet; run `annal sync push` first.");
  if (writer && longest.events < session.journal.length)
    warn("The link ends where the last push did; `annal sync push` sends the rest.");
  const remotes = usable.map(({ url, address }) => ({ url, address }));
  return printLink({ session: session.id, reader, writer: write ? writer : undefined, ...longest, remotes });
}

async function forget({ syncer }: Asker, url: string): Promise<void> {
  const { remotes } = syncer;
  if (!remotes.find(url))
    throw new AnnalError("not-found", `${url} is no remote of this session; see \`annal sync status\`.`);
  await syncer.between(() => {
    remotes.remove(url);
    return remotes.save();
  });
}

async function skip({ syncer }: Asker): Promise<void> {
  if (!syncer.isIncomplete)
    throw new AnnalError("usage", "Nothing is known to be missing, so there is nothing to skip.");
  await syncer.between(() => {
    syncer.remotes.skipMissing();
    return syncer.remotes.save();
  });
}

export async function answerRequest(asker: Asker, request: SyncRequest, caller: Caller): Promise<SyncResult> {
  switch (request.action) {
    case "push":
      return push(asker, request, caller.cwd);
    case "pull":
      return pull(asker, request, caller);
    case "link":
      return { link: linkOf(asker, request.write === true) };
    case "status":
      return { status: asker.syncer.remotes.all.length > 0 ? asker.syncer.status : undefined };
    case "forget":
      await forget(asker, urlOf(request.url, caller.cwd));
      return {};
    case "skip":
      await skip(asker);
      return {};
    default:
      throw new AnnalError("usage", "Sync can push, pull, link, skip or forget.");
  }
}
