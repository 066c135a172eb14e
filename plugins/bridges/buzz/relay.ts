// Keeps the relay connection that all channels share, and reconnects when it is lost.
import { setTimeout as sleep } from "node:timers/promises";
import { Connection, RelayFault } from "./connection.ts";
import { type Identity, KINDS } from "./events.ts";
import type { Settings } from "./settings.ts";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 60_000;

export class Relay {
  private current: { connection: Connection; ready: Promise<void> } | undefined;
  private introduced = false;
  private readonly reported = new Set<string>();

  constructor(
    private readonly settings: Settings,
    readonly identity: Identity,
    private readonly signal: AbortSignal,
    private readonly log: (text: string) => void,
  ) {
    signal.addEventListener("abort", () => this.current?.connection.end(new RelayFault("was left")));
  }

  /** Retries `work` with backoff while the relay fails or refuses. Each distinct fault is logged once. */
  async retry<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      const began = performance.now();
      try {
        return await work(await this.connected());
      } catch (error) {
        this.signal.throwIfAborted();
        if (!(error instanceof RelayFault)) throw error;
        if (performance.now() - began > LONGEST_PAUSE_MS) {
          pause = FIRST_PAUSE_MS;
          this.reported.clear();
        }
        this.report(error);
      }
      await sleep(pause * (1 + Math.random() / 2), undefined, { signal: this.signal });
    }
  }

  private report({ message, prefix }: RelayFault): void {
    const isBarred = ["auth-required", "restricted", "blocked"].includes(prefix ?? "");
    const way = isBarred ? ` Its admin may have to let in the key ${this.identity.key}.` : "";
    if (!this.reported.has(prefix ?? message)) this.log(`The relay ${message}; Annal keeps trying.${way}`);
    this.reported.add(prefix ?? message);
  }

  private async connected(): Promise<Connection> {
    this.signal.throwIfAborted();
    if (!this.current || this.current.connection.failure) {
      const connection = new Connection(this.settings.relay);
      this.current = { connection, ready: this.enter(connection) };
    }
    const { connection, ready } = this.current;
    await ready;
    return connection;
  }

  private async enter(connection: Connection): Promise<void> {
    try {
      await connection.logIn(this.identity);
      if (!this.introduced) await this.introduce(connection);
      this.introduced = true;
    } catch (error) {
      connection.end(new RelayFault("was left"));
      throw error;
    }
  }

  /** Publishes Annal's name and joins the channels, so that people can mention it. Refusals are only logged. */
  private async introduce(connection: Connection): Promise<void> {
    const { identity, settings } = this;
    const attempt = (failure: string, work: Promise<void>): Promise<void> =>
      work.catch((error: unknown) => {
        if (connection.failure || !(error instanceof RelayFault)) throw error;
        this.log(`${failure}: the relay ${error.message}.`);
      });
    const profile = JSON.stringify({ name: settings.name, display_name: settings.name, bot: true });
    await attempt("Annal's name is not set", connection.publish(identity.sign(KINDS.profile, [], profile)));
    for (const { id, name } of settings.channels) {
      await attempt(`Annal has not joined #${name}, so have an admin add ${identity.key}`, this.join(connection, id));
    }
  }

  /** Adding a member again would change the role that an admin gave it. */
  private async join(connection: Connection, channel: string): Promise<void> {
    const { key } = this.identity;
    const lists = await connection.query({ kinds: [KINDS.members], "#d": [channel] });
    if (lists.some(({ tags }) => tags.some(([name, member]) => name === "p" && member === key))) return;
    await connection.publish(this.identity.sign(KINDS.addMember, Object.entries({ h: channel, p: key, role: "bot" })));
  }
}
