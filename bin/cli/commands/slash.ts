// The slash commands that use Annal's home, importers or exporters. The terminal and editors both have them.
import {
  type CommandOutput,
  type InterfaceContext,
  type LocalCommand,
  messageOf,
  repositoryAt,
  shortId,
  type Status,
} from "../../../core/index.ts";
import { carryModel } from "../../../tui/carry-model.ts";
import { matchingSessions } from "../../../tui/search.ts";
import { describeFork, describeSessions } from "../../../tui/session-text.ts";
import type { SessionContext } from "../../../tui/workspace.ts";
import { localCommandsOf } from "../../services/local-commands.ts";
import { whenStopped } from "../../services/signals.ts";
import { exportFromChat, exportsEnded } from "../chat-export.ts";
import type * as Imports from "../chat-import.ts";
import type { Invocation, NewSession } from "../invocation.ts";
import { withHostProgress } from "../progress.ts";
import { NEW_SESSION_FLAGS, textFlag } from "./command.ts";
import { slashErase } from "./erase.ts";
import type { LaunchCommand } from "./local.ts";
import { beside, finish, worktrees } from "./worktrees.ts";

type Context = InterfaceContext & Pick<SessionContext, "switchTo">;

const READ_MS = 5000;

let imports: typeof Imports | undefined;

/** The shell and an editor's thread cannot switch to a session, so they only make it the project's chat. */
async function makeCurrent(invocation: Invocation, session: string, { flags }: Context): Promise<CommandOutput> {
  await invocation.makeCurrent(session);
  const inEditor = `Session ${shortId(session)} is now this project's chat. This thread stays in its own session.`;
  return { text: flags ? session : inEditor, json: { session } };
}

export const newSession: LaunchCommand<Context> = {
  name: "new",
  usage: "[--side|--clean] [TITLE]",
  description: "Start a side session with this project's memory, or a clean chat",
  choices: ["--side", "--clean"],
  cli: {
    description: "Make a session, make it this project's chat, and print its id",
    flags: {
      ...NEW_SESSION_FLAGS,
      side: {
        type: "boolean",
        describe: "Make a side session, and leave the main chat as it is",
        conflicts: "visibility",
      },
    },
    example: ["annal new --title rewrite", "Start afresh; the old chat stays in `annal list`"],
  },
  async run(args, context, invocation) {
    const [, kind, title = ""] = /^(?:--(side|clean)(?:\s+|$))?(.*)$/s.exec(args)!;
    const start = (isSide: boolean): Promise<CommandOutput> => startSession(isSide, title, context, invocation);
    if (args || !context.switchTo || !context.pick) return start(kind === "side" || context.flags?.side === true);
    return context.pick("Start a new session", [
      { label: "A side session", details: ["knows the main chat, and reports to it"], run: () => start(true) },
      { label: "A clean start", details: ["a new chat, with only the standing rules"], run: () => start(false) },
    ]);
  },
};

/** Starting afresh is a way out of a chat that is damaged or does not answer, so that is no error. */
async function statusOfChosen(invocation: Invocation): Promise<Status | void> {
  const session = invocation.chosen();
  if (!session) return;
  const visit = { session, launch: invocation.newLaunch(), writes: false, signal: AbortSignal.timeout(READ_MS) };
  return invocation
    .visit(visit, (client) => client.status())
    .catch(() => invocation.warn(`Session ${shortId(session)} cannot be read, so its model is not carried over.`));
}

async function startSession(
  isSide: boolean,
  title: string,
  context: Context,
  invocation: Invocation,
): Promise<CommandOutput> {
  // A linked worktree's chat is a side session unless it says otherwise.
  const side = isSide || (repositoryAt(invocation.project)?.worktree ? false : undefined);
  if (context.switchTo) return context.switchTo({ title, side });
  const before = await (context.flags ? statusOfChosen(invocation) : context.client.status());
  const client = await invocation.create({ ...(context.flags ?? { title }), side });
  const { session } = client;
  if (before) await carryModel(before, client);
  if (!isSide) return makeCurrent(invocation, session, context).finally(() => client.close());
  await client.close();
  return { text: context.flags ? session : `\`annal --session ${shortId(session)}\` opens it.`, json: { session } };
}

export const fork: LaunchCommand<Context> = {
  name: "fork",
  usage: "[EVENT]",
  description: "Go on in a copy of this chat, from its end or from an event",
  cli: {
    description: "Copy the chat up to an event into a new session, make it this project's chat, and print its id",
    flags: {
      at: textFlag("The last event to keep, by its seq or hash (default: the latest)"),
      ...NEW_SESSION_FLAGS,
      visibility: { ...NEW_SESSION_FLAGS.visibility, describe: "Who can read the fork (default: as the session)" },
    },
    example: ["annal fork --at 42 --title retry", "Go back to event 42; `annal inspect` lists the events"],
  },
  async run(args, context, invocation) {
    const { client, flags, note, switchTo } = context;
    const { at = args || undefined, title, visibility }: NewSession & { at?: string } = flags ?? {};
    const options = { at, title, visibility, project: invocation.project };
    if (flags) {
      const opened = await invocation.openExisting();
      const status = await opened.status();
      if (status.visibility === "private" && (visibility ?? "private") !== "private") {
        const { checkBorrowed, consentInShell } = await import("../borrowed-text.ts");
        // A fork copies the messages, and no context.
        await checkBorrowed(opened, consentInShell(invocation), "copied", { from: 0, to: status.messages - 1 });
      }
      const work = withHostProgress(opened, "Forking", () => Promise.race([whenStopped(), opened.fork(options)]));
      return makeCurrent(invocation, (await work).session, context);
    }
    note("Forking the chat…");
    const [parent, { session }] = await Promise.all([client.status(), client.fork(options)]);
    if (!switchTo) return makeCurrent(invocation, session, context);
    await switchTo(session);
    return describeFork(parent.session);
  },
};

/** Where the user's next line would wait for it, the work goes on in the background. */
async function reportWhenDone(next: Promise<string | void>, context: SessionContext): Promise<string | void> {
  if (!context.mustReturn) return next;
  void next.catch(messageOf).then((text) => text && context.note(text));
}

export const bringIn: LaunchCommand = {
  name: "bring-in",
  usage: "[yes|WHAT]",
  description: "List other agents' instructions, MCP servers and conversations, or bring them in",
  choices: ["yes", "instructions", "servers", "conversations"],
  cli: {
    usage: "[words..]",
    positionals: {
      words: { type: "string", describe: "yes, instructions, servers, conversations, server NAME or drop PATH" },
    },
    example: ["annal bring-in servers", "Take over the MCP servers that you use in other agents"],
  },
  run: async (args, { note }, invocation) => (await import("../bring-in.ts")).bringIn(args, note, invocation),
};

async function bringIntoChat(args: string, context: SessionContext, invocation: Invocation): Promise<string | void> {
  return (await import("../bring-in.ts")).bringIn(args, context.note, invocation, {
    open: async () => context.client,
    async importFiles(typed, files, onDone) {
      imports ??= await import("../chat-import.ts");
      const request = { typed, path: typed, files, free: true, onDone };
      return reportWhenDone(imports.startImport(request, context, invocation), context);
    },
  });
}

export const LAUNCH_COMMANDS: LaunchCommand<SessionContext>[] = [
  newSession,
  fork,
  beside,
  worktrees,
  finish,
  {
    name: "sessions",
    harmless: true,
    usage: "[MATCH]",
    description: "List the sessions, or those that match",
    run: (query, { client }, { home }) => describeSessions(matchingSessions(home.list(), query), client.session, query),
  },
  {
    name: "export",
    usage: "[FORMAT] [FILE]",
    description: "Save the chat as html, markdown, jsonl or events",
    choices: ["html", "markdown", "jsonl", "events"],
    run: exportFromChat,
  },
  {
    name: "import",
    usage: "PATH",
    description: "Add history from another tool, or a file as a note",
    async run(args, context, invocation) {
      imports ??= await import("../chat-import.ts");
      return reportWhenDone(imports.importFromChat(args, context, invocation), context);
    },
  },
  { ...bringIn, run: bringIntoChat },
  slashErase,
];

/** The local commands of the plugins as they are on disk now, and then the launch's own, which keep their names. */
export async function slashCommandsOf(invocation: Invocation): Promise<LocalCommand<SessionContext>[]> {
  const setup = await invocation.setup();
  // The next message reports a broken configuration, and a command may be what fixes it.
  await setup.refresh(invocation.newLaunch()).catch(() => {});
  return [
    ...localCommandsOf(setup).filter(({ name }) => !LAUNCH_COMMANDS.some((own) => own.name === name)),
    ...LAUNCH_COMMANDS.map((own) => ({
      ...own,
      run: (args: string, context: SessionContext) => own.run(args, context, invocation),
    })),
  ];
}

export async function endBackgroundWork(): Promise<void> {
  imports?.leaveImport();
  await exportsEnded();
}
