// What `annal sync` adds to /sync: it asks on the terminal, shows progress, and pulls from a link.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { AnnalError, type Client, decodeText, shortId, toMessage } from "../../../core/index.ts";
import type { CommandOutput, SyncRequest, SyncResult } from "../../../core/index.ts";
import { indexEdits } from "../../../plugins/lib/blame.ts";
import { describeTransfer } from "../../../plugins/lib/sync-reports.ts";
import { keepHeapSmall } from "../../../tui/heap.ts";
import { whenStopped } from "../../services/signals.ts";
import { staysBeside } from "../../services/stays-beside.ts";
import { MAX_LINK_BYTES, parseLink, printLink } from "../../services/sync/link.ts";
import { syncFolderOf, urlOf } from "../../services/sync/remotes.ts";
import type { Invocation } from "../invocation.ts";
import { confirm, print, tell, tellNotices } from "../output.ts";
import { signalOf, withSyncProgress } from "../progress.ts";
import { builtIn } from "./local.ts";

type SyncFlags = { action?: string; target?: string; follow?: boolean; from?: string };

const SILENT_PIPE_MS = 3000;

async function request(client: Client, asked: SyncRequest, stopped: Promise<never>): Promise<SyncResult> {
  const result = await withSyncProgress(client, () => Promise.race([stopped, client.sync(asked)]));
  if (!result.question || asked.action !== "push") return result;
  if (!process.stdin.isTTY) throw new AnnalError("usage", `${result.question} If so, add --yes.`);
  if (!(await Promise.race([stopped, confirm(result.question)]))) throw new AnnalError("input", "Nothing was pushed.");
  return request(client, { ...asked, confirmed: true }, stopped);
}

/** A script may leave standard input open and silent. Where there are remotes to pull from, that must not hang. */
async function stdinMayHoldLink({ home, project, flags }: Invocation): Promise<boolean> {
  if (process.stdin.isTTY || flags.session !== undefined) return false;
  const session = home.current(project) ?? home.list().find((info) => info.project === project)?.session;
  if (!session || !existsSync(syncFolderOf(home, session))) return true;
  const spoke = await Promise.race([once(process.stdin, "readable"), delay(SILENT_PIPE_MS)]);
  if (!spoke) tell("No link came on standard input, so the known remotes are used; `annal sync pull -` waits for one.");
  return spoke !== undefined;
}

/** With `-`, a terminal is asked for one line, which keeps the link out of the shell's history. */
async function readLink(invocation: Invocation, given: string | undefined): Promise<string | undefined> {
  if (given && given !== "-") return given;
  if (given === undefined && !(await stdinMayHoldLink(invocation))) return undefined;
  if (process.stdin.isTTY) tell("Paste the link, and press Enter.");
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_LINK_BYTES) throw new AnnalError("input", "Standard input is too long to be a link.");
    if (process.stdin.isTTY && chunk.includes(10)) break;
  }
  const text = decodeText(bytes, "Standard input").trim();
  return text || given;
}

async function watch(client: Client, json: boolean | undefined, stopped: Promise<never>): Promise<void> {
  tell("Following this session; Ctrl+C stops.");
  tellNotices(client);
  client.subscribe((notification) => {
    if (notification.type !== "event" || notification.event.type !== "message") return;
    const { id, kind, text, date } = toMessage(notification.event);
    void print(json ? JSON.stringify({ id, kind, text, date }) : `${kind}: ${text}`);
  });
  await Promise.race([stopped, client.sync({ action: "pull", follow: true })]);
}

async function pull(invocation: Invocation, { target, follow, from }: SyncFlags): Promise<CommandOutput> {
  const text = await readLink(invocation, target);
  let link = text === undefined ? undefined : parseLink(text);
  if (from !== undefined) {
    if (!link) throw new AnnalError("usage", "--from says where to look for a link's session, so give the link too.");
    const { redirect } = await import("../../services/sync/join.ts");
    link = await redirect(await invocation.setup(), link, urlOf(from, invocation.cwd));
  }
  const stopped = whenStopped();
  const isNew = link !== undefined && !invocation.home.has(link.session);
  if (link && invocation.flags.session !== undefined)
    throw new AnnalError("usage", "Give a link or --session, not both.");
  if (link) {
    const { join } = await import("../../services/sync/join.ts");
    await join(await invocation.setup(), link, invocation.project, signalOf(stopped));
  }
  const client = await invocation.open(link?.session ?? invocation.existing());
  let erased = "";
  client.subscribe((news) => {
    if (news.type === "replaced" && news.erased && !isNew)
      erased = " What was erased on another device is now erased here too.";
  });
  const result = await request(client, { action: "pull", link: link && printLink(link) }, stopped);
  // Event 0 came before the session could be opened.
  if (isNew) result.received! += 1;
  if (result.received) await Promise.race([stopped, indexEdits(client)]);

  const { session } = client;
  const mayBeCurrent = link?.writer && !staysBeside(invocation.home, invocation.project, session);
  const isCurrent = mayBeCurrent && (await (await import("../adopt-chat.ts")).adoptChat(invocation, session, true));
  const urls = link?.remotes.map(({ url }) => url).join(", ");
  const pushed = link?.writer ? ` All that is said in it is pushed to ${urls}.` : "";
  const opening = isCurrent
    ? ` Session ${shortId(session)} is now this project's chat, and all that is said in it is pushed to ${urls}.`
    : ` Open it with \`annal --session ${shortId(session)}\`.${pushed}`;
  const summary = describeTransfer(result) + erased + (link ? opening : "");
  if (!follow) return { text: summary, json: { session, ...result } };
  tell(summary);
  await watch(client, invocation.flags.json, stopped);
}

const TAKES: Record<string, string[]> = {
  push: ["target", "check"],
  pull: ["target", "follow", "from"],
  link: ["write"],
  status: [],
  skip: [],
  forget: ["target"],
};

const command = builtIn("sync", async (shared, { flags = {} }, invocation) => {
  const { action = "status", target } = flags as SyncFlags;
  // The error does not quote the argument, since it may be a secret link.
  if (!Object.hasOwn(TAKES, action))
    throw new AnnalError("usage", "Sync can push, link, pull, show its status, skip or forget.");
  const given = (["target", "write", "check", "follow", "from"] as const).filter((name) => flags[name] !== undefined);
  const extra = given.find((name) => !TAKES[action]!.includes(name));
  if (extra) {
    const what = extra === "target" ? "argument" : `--${extra}`;
    throw new AnnalError("usage", `\`annal sync ${action}\` takes no ${what}; see \`annal sync --help\`.`);
  }
  await invocation.warnOfSetup();
  keepHeapSmall();
  if (action === "forget" && target === undefined)
    throw new AnnalError("usage", "Name the remote to forget; `annal sync status` lists them.");
  if (action === "pull") return pull(invocation, flags);
  if (action !== "push" && action !== "link") return shared();
  const opened = await invocation.openExisting();
  return shared({ client: { ...opened, sync: (asked) => request(opened, asked, whenStopped()) } });
});

export const sync = { ...command, actions: Object.keys(TAKES) };
