import { once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import {
  AnnalError,
  type Client,
  decodeText,
  shortId,
  type SyncRequest,
  type SyncResult,
} from "../../../core/index.ts";
import { describeSync, describeTransfer, SKIPPED, WRITE_LINK_WARNING } from "../../../plugins/lib/sync-reports.ts";
import { keepHeapSmall } from "../../../tui/heap.ts";
import { whenStopped } from "../../services/signals.ts";
import { type Link, MAX_LINK_BYTES, parseLink, printLink } from "../../services/sync/link.ts";
import { syncFolderOf, urlOf } from "../../services/sync/remotes.ts";
import type { Invocation } from "../invocation.ts";
import { confirm, print, tell } from "../output.ts";
import { withSyncProgress } from "../sync-progress.ts";
import { type CliCommand, textFlag } from "./command.ts";

interface SyncFlags {
  action?: keyof typeof ACTIONS;
  target?: string;
  write?: boolean;
  check?: boolean;
  follow?: boolean;
  from?: string;
}

const SILENT_PIPE_MS = 3000;

type Action = (invocation: Invocation, flags: SyncFlags) => Promise<void>;

const ask = (client: Client, request: SyncRequest, stopped: Promise<never>): Promise<SyncResult> =>
  withSyncProgress(client, () => Promise.race([stopped, client.sync(request)]));

const push: Action = async (invocation, { target: url, check }) => {
  const client = await invocation.openExisting();
  const stopped = whenStopped();
  let result = await ask(client, { action: "push", url, check, confirmed: invocation.flags.yes }, stopped);
  if (result.question) {
    if (!process.stdin.isTTY) throw new AnnalError("usage", `${result.question} If so, add --yes.`);
    if (!(await Promise.race([stopped, confirm(result.question)])))
      throw new AnnalError("input", "Nothing was pushed.");
    result = await ask(client, { action: "push", url, check, confirmed: true }, stopped);
  }
  await invocation.print({ session: client.session, ...result }, describeTransfer);
};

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

async function openLinked(invocation: Invocation, link: Link, stopped: Promise<never>): Promise<Client> {
  if (invocation.flags.session !== undefined) throw new AnnalError("usage", "Give a link or --session, not both.");
  const controller = new AbortController();
  stopped.catch((reason: unknown) => controller.abort(reason));
  const { join } = await import("../../services/sync/join.ts");
  await join(await invocation.setup(), link, invocation.project, controller.signal);
  return invocation.open(link.session);
}

async function watch(client: Client, json: boolean | undefined, stopped: Promise<never>): Promise<void> {
  tell("Following this session; Ctrl+C stops.");
  client.subscribe((notification) => {
    if (notification.type === "notice") tell(notification.text);
    if (notification.type !== "event" || notification.event.type !== "message") return;
    const { id, kind, text, date = notification.event.time } = notification.event.body;
    void print(json ? JSON.stringify({ id, kind, text, date }) : `${kind}: ${text}`);
  });
  await Promise.race([stopped, client.sync({ action: "pull", follow: true })]);
}

const pull: Action = async (invocation, { target, follow, from }) => {
  const { json } = invocation.flags;
  const text = await readLink(invocation, target);
  let link = text === undefined ? undefined : parseLink(text);
  if (from !== undefined) {
    if (!link) throw new AnnalError("usage", "--from says where to look for a link's session, so give the link too.");
    const { redirect } = await import("../../services/sync/join.ts");
    link = await redirect(await invocation.setup(), link, urlOf(from, invocation.cwd));
  }
  const stopped = whenStopped();
  const isNew = link !== undefined && !invocation.home.has(link.session);
  const client = await (link ? openLinked(invocation, link, stopped) : invocation.openExisting());
  const result = await ask(client, { action: "pull", link: link && printLink(link) }, stopped);
  // Event 0 came before the session could be opened.
  if (isNew) result.received! += 1;

  const { session } = client;
  if (link?.writer) await invocation.home.setCurrent(invocation.project, session);
  const urls = link?.remotes.map(({ url }) => url).join(", ");
  const opening = link?.writer
    ? ` Session ${shortId(session)} is now this project's chat, and all that is said in it is pushed to ${urls}.`
    : ` Open it with \`annal --session ${shortId(session)}\`.`;
  const summary = describeTransfer(result) + (link ? opening : "");
  if (!follow) return invocation.print({ session, ...result }, summary);
  tell(summary);
  await watch(client, json, stopped);
};

const link: Action = async (invocation, { write }) => {
  const result = await ask(await invocation.openExisting(), { action: "link", write }, whenStopped());
  await invocation.print(result, result.link!);
  if (write && process.stdout.isTTY) tell(WRITE_LINK_WARNING);
};

const status: Action = async (invocation) => {
  const client = await invocation.openExisting();
  const result = await client.sync({ action: "status" });
  const { remotes = [], unpushed = 0, missing = 0 } = result.status ?? {};
  const report = { session: client.session, remotes, unpushed, missing };
  await invocation.print(report, describeSync(result.status));
};

const forget: Action = async (invocation, { target: url }) => {
  if (url === undefined) throw new AnnalError("usage", "Name the remote to forget; `annal sync status` lists them.");
  await (await invocation.openExisting()).sync({ action: "forget", url });
  tell(`Forgot ${url}. What it holds stays there.`);
};

const skip: Action = async (invocation) => {
  await (await invocation.openExisting()).sync({ action: "skip" });
  tell(SKIPPED);
};

const ACTIONS = { push, pull, link, status, skip, forget };

const TAKES: Record<keyof typeof ACTIONS, string[]> = {
  push: ["target", "check"],
  pull: ["target", "follow", "from"],
  link: ["write"],
  status: [],
  skip: [],
  forget: ["target"],
};

export const sync: CliCommand<SyncFlags> = {
  usage: "sync [action] [target]",
  description: "Carry a session between machines: push [URL], link, pull [LINK], status, skip, forget URL",
  positionals: {
    action: { type: "string", describe: "push, link, pull, status (the default), skip or forget" },
    target: {
      type: "string",
      describe: "A relay's URL or a folder; for pull, a link, or - to read it from standard input",
    },
  },
  actions: Object.keys(ACTIONS),
  flags: {
    write: { type: "boolean", describe: "link: for your own machines, with the writer key" },
    check: { type: "boolean", describe: "push: read all that a remote holds, and send whatever it lost" },
    follow: { type: "boolean", describe: "pull: go on, and print each new message" },
    from: textFlag("pull: use this remote in place of the link's"),
  },
  example: ["annal sync push wss://relay.example", "Push now, and from then on whenever the chat is idle"],
  async action(invocation, flags) {
    const { action = "status" } = flags;
    // The error does not quote the argument, since it may be a secret link.
    if (!Object.hasOwn(ACTIONS, action))
      throw new AnnalError("usage", "Sync can push, link, pull, show its status, skip or forget.");
    const given = (["target", "write", "check", "follow", "from"] as const).filter((name) => flags[name] !== undefined);
    const extra = given.find((name) => !TAKES[action].includes(name));
    if (extra) {
      const what = extra === "target" ? "argument" : `--${extra}`;
      throw new AnnalError("usage", `\`annal sync ${action}\` takes no ${what}; see \`annal sync --help\`.`);
    }
    await invocation.warnOfSetup();
    keepHeapSmall();
    await ACTIONS[action](invocation, flags);
  },
};
