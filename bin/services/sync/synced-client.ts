// A client whose writes wait for a pull, and which carries on when its host is replaced.
import { byteLength, CLOSED, connect, copyJson, MAX_MESSAGE_BYTES, messageOf } from "../../../core/index.ts";
import type { Client, Commands, Input, Launch, Notification, Queries, Status, TurnResult } from "../../../core/index.ts";
import { originOf } from "../../../core/agent/calls.ts";
import type { HeldInput } from "./held-inputs.ts";
import type { SyncedHost } from "./session-sync.ts";

type Method = (argument: unknown) => Promise<unknown>;
type Listener = (notification: Notification) => void;

/** The commands, besides `start` and `submit`, that may append to the journal. */
const WRITES: string[] = [
  "resolve",
  "set",
  "rename",
  "addHistory",
  "summarize",
  "rewrite",
  "compact",
  "command",
] satisfies (keyof Commands)[];

export class SyncedClient {
  readonly boundary: Client;
  private inner: Client;
  private readonly listeners = new Map<Listener, () => void>();
  private readonly deliveries = new Set<Promise<unknown>>();
  private startedWith: Parameters<Commands["start"]>[0] | undefined;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly owner: SyncedHost,
    private readonly launch: Launch,
  ) {
    this.inner = connect(owner.host, launch);
    const forwarded = Object.keys(this.inner).map((name) => [
      name,
      (argument: unknown) => (WRITES.includes(name) ? this.write(name, argument) : this.call(name, argument)),
    ]);
    const plain = Object.fromEntries(forwarded) as Commands & Queries;
    this.boundary = {
      ...plain,
      session: this.inner.session,
      start: async (options) => this.start(options),
      submit: (input) => this.submit(input),
      withdraw: ({ id }) => this.withdraw(id),
      cancel: (options) => this.cancel(options),
      status: () => this.whenOpen(() => this.status()),
      result: (input) => (this.isHeld(input.id) ? this.resultOfHeld(input.id) : plain.result(input)),
      idle: () => owner.gate.pass(() => owner.syncer.messages.queued().then(() => plain.idle())).catch(() => {}),
      sync: async (request) => {
        const { answerRequest } = await import("./requests.ts");
        await owner.reopening;
        await owner.takeUpKeys();
        return answerRequest(owner, request, { cwd: launch.cwd, isPresent: () => !this.closing });
      },
      subscribe: (listener) => this.subscribe(listener),
      close: () => (this.closing ??= this.close()),
    };
  }

  get started(): boolean {
    return this.startedWith !== undefined;
  }

  /** Queues the inputs whose senders are gone. This client does not claim them, so they run as after a crash. */
  resumeOrphans(): void {
    for (const held of this.owner.held.takeOrphans()) {
      this.deliver(held.input, async () => {
        const { host } = this.owner;
        if (!host.session.hasInput(held.input)) host.session.append("input.queued", held);
        host.start("needed");
        host.inbox.resume();
        await host.session.durable();
      });
    }
  }

  /** Runs `queue` once the pull has brought everything, unless the input was withdrawn. */
  private deliver(id: string, queue: () => Promise<unknown>): void {
    const { syncer, held, warn } = this.owner;
    const delivery = syncer.messages
      .whenComplete(async () => {
        if (this.isHeld(id)) await syncer.messages.whileQueueing(queue());
        await held.remove(id);
      })
      .catch((error: unknown) => error === CLOSED || warn(`A message still waits to be sent: ${messageOf(error)}`))
      .finally(() => this.deliveries.delete(delivery));
    this.deliveries.add(delivery);
  }

  private resultOfHeld(id: string): Promise<TurnResult> {
    const { syncer } = this.owner;
    return syncer.messages.whenComplete(() =>
      syncer.messages.queued().then(() => this.whenOpen(() => this.inner.result({ id }))),
    );
  }

  disconnect(): void {
    for (const unsubscribe of this.listeners.values()) unsubscribe();
  }

  reconnect(): void {
    this.inner = connect(this.owner.host, this.launch);
    for (const listener of this.listeners.keys()) this.subscribe(listener);
    if (this.startedWith && this.writable) this.startBehindGate(this.startedWith);
  }

  announceReplacement(): void {
    const { messages } = this.owner.host.session.state;
    for (const listener of this.listeners.keys()) listener({ type: "replaced", messages });
  }

  private whenOpen<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.owner.reopening?.then(work) ?? work();
  }

  private call(name: string, argument: unknown): Promise<unknown> {
    return this.whenOpen(() => (this.inner as unknown as Record<string, Method>)[name]!(argument));
  }

  private write(name: string, argument: unknown): Promise<unknown> {
    if (!this.writable) return this.call(name, argument);
    this.owner.syncer.catchUp();
    return this.owner.gate.pass(async () => {
      if (name === "addHistory") this.owner.syncer.messages.requireComplete();
      return this.call(name, argument);
    });
  }

  private get writable(): boolean {
    return this.owner.host.session.journal.writable;
  }

  private isHeld(id: string): boolean {
    return this.owner.held.has(id);
  }

  private start(options: { summaries: "eager" | "needed" }): void {
    this.startedWith = options;
    // Nothing here can fork a session that is read-only, so it may as well be live.
    if (!this.writable) return void this.owner.syncer.follow(() => !this.writable);
    this.owner.syncer.catchUp();
    this.startBehindGate(options);
    this.resumeOrphans();
  }

  private startBehindGate(options: { summaries: "eager" | "needed" }): void {
    const { gate, warn } = this.owner;
    gate.pass(() => this.inner.start(options)).catch((error: unknown) => error === CLOSED || warn(messageOf(error)));
  }

  private async submit(input: Input): Promise<{ id: string }> {
    const { syncer, gate, held } = this.owner;
    if (!this.writable) return this.whenOpen(() => this.inner.submit(input));
    syncer.catchUp();
    this.resumeOrphans();
    // Whatever the host may refuse waits for the host's own word. So does a script, which types nothing meanwhile.
    const isSound = typeof input.text === "string" && input.text.trim() && byteLength(input.text) <= MAX_MESSAGE_BYTES;
    const isTyped = this.launch.attended && !input.outsider;
    if ((!gate.held && !syncer.isIncomplete) || !isSound || !isTyped) {
      return gate.pass(async () => {
        syncer.messages.requireComplete();
        return syncer.messages.whileQueueing(this.inner.submit(input));
      });
    }

    const id = input.id ?? this.owner.host.world.random(8).toString("hex");
    const { text, steer = false, call, keepSecrets } = input;
    const origin =
      call && originOf(this.owner.host.session, this.launch, JSON.stringify(call.input), { id, keepSecrets });
    const { host } = this.owner;
    host.runAs(this.launch, () => host.inbox.senders.save(id, this.launch));
    const saved = held.add({
      input: id,
      text,
      steer: steer && !call,
      mode: this.launch.flags.mode,
      call: call && { name: call.name, input: call.input, ...origin },
      ...(keepSecrets && { keepSecrets: true }),
    });
    this.deliver(id, () => this.inner.submit({ ...input, id }));
    this.owner.host.live.notify({ type: "sync" });
    await saved;
    return { id };
  }

  private withdraw(id: string): Promise<{ text?: string }> {
    return this.whenOpen(async () => {
      const input = this.owner.held.waiting.find((each) => each.input === id);
      if (!input) return this.owner.gate.pass(() => this.inner.withdraw({ id }));
      await this.takeBack([input]);
      return { text: input.text };
    });
  }

  private cancel(options: Parameters<Commands["cancel"]>[0]): ReturnType<Commands["cancel"]> {
    return this.whenOpen(async () => {
      const held = options?.queue ? this.owner.held.waiting : [];
      const [result] = await Promise.all([this.inner.cancel(options), this.takeBack(held)]);
      if (held.length === 0) return result;
      return {
        ...result,
        withdrawn: [...(result.withdrawn ?? []), ...held.map(({ input: id, text }) => ({ id, text }))],
      };
    });
  }

  private async takeBack(inputs: HeldInput[]): Promise<void> {
    if (inputs.length === 0) return;
    const { held, host } = this.owner;
    for (const { input } of inputs) host.inbox.senders.remove(input);
    await Promise.all(inputs.map(({ input }) => held.remove(input)));
    host.live.notify({ type: "sync" });
  }

  private async status(): Promise<Status> {
    const { held, syncer } = this.owner;
    const waiting = held.waiting.map(({ input: id, text, steer }) => ({ id, text, steer }));
    const sync = syncer.status;
    const status = await this.inner.status();
    return { ...status, queue: [...status.queue, ...waiting], ...(sync && { sync: copyJson(sync) }) };
  }

  private subscribe(listener: Listener): () => void {
    this.listeners.set(listener, this.inner.subscribe(listener));
    return () => {
      this.listeners.get(listener)?.();
      this.listeners.delete(listener);
    };
  }

  private async close(): Promise<void> {
    await this.owner.leave(this, () => this.inner.close());
    await this.owner.gate.pass(async () => {}).catch(() => {});
    // A message that waits for missing events stays with the host, and must not keep this client from leaving.
    if (!this.owner.syncer.isIncomplete) await Promise.all(this.deliveries);
  }
}
