// Answers the requests of `annal sync` and /sync.
import {
  AnnalError,
  type Host,
  type Launch,
  READ_ONLY,
  type SyncRequest,
  type SyncResult,
} from "../../../core/index.ts";
import { isOurs } from "./chain.ts";
import { outcomeAt } from "./clean-remote.ts";
import { locationAt, transportFor } from "./connection.ts";
import { parseLink, printLink } from "./link.ts";
import { isOnThisMachine, type Remotes, urlOf, urlsOfOthers } from "./remotes.ts";
import { HOLD_MS, type Outcome } from "./settler.ts";
import type { Syncer } from "./syncer.ts";

type Request<Action> = Extract<SyncRequest, { action: Action }>;

function requireRemotes({ all }: Remotes): void {
  if (all.length > 0) return;
  throw new AnnalError("usage", "This session has no remote yet; give it one with `annal sync push URL`.");
}

/** If the first push to a URL fails entirely, as with a typing mistake, the remote is not kept. */
async function pushTo(syncer: Syncer, url: string, check: boolean | undefined): Promise<Outcome> {
  const { host, remotes } = syncer;
  const isNew = !remotes.find(url);
  const location = await locationAt(host.setup, url, host.session.journal.keys.writer!);
  const only = await syncer.changeRemotes(() => Object.assign(remotes.add(location), { pullOnly: undefined }));
  const outcome = await syncer.sync({ push: true, check, only, holdMs: HOLD_MS });
  if (isNew && outcome.allFailed && outcome.sent === 0 && !only.holds) await forget(syncer, url);
  return outcome;
}

async function checkFirstPush(host: Host, url: string): Promise<string | undefined> {
  const { protocol } = new URL(url);
  const used = urlsOfOthers(host.home, host.session.id).filter((each) => new URL(each).protocol === protocol);
  return transportFor(host.setup, url).checkFirstPush?.(url, used);
}

async function push(syncer: Syncer, request: Request<"push">, cwd: string): Promise<SyncResult> {
  const { host, warn } = syncer;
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
  const outcome = await (url ? pushTo(syncer, url, check) : syncer.sync({ push: true, check, holdMs: HOLD_MS }));
  if (outcome.problems.length > 0) throw new AnnalError("remote", `The push failed. ${outcome.problems.join(" ")}`);
  if (outcome.shortfall) warn(outcome.shortfall.message);
  for (const remote of syncer.remotes.all.filter((each) => url === undefined || each.url === url)) {
    if (outcomeAt(host.session, remote).outcome === "kept")
      warn(`${remote.url} still has packs from before an erasure; the next \`annal sync push\` tries again.`);
  }
  return { sent: outcome.sent, received: outcome.received };
}

async function pull(syncer: Syncer, request: Request<"pull">, launch: Launch): Promise<SyncResult> {
  const { host, warn } = syncer;
  const link = request.link === undefined ? undefined : parseLink(request.link);
  if (link && link.session !== host.session.id) throw new AnnalError("usage", "That link is another session's.");
  if (link) await syncer.changeRemotes(() => syncer.remotes.addFrom(link));
  requireRemotes(syncer.remotes);
  if (request.follow) return syncer.follow(() => host.live.launches.has(launch)).then(() => ({}));

  const { problems, allFailed, shortfall, received } = await syncer.sync({ holdMs: HOLD_MS });
  if (allFailed) throw new AnnalError("remote", `The pull failed. ${problems.join(" ")}`);
  for (const problem of problems) warn(problem);
  if (shortfall) throw shortfall;
  if (link && !isOurs(host.session, link)) {
    warn("Two machines wrote to this session, and the link's head is on the branch that gave way.");
  }
  return { received };
}

function linkOf(syncer: Syncer, write: boolean): string {
  const { session } = syncer.host;
  const { reader, writer } = session.journal.keys;
  if (write && !writer) throw READ_ONLY;
  if (!write && session.state.visibility === "private") {
    const way = "add --write for your own machines, or share a fork made with `annal fork --visibility shared`";
    throw new AnnalError("usage", `A private session has no link for readers; ${way}.`);
  }
  requireRemotes(syncer.remotes);
  // A write link turns its remotes into push targets, so pull-only remotes are left out of it.
  const usable = syncer.remotes.all.filter(
    ({ holds, pullOnly }) => holds && isOurs(session, holds) && !(writer && pullOnly),
  );
  const [longest] = usable.map(({ holds }) => holds!).sort((a, b) => b.events - a.events);
  if (!longest) throw new AnnalError("usage", "No remote holds this session yet; run `annal sync push` first.");
  if (writer && longest.events < session.journal.length)
    syncer.warn("The link ends where the last push did; `annal sync push` sends the rest.");
  const remotes = usable.map(({ url, address }) => ({ url, address }));
  return printLink({ session: session.id, reader, writer: write ? writer : undefined, ...longest, remotes });
}

async function forget(syncer: Syncer, url: string): Promise<SyncResult> {
  const { remotes } = syncer;
  if (!remotes.find(url))
    throw new AnnalError("not-found", `${url} is no remote of this session; see \`annal sync status\`.`);
  await syncer.changeRemotes(() => remotes.remove(url));
  return {};
}

async function skip(syncer: Syncer): Promise<SyncResult> {
  if (!syncer.isIncomplete)
    throw new AnnalError("usage", "Nothing is known to be missing, so there is nothing to skip.");
  await syncer.changeRemotes(() => syncer.remotes.skipMissing());
  return {};
}

export async function answerRequest(syncer: Syncer, request: SyncRequest, launch: Launch): Promise<SyncResult> {
  switch (request.action) {
    case "push":
      return push(syncer, request, launch.cwd);
    case "pull":
      return pull(syncer, request, launch);
    case "link":
      return { link: linkOf(syncer, request.write === true) };
    case "status":
      return { status: syncer.remotes.all.length > 0 ? syncer.status : undefined };
    case "forget":
      return forget(syncer, urlOf(request.url, launch.cwd));
    case "skip":
      return skip(syncer);
    default:
      throw new AnnalError("usage", "Sync can push, pull, link, skip or forget.");
  }
}
