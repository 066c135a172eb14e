import { messageOf } from "../../core/index.ts";
import { matchingSessions } from "../search.ts";
import { describeFork, describeSessions } from "../session-text.ts";
import { screenOf, type SlashCommand } from "./command.ts";

export const SESSION_COMMANDS: SlashCommand[] = [
  {
    name: "cancel",
    harmless: true,
    description: "Cancel the turn, and take back the queued messages",
    action: "cancel",
    run: async (_, { stopWork }) => ((await stopWork()) ? undefined : "No turn is running."),
  },
  {
    name: "new",
    usage: "[TITLE]",
    description: "Start a new session, as this project's chat",
    action: "new-session",
    run: (title, { switchTo }) => switchTo({ title }),
  },
  {
    name: "fork",
    usage: "[EVENT]",
    description: "Go on in a copy of this chat, from its end or from an event",
    async run(at, { workspace, client, switchTo, screen, note }) {
      if (screen) return screen.fork(at || undefined);
      note("Forking the chat…");
      await switchTo(await workspace.fork(client, { at: at || undefined }));
      return describeFork(client.session);
    },
  },
  {
    name: "sessions",
    harmless: true,
    usage: "[MATCH]",
    description: "List the sessions, or those that match",
    action: "sessions",
    run(query, { screen, workspace, client }) {
      if (screen) return screen.showSessions(query);
      const found = matchingSessions(workspace.list(), query);
      return query && found.length === 0 ? `No session matches "${query}".` : describeSessions(found, client.session);
    },
  },
  {
    name: "session",
    harmless: "bare",
    usage: "[MATCH]",
    description: "Open a session by its title or the start of its id",
    run: (match, { workspace, switchTo, client }) =>
      match ? switchTo(workspace.find(match)) : `This is session ${client.session}.`,
  },
  {
    name: "split",
    usage: "[below] [MATCH]",
    description: "Open a second chat, to the right or below",
    choices: ["right", "below"],
    action: "split-right",
    run(args, context) {
      const [, direction, match] = /^(?:(right|below)(?:\s+|$))?(.*)$/s.exec(args)!;
      const session = match ? context.workspace.find(match) : undefined;
      return screenOf(context, "split").split(direction === "below" ? "below" : "right", session);
    },
  },
  {
    name: "export",
    usage: "[FORMAT] [FILE]",
    description: "Save the chat as html, markdown, jsonl or events",
    choices: ["html", "markdown", "jsonl", "events"],
    run: (args, { client, workspace }) => workspace.export(client, args),
  },
  {
    name: "import",
    usage: "PATH",
    description: "Add history from another tool, or a file as a note",
    run(args, { client, workspace, note, mustReturn, screen }) {
      const next = workspace.import(client, args, { note, progress: screen?.showImport });
      if (!mustReturn) return next;
      void next.catch(messageOf).then((text) => text && note(text));
      return undefined;
    },
  },
];
