// Builds the context through which a plugin uses a session.
import { toDetail, toPaneDetail } from "../api/detail.ts";
import type { PluginContext } from "../api/plugin-context.ts";
import { pluginStoreOf } from "../api/plugin-store.ts";
import type { JournalEvent } from "../journal/event.ts";
import { MAX_MESSAGE_BYTES } from "../session/events.ts";
import { indexKeys, lookUp, numberAt, PLUGIN_EVENT_PREFIX, queuedEventOf } from "../session/projection.ts";
import type { Session } from "../session/session.ts";
import { AnnalError, quietly } from "../util/errors.ts";
import { copyJson, isObject, type JsonObject } from "../util/json.ts";
import { byteLength, formatCount } from "../util/text.ts";
import { complete } from "./attempt.ts";
import { settingsOf } from "./chat-settings.ts";
import { MAX_DEPTH, runChild } from "./child.ts";
import { chosenModel } from "./choice.ts";
import { foldersOf } from "./folders.ts";
import { permissionOf } from "./permission.ts";
import { planModeOf } from "./plan-mode.ts";
import { runPluginCommand } from "./plugin-command.ts";
import { messagesOf } from "./plugin-messages.ts";
import { processWrappingOf } from "./processes.ts";
import { userWords } from "./review.ts";
import type { Launch, Runtime } from "./runtime.ts";
import { sandboxPermissionOf } from "./sandbox.ts";

const isText = (value: unknown): boolean => typeof value === "string";

export function createPluginContext(host: Runtime, plugin: string, launch: Launch, signal: AbortSignal): PluginContext {
  const { session, live } = host;
  const settings = settingsOf(host, launch);
  return {
    session: session.id,
    root: launch.root ?? session.id,
    attended: live.canAsk(launch),
    ownerOnly: session.state.visibility === "private" && !launch.outsider,
    cwd: launch.cwd,
    folders: foldersOf(launch),
    home: host.home.path,
    credentialsFile: host.configuration().credentialsFile,
    mode: settings.mode,
    planMode: settings.mode === "plan" ? planModeOf(host, launch) : undefined,
    demo: session.state.turn?.demo && (settings.model ? "chosen" : "default"),
    turn: session.state.turn?.words[0],
    typedInTurn: () =>
      (session.state.turn?.words ?? []).map((id) => {
        const message = session.message(id);
        return copyJson({ message, typed: queuedEventOf(session.journal, message.input!)?.body.typed ?? [] });
      }),
    ownWords: () =>
      launch.outsider ? [] : (launch.parent?.(plugin, signal).ownWords() ?? userWords(host, launch, "unpiped")),
    signal,
    events: eventsOf(session, plugin),
    journal: journalOf(session),
    store: pluginStoreOf(host.home.path, session.journal, plugin),
    mainChat: () => host.mainChatFor(plugin, launch, signal),
    otherSessions: ({ forModel }) => host.otherSessionsFor(plugin, launch, signal, forModel),
    messages: messagesOf(host),
    projects: host.home.projects,
    sealerOf: (id) => host.home.sealerOf(id),
    async complete({ model = settings.model, search, ...request }) {
      await host.refresh(launch);
      const chosen = chosenModel(host, { ...settings, model });
      if (search && !chosen.webSearch) throw new AnnalError("plugin", `${chosen.name} cannot search the web.`);
      const reasoning = search ? "low" : undefined;
      return complete(host, chosen, session.clean(request), { by: plugin, role: "plugin", search, reasoning, signal });
    },
    webSearch() {
      const model = quietly(() => chosenModel(host, settings));
      return model?.webSearch && { ...model.webSearch, model: model.name };
    },
    async ask({ title, detail, choices, inWords, edit, grants }) {
      if (!Array.isArray(choices) || choices.length === 0 || ![title, ...choices].every(isText)) {
        throw new AnnalError("plugin", "A question needs a title and at least one choice, each a text.");
      }
      const shown = detail === undefined ? undefined : toDetail(detail);
      const { seq } = session.append("question", { plugin, title, choices });
      const wasIdle = !session.state.turn;
      await session.durable();
      // If a turn started meanwhile, the question is dismissed, as an open one would have been.
      const answer =
        wasIdle && session.state.turn
          ? undefined
          : await live.ask(
              { id: String(seq), kind: "question", title, detail: shown, choices, inWords, edit, grants },
              launch,
              signal,
            );
      session.append("answer", { question: seq, choice: answer?.choice ?? null, text: answer?.text });
      await session.durable();
      return answer;
    },
    notify: (text) => live.notice("info", String(text)),
    commandsChanged: () => live.notify({ type: "commands" }),
    permissionOf(name) {
      const tool = host.registry.find("tool", name)?.item;
      if (!tool) return "off";
      return permissionOf(tool, settingsOf(host, launch).mode, host.config, sandboxPermissionOf(host, launch, tool))
        .permission;
    },
    show(title, detail, { refresh } = {}) {
      if (!isText(title)) throw new AnnalError("plugin", "A pane needs a title.");
      live.notify({ type: "pane", plugin, title, detail: toPaneDetail(detail), refresh });
    },
    wrapProcess: processWrappingOf(host, launch, signal),
    runCommand: (command, run) => runPluginCommand(host, launch, signal, { plugin, command, run }),
    depthLeft: MAX_DEPTH - (launch.depth ?? 0),
    parent: launch.parent?.(plugin, signal),
    child: (task) => runChild(host, launch, task, signal),
  };
}

function journalOf(session: Session): PluginContext["journal"] {
  return {
    count: () => session.state.events,
    get: (seq) => session.event(seq),
    idleFrom() {
      const { lastTurn, cleared, events } = session.state;
      if (!lastTurn && cleared === undefined) return 0;
      if (lastTurn?.answer === undefined) return events;
      let { seq } = session.message(lastTurn.answer);
      while (seq < events - 1 && session.event(seq).type !== "turn.ended") seq++;
      return seq + 1;
    },
    async seqsOf(plugin, from) {
      const { journal, state } = session;
      const range = { gte: indexKeys.pluginEvent(plugin, from), lt: indexKeys.pluginEvent(plugin, state.events) };
      return (await journal.store.keys(range)).map((key) => numberAt(journal, key));
    },
  };
}

/** In the journal their type is `plugin:NAME:TYPE`. The plugin sees its own short type. */
function eventsOf(session: Session, plugin: string): PluginContext["events"] {
  const prefix = `${PLUGIN_EVENT_PREFIX}${plugin}:`;
  return {
    async append(type, body) {
      if (!/^[\w.-]{1,64}$/.test(type) || !isObject(copyJson(body))) {
        throw new AnnalError(
          "plugin",
          "An event needs a short type of letters, digits, dots or dashes, and an object.",
        );
      }
      if (byteLength(JSON.stringify(body)) > MAX_MESSAGE_BYTES) {
        throw new AnnalError("plugin", `An event holds up to ${formatCount(MAX_MESSAGE_BYTES)} bytes; use the store.`);
      }
      session.appendUntyped(prefix + type, body);
      await session.durable();
    },
    async read({ after = -1, limit = 1000, newestFirst = false } = {}) {
      const range = {
        gte: indexKeys.pluginEvent(plugin, after + 1),
        lt: indexKeys.pluginEvent(plugin, session.state.events),
      };
      const keys = await session.journal.store.keys({ ...range, limit, reverse: newestFirst });
      return keys.map((key) => {
        const event = lookUp(session.journal, key) as JournalEvent<JsonObject>;
        return copyJson({ ...event, type: event.type.slice(prefix.length) });
      });
    },
  };
}
