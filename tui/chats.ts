// Holds the screen's open sessions: one or two that are shown, and any that are finishing a turn in the background.
import { AnnalError, type Client } from "../core/index.ts";
import type { Attention } from "./attention.ts";
import { carryModel } from "./carry-model.ts";
import { ChatPane, type ChatParts } from "./chat/chat-pane.ts";
import { Feed } from "./chat/feed.ts";
import { FileFinder } from "./composer/files.ts";
import { JournalPane } from "./panes/journal.ts";
import { MemoryPane } from "./panes/memory.ts";
import type { Ui } from "./panes/pane.ts";
import type { PluginPane } from "./panes/plugin.ts";
import type { SessionChoice, Workspace } from "./workspace.ts";

export interface Chat {
  client: Client;
  feed: Feed;
  pane: ChatPane;
  memory: MemoryPane;
  journal: JournalPane;
  plugin?: PluginPane;
}

interface ChatListener {
  /** A plugin has shown a pane. `needsRoom` is true for a diff that the user asked for here, by a command. */
  pluginPane(needsRoom: boolean): void;
  /** The user wants to see a message in the chat. */
  jumped(): void;
  /** A title or a count that the list of sessions shows has changed. */
  changed(): void;
  /** A chat's history has been changed, so whatever shows a copy of it is out of date. */
  replaced(): void;
  focused(): Chat;
  watch: Attention["watch"];
  /** This chat's slash commands have changed, or may differ from those of the chat that it replaced. */
  commands(client: Client): void;
}

/** It is loaded with the first pane. All panes wait for this one promise, and so keep their order. */
let panes: Promise<typeof import("./panes/plugin.ts")> | undefined;

export class Chats {
  shown: Chat[] = [];
  /** The chat that the user left in order to answer another. It stays open, with its draft, until they are back. */
  left: Chat | undefined;
  private background: Chat[] = [];

  constructor(
    private readonly ui: Ui,
    private readonly workspace: Workspace,
    private readonly parts: ChatParts,
    private readonly listener: ChatListener,
  ) {}

  get all(): Chat[] {
    return [...this.shown, ...this.background];
  }

  find(session: SessionChoice): Chat | undefined {
    return this.all.find(({ client }) => client.session === session);
  }

  /** A chat that is left goes to the end of the list, so each waiting one has its turn. */
  nextWaiting(here: Chat): Chat | undefined {
    return [...this.background, ...this.shown].find((chat) => chat !== here && chat.pane.asking);
  }

  /** Puts a session in a slot, and returns its slot. A session that is already shown stays where it is. */
  async show(choice: SessionChoice, slot: number): Promise<number> {
    const known = this.find(choice);
    if (known && this.shown.includes(known)) return this.shown.indexOf(known);
    const chat = known ?? (await this.attach(await this.workspace.open(choice)));
    if (typeof choice !== "string") await carryModel(await this.listener.focused().client.status(), chat.client);
    const replaced = this.shown[slot];
    this.background = this.background.filter((each) => each !== chat);
    this.shown[slot] = chat;
    chat.feed.isHidden = false;
    if (chat === this.left) this.left = undefined;
    this.listener.commands(chat.client);
    // Closing may push to a relay, and the keys must not wait for that.
    if (replaced) this.ui.attempt(this.closeWhenIdle(replaced).then(() => this.listener.changed()));
    this.listener.changed();
    return slot;
  }

  async attach(client: Client): Promise<Chat> {
    const { ui, listener } = this;
    const status = await client.status().catch(async (error: unknown) => {
      await client.close();
      throw error;
    });
    const feed = new Feed(ui, client, status);
    // A worktree's chat completes the paths of its own folder.
    const { cwd } = status;
    const parts = cwd === this.parts.cwd ? this.parts : { ...this.parts, cwd, finder: new FileFinder(cwd) };
    const jumpTo = (id: number): void => ui.attempt(feed.transcript.reveal(id).then(() => listener.jumped()));
    const sidePanes = (): Pick<Chat, "memory" | "journal"> => ({
      memory: new MemoryPane(ui, feed, { jumpTo, open: (session) => this.workspace.open(session) }),
      journal: new JournalPane(ui, feed),
    });
    const chat: Chat = { client, feed, pane: new ChatPane(ui, feed, parts), ...sidePanes() };

    feed.onPluginPane = ({ title, detail, refresh }) => {
      const needsRoom = detail.format === "diff" && feed.pluginCommands > 0;
      const shown = (panes ??= import("./panes/plugin.ts")).then(({ PluginPane }) => {
        if (refresh && chat.plugin?.title !== title) return;
        if (refresh && detail.text === "") return void (chat.plugin = undefined);
        if (refresh) return chat.plugin!.renew(detail);
        chat.plugin = new PluginPane(ui, client, title, detail);
        listener.pluginPane(needsRoom && this.shown.includes(chat));
      });
      ui.attempt(shown);
    };
    client.subscribe(({ type }) => type === "commands" && this.shown.includes(chat) && listener.commands(client));
    const watch = listener.watch(status);
    client.subscribe(watch.take);
    feed.onClosed = watch.end;
    feed.onReplaced = () => {
      Object.assign(chat, sidePanes(), { plugin: undefined });
      chat.pane.forgetOldText();
      listener.replaced();
      listener.changed();
    };
    feed.onStatus = (before) => {
      const turnEnded = before.turn !== undefined && !feed.busy;
      if (turnEnded || before.title !== feed.status.title) listener.changed();
      if (this.background.includes(chat) && !this.staysOpen(chat)) ui.attempt(this.closeWhenIdle(chat));
    };
    await client.attend({ attended: true });
    await client.start({ summaries: "eager" });
    feed.refresh();
    return chat;
  }

  async close(slot: number): Promise<void> {
    if (this.shown.length === 1) throw new AnnalError("usage", "This is the only chat; /quit leaves Annal.");
    if (this.shown[slot] === this.left) this.left = undefined;
    await this.closeWhenIdle(this.shown.splice(slot, 1)[0]!);
    this.listener.changed();
  }

  async rename(session: string, title: string): Promise<void> {
    const open = this.find(session)?.client;
    const client = open ?? (await this.workspace.open(session));
    await client.rename({ title }).finally(() => open ?? client.close());
  }

  /** Closes a chat. If a turn is running, it goes on in the background, and the session closes when it ends. */
  private async closeWhenIdle(chat: Chat): Promise<void> {
    this.background = this.background.filter((each) => each !== chat);
    chat.pane.blur();
    chat.feed.isHidden = true;
    if (this.staysOpen(chat)) return void this.background.push(chat);
    chat.pane.composer.moveToHistory();
    await chat.feed.close();
  }

  private staysOpen(chat: Chat): boolean {
    return chat.feed.busy || chat.pane.asking || chat === this.left;
  }
}
