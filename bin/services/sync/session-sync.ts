// Connects sync to a host. Writes wait while a pull is under way.
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import {
  AnnalError,
  byteLength,
  callOriginOf,
  CLOSED,
  type Erasing,
  type Host,
  type HostSync,
  type Input,
  type Launch,
  MAX_MESSAGE_BYTES,
  mentionsIn,
  messageOf,
  type RemoteErased,
  type SyncRequest,
  type SyncResult,
  type SyncStatus,
} from "../../../core/index.ts";
import { isMediaName } from "../../../plugins/lib/media.ts";
import { undefinedIfMissing } from "../../../plugins/lib/system.ts";
import { childrenOf } from "../store/children.ts";
import { copyAttachments } from "../store/copy-attachments.ts";
import { erasedChildrenOf } from "./children.ts";
import { outcomeAt } from "./clean-remote.ts";
import { sentence } from "./connection.ts";
import type { HeldInput } from "./held-inputs.ts";
import { syncFolderOf } from "./remotes.ts";
import { HOLD_MS } from "./settler.ts";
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
    // The write may be an erasure of something that has never been pushed. Any write brings on a push afterwards.
    this.syncer.catchUp({ push: false });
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
    this.syncer.catchUp();
    this.syncer.lock
      .whenFree(async () => start())
      .catch((error: unknown) => error === CLOSED || this.syncer.warn(messageOf(error)));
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
    const heldText = syncer.inputs.get(id)!.text;
    this.deliver(id, (held) => {
      if (held.text === heldText) return queue();
      const erased = { ...input, text: held.text, typed: undefined, wordsEnd: undefined };
      return host.runAs(launch, () => host.inbox.submit(id, erased, launch));
    });
    host.live.notify({ type: "sync" });
    await saved;
  }

  async takeBack(inputs: string[]): Promise<void> {
    if (inputs.length === 0) return;
    for (const input of inputs) this.host.inbox.senders.remove(input);
    await Promise.all(inputs.map((input) => this.syncer.inputs.remove(input)));
    this.host.live.notify({ type: "sync" });
  }

  async erase(erasing: Erasing): Promise<void> {
    const { host, syncer } = this;
    await this.takeBack(await syncer.inputs.erase(erasing));
    const folder = syncFolderOf(host.home, host.session.id);
    for (const name of (await readdir(folder).catch(undefinedIfMissing)) ?? []) {
      if (name === "strays" || name.endsWith(".tmp")) await rm(join(folder, name), { recursive: true, force: true });
    }
    if (!syncer.hasRemotes()) return;
    const hasChildren = childrenOf(host.home, host.session.id).length > 0;
    for (const remote of syncer.remotes.all) {
      if (erasing.changed) remote.cleaned = undefined;
      if (hasChildren) (remote.children ??= { pending: [] }).mayBeErased = true;
    }
    await syncer.remotes.save();
  }

  async pushErasure(): Promise<RemoteErased[] | undefined> {
    const { host, syncer } = this;
    if (!syncer.hasRemotes() || !this.isWritable) return undefined;
    if (!host.session.journal.hasErasures && erasedChildrenOf(host.home, host.session.id).length === 0)
      return undefined;
    const failure = await syncer.sync({ push: true, holdMs: HOLD_MS }).then(() => undefined, sentence);
    return syncer.remotes.all.map((remote) => outcomeAt(host.session, remote, failure));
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
    for (const id of this.syncer.inputs.takeOrphans()) {
      this.deliver(id, async ({ contents, ...held }) => {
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

  /** Runs `queue` once the pull has brought everything, unless the input was withdrawn. An erasure may have changed it by then. */
  private deliver(id: string, queue: (held: HeldInput) => Promise<void>): void {
    const { messages } = this.syncer;
    const delivery = messages
      .whenComplete(async () => {
        const held = this.syncer.inputs.get(id);
        if (held) await messages.whileQueueing(queue(held));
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
