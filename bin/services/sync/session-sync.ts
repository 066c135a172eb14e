// A host with sync beside it. Its clients outlive the host, which is replaced when another branch takes the id.
import { type Client, CLOSED, Host, type Launch, messageOf, type Session, type Setup } from "../../../core/index.ts";
import { Gate } from "./write-lock.ts";
import { type HeldInput, HeldInputs } from "./held-inputs.ts";
import { keepMirror } from "./mirror.ts";
import { SyncedClient } from "./synced-client.ts";
import { Syncer } from "./syncer.ts";

export class SyncedHost {
  host: Host;
  readonly gate = new Gate();
  readonly held: HeldInputs = new HeldInputs(this);
  readonly syncer: Syncer;
  /** Set while the host is being replaced. */
  reopening: Promise<void> | undefined;
  closing: Promise<void> | undefined;
  private readonly clients = new Set<SyncedClient>();
  private readonly leaving = new Set<SyncedClient>();
  private readonly setup: Setup;

  /** `tell` reaches the user when no client is listening. */
  constructor(
    session: Session,
    setup: Setup,
    private readonly launch: Launch,
    private readonly tell: (text: string) => void,
  ) {
    this.setup = {
      ...setup,
      onHost: (host) => {
        keepMirror(host, tell);
        setup.onHost?.(host);
      },
    };
    this.host = this.hostOf(session);
    this.syncer = new Syncer(this);
  }

  connect(launch: Launch): Client {
    const client = new SyncedClient(this, launch);
    this.clients.add(client);
    return client.boundary;
  }

  /** The last client to leave closes the host. What is held stays on disk for the next opening. */
  leave(client: SyncedClient, disconnect: () => Promise<void>): Promise<void> {
    this.leaving.add(client);
    const isLast = this.leaving.size === this.clients.size;
    const left = (async (): Promise<void> => {
      if (isLast) {
        this.gate.shut(CLOSED);
        await this.syncer.stop();
        await this.held.saved();
      }
      await this.reopening;
      this.clients.delete(client);
      this.leaving.delete(client);
      await disconnect();
    })();
    if (isLast) this.closing = left.catch(() => {});
    return left;
  }

  readonly warn = (text: string): void => {
    if (this.host.live.listeners.size > 0) this.host.live.notice("warning", text);
    else this.tell(text);
  };

  readonly reopen = async (replace: () => Promise<void>, queued: HeldInput[]): Promise<void> => {
    await this.held.addOrphans(queued);
    const reopened = this.replaceHost(replace);
    this.reopening = reopened.catch(() => {});
    try {
      await reopened;
    } finally {
      this.reopening = undefined;
      for (const client of this.clients) client.announceReplacement();
    }
    [...this.clients].find(({ started }) => started)?.resumeOrphans();
  };

  /** A link or a backup may have brought a read-only session keys since it was opened. */
  async takeUpKeys(): Promise<void> {
    const hasNewKeys = (): boolean => {
      const { id, keys, writable } = this.host.session.journal;
      const stored = writable ? keys : this.host.home.keysOf(id);
      return stored.writer !== keys.writer || stored.reader !== keys.reader;
    };
    if (!hasNewKeys()) return;
    await this.syncer.between(async () => {
      if (hasNewKeys()) await this.reopen(async () => {}, []);
    });
  }

  private async replaceHost(replace: () => Promise<void>): Promise<void> {
    const { host } = this;
    const { paused, lastLaunch } = host.inbox;
    host.beforeClosing.delete(this.pushOnClosing);
    for (const client of this.clients) client.disconnect();
    await host.close();
    try {
      await replace();
    } finally {
      this.host = this.hostOf(await host.home.open(host.session.id));
      this.host.inbox.lastLaunch = lastLaunch;
      if (paused) this.host.inbox.pause();
      for (const client of this.clients) client.reconnect();
    }
  }

  private hostOf(session: Session): Host {
    const host = new Host(session, this.setup, this.launch);
    host.beforeClosing.add(this.pushOnClosing);
    session.onDurable.add(({ type }, received) => received || this.syncer.wrote(type));
    return host;
  }

  private readonly pushOnClosing = async (): Promise<void> => {
    const warning = await this.syncer.pushOnClosing().catch(messageOf);
    if (warning) this.tell(warning);
  };
}
