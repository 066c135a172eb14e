import { type Client, type Message, paged, type Recalled } from "../../core/index.ts";

const PAGE = 32;
const MAX_MESSAGES = 1500;
const KEPT_AROUND = 300;

/** Lets typed keys be echoed before a page is laid out. Node reads input between two immediates. */
const afterWaitingInput = (): Promise<void> => new Promise((resolve) => setImmediate(() => setImmediate(resolve)));

/** The messages near where the user is reading. Others are loaded from the journal when they are asked for. */
export class MessagePages {
  /** The older talk that was brought up for a message, by its id. */
  readonly recalled = new Map<number, Recalled[]>();
  private readonly messages = new Map<number, Message>();
  private readonly loading = new Map<number, Promise<void>>();

  constructor(
    private readonly client: Client,
    public count: number,
    private readonly onLoad: (loaded: Promise<void>) => void,
  ) {}

  /** A chat that is not drawn never evicts pages, so past a limit it stops storing new messages. */
  add(message: Message): void {
    this.count = Math.max(this.count, message.id + 1);
    if (this.messages.size < 2 * MAX_MESSAGES) this.messages.set(message.id, message);
  }

  /** Returns undefined until the message's page has loaded. */
  get(id: number): Message | undefined {
    if (!this.messages.has(id)) void this.load(id).catch(() => {});
    return this.messages.get(id);
  }

  async fetch(id: number): Promise<Message> {
    if (!this.messages.has(id)) await this.load(id);
    return this.messages.get(id)!;
  }

  /** A result follows its call within one response's calls and results, which may reach into later pages. */
  resultOf(call: number): Message | undefined {
    for (let id = call + 1; id < this.count; id++) {
      const next = this.get(id);
      if (next?.result?.call === call) return next;
      if (!next?.call && !next?.result) break;
    }
    return undefined;
  }

  /** Keeps memory flat, however long the chat is and however far the user scrolls. */
  forgetFarFrom(id: number): void {
    if (this.messages.size <= MAX_MESSAGES) return;
    for (const map of [this.messages, this.recalled]) {
      for (const held of map.keys()) if (Math.abs(held - id) > KEPT_AROUND) map.delete(held);
    }
  }

  /** A page that fails stays listed, so that a damaged one is reported once. */
  private load(id: number): Promise<void> {
    const from = id - (id % PAGE);
    if (!this.loading.has(from)) {
      this.loading.set(from, this.readPage(from));
      this.onLoad(this.loading.get(from)!);
    }
    return this.loading.get(from)!;
  }

  private async readPage(from: number): Promise<void> {
    await afterWaitingInput();
    for await (const page of paged(this.client.messages, from, Math.min(from + PAGE, this.count))) {
      for (const message of page) this.messages.set(message.id, message);
    }

    for (const { message, recalled } of await this.client.recalled({ from, limit: PAGE }))
      this.recalled.set(message, recalled);
    this.loading.delete(from);
  }
}
