// Connects sync to a host. Writes wait while a pull is under way.
import {
  AnnalError,
  byteLength,
  callOriginOf,
  CLOSED,
  type Host,
  type HostSync,
  type Input,
  type Launch,
  MAX_MESSAGE_BYTES,
  mentionsIn,
  messageOf,
  type SyncRequest,
  type SyncResult,
  type SyncStatus,
} from "../../../core/index.ts";
import { isMediaName } from "../../../plugins/lib/media.ts";
import { copyAttachments } from "../store/copy-attachments.ts";
import { Syncer } from "./syncer.ts";

export function syncOf(host: Host): SessionSync {
  if (host.opener.parent) throw new AnnalError("usage", "This host does not sync; open the session by itself.");
  return (host.sync ??= new SessionSync(host)) as SessionSync;
}

export class SessionSync implements HostSync {
  readonly syncer: Syncer;
  private readonly deliveries = new Set<Promise<unknown>>();

  constructor(readonly host: Host) {
    this.syncer = new Syncer(host);
    host.withEachStore(
      (session) => void session.onDurable.add(({ type }, received) => received || this.syncer.wrote(type)),
    );
    host.beforeClosing.add(async () => {
      const warning = await this.syncer.pushOnClosing().catch(messageOf);
      if (warning) host.tell(warning);
    });
  }

  get status(): SyncStatus | undefined {
    return this.syncer.status;
  }

  get held(): HostSync["held"] {
    return this.syncer.inputs.waiting.map(({ input: id, text, steer }) => ({ id, text, steer }));
  }

  afterPull<Result>(write: () => Promise<Result>): Promise<Result> {
    if (!this.isWritable) return write();
    this.syncer.catchUp();
    return this.syncer.lock.whenFree(write);
  }

  betweenSyncs<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.syncer.betweenSyncs(work);
  }

  requireComplete(): void {
    if (this.isWritable) this.syncer.messages.requireComplete();
  }

  queued(input?: string): Promise<void> {
    const { messages } = this.syncer;
    return input === undefined
      ? this.syncer.lock.whenFree(() => messages.queued())
      : messages.whenComplete(() => messages.queued());
  }

  start(start: () => void): void {
    // A read-only session cannot fork, so it follows its remotes continuously.
    if (!this.isWritable) return void this.syncer.follow(() => !this.isWritable);
    this.afterPull(async () => start()).catch(
      (error: unknown) => error === CLOSED || this.syncer.warn(messageOf(error)),
    );
    this.resumeOrphans();
  }

  async submit(input: Input & { id: string }, launch: Launch, queue: () => Promise<void>): Promise<void> {
    const { host, syncer } = this;
    const { lock } = syncer;
    if (!this.isWritable) return queue();
    syncer.catchUp();
    this.resumeOrphans();
    const { id, text, steer = false, call, keepSecrets } = input;
    // Only a valid, typed message is held. The sender of any other waits for the pull, and gets the host's answer.
    const isSound = typeof text === "string" && text.trim() && byteLength(text) <= MAX_MESSAGE_BYTES;
    // A held message has only its text, and its sender could not be told that a file is refused.
    const hasFiles = input.attachments || (isSound && mentionsIn(text).some(({ word }) => isMediaName(word)));
    const isTyped = launch.attended && !input.outsider && !input.expandedFrom && !hasFiles;
    if ((!lock.held && !syncer.isIncomplete) || !isSound || !isTyped) {
      return lock.whenFree(async () => {
        syncer.messages.requireComplete();
        return syncer.messages.whileQueueing(queue());
      });
    }
    host.inbox.senders.save(id, launch);
    const saved = this.syncer.inputs.add({
      input: id,
      text,
      steer: steer && !call,
      mode: launch.flags.mode,
      call: call && { ...call, ...callOriginOf(host.session, launch, JSON.stringify(call.input), { id, keepSecrets }) },
      ...(keepSecrets && { keepSecrets: true }),
    });
    this.deliver(id, queue);
    host.live.notify({ type: "sync" });
    await saved;
  }

  async takeBack(inputs: string[]): Promise<void> {
    if (inputs.length === 0) return;
    for (const input of inputs) this.host.inbox.senders.remove(input);
    await Promise.all(inputs.map((input) => this.syncer.inputs.remove(input)));
    this.host.live.notify({ type: "sync" });
  }

  async request(request: SyncRequest, launch: Launch): Promise<SyncResult> {
    const { answerRequest } = await import("./requests.ts");
    await this.host.swapping;
    await this.loadNewKeys();
    return answerRequest(this.syncer, request, launch);
  }

  async delivered(): Promise<void> {
    await this.syncer.lock.whenFree(async () => {}).catch(() => {});
    // A message that waits for missing events stays with the host, and must not keep a client from leaving.
    if (!this.syncer.isIncomplete) await Promise.all(this.deliveries);
  }

  /** Held inputs stay on disk until the session is next opened. */
  async stop(): Promise<void> {
    this.syncer.lock.close(CLOSED);
    await this.syncer.stop();
    await Promise.all(this.deliveries);
    await this.syncer.inputs.saved();
  }

  private get isWritable(): boolean {
    return this.host.session.journal.writable;
  }

  /** Reopens a read-only store if a link or a backup has brought its keys since it was opened. */
  private async loadNewKeys(): Promise<void> {
    const hasNewKeys = (): boolean => {
      const { id, keys, writable } = this.host.session.journal;
      const stored = writable ? keys : this.host.home.keysOf(id);
      return stored.writer !== keys.writer || stored.reader !== keys.reader;
    };
    if (!hasNewKeys()) return;
    await this.syncer.betweenSyncs(async () => {
      if (hasNewKeys()) await this.host.swapStore(async () => {});
    });
  }

  /** Queues the inputs whose senders are gone. They run as after a crash. */
  private resumeOrphans(): void {
    for (const { contents, ...held } of this.syncer.inputs.takeOrphans()) {
      this.deliver(held.input, async () => {
        const { host } = this;
        if (!host.session.hasInput(held.input)) {
          const attachments = copyAttachments(held.attachments, (seq) => contents?.[seq], host.session);
          host.session.append("input.queued", { ...held, attachments });
        }
        host.start("needed");
        host.inbox.resume();
        await host.session.durable();
      });
    }
  }

  /** Runs `queue` once the pull has brought everything, unless the input was withdrawn. */
  private deliver(id: string, queue: () => Promise<void>): void {
    const { messages } = this.syncer;
    const delivery = messages
      .whenComplete(async () => {
        if (this.syncer.inputs.has(id)) await messages.whileQueueing(queue());
        await this.syncer.inputs.remove(id);
      })
      .catch(
        (error: unknown) =>
          error === CLOSED || this.syncer.warn(`A message still waits to be sent: ${messageOf(error)}`),
      )
      .finally(() => this.deliveries.delete(delivery));
    this.deliveries.add(delivery);
  }
}
