// Wraps a transport's remote with a timeout for making no progress.
import { abortable, AnnalError, messageOf, sharedController } from "../../../core/index.ts";
import type { Pack, PackVersion, Remote, Setup, Transport } from "../../../core/index.ts";
import { untilAborted } from "../signals.ts";
import { isLocation, type RemoteLocation } from "./remotes.ts";
import { installationSecret, sessionSecret } from "./secrets.ts";

export const STALL_MS = 90_000;
const SMALLEST_PACK_BYTES = 1024;

export function transportFor({ registry }: Setup, url: string): Transport {
  const scheme = new URL(url).protocol.slice(0, -1);
  const transports = registry.items("transport");
  const transport = transports.findLast(({ schemes }) => schemes.includes(scheme));
  if (transport) return transport;
  const known = transports.flatMap(({ schemes }) => schemes.map((each) => `${each}:`)).join(", ");
  throw new AnnalError("usage", `No transport carries ${scheme}: URLs; use one of ${known}, or add a plugin for it.`);
}

export async function locationAt(setup: Setup, url: string, writer: string): Promise<RemoteLocation> {
  const transport = transportFor(setup, url);
  const location = { url, address: await transport.address(sessionSecret(writer, transport.name)) };
  if (isLocation(location)) return location;
  throw new AnnalError("plugin", `Transport ${transport.name} gave an address that is not letters, digits, _ and -.`);
}

export const sentence = (error: unknown): string => `${messageOf(error).replace(/\.$/, "")}.`;

/** Returns the error's message, prefixed with the remote's URL unless it already names that. */
export const describeProblem = (url: string, error: unknown): string =>
  messageOf(error).includes(url) ? sentence(error) : `${url}: ${sentence(error)}`;

export interface ConnectionOptions {
  /** The writer key. It is left out when nothing will be pushed. */
  writer?: string;
  /** Whether the remote should already hold the session. */
  expected?: boolean;
  signal: AbortSignal;
  waiting?(reason: string): void;
}

export class Connection {
  private readonly controller = sharedController();
  private opened: Promise<Remote> | undefined;
  private stopTimer: (() => void) | undefined;

  /** The remote is opened by the first call that needs it. */
  constructor(
    private readonly setup: Setup,
    private readonly location: RemoteLocation,
    private readonly options: ConnectionOptions,
  ) {
    if (options.signal.aborted) this.abort();
    options.signal.addEventListener("abort", this.abort);
  }

  get isTimed(): boolean {
    return this.stopTimer !== undefined;
  }

  async packBytes(): Promise<number> {
    return Math.max(SMALLEST_PACK_BYTES, (await this.remote()).packBytes || 0);
  }

  async put(pack: Pack): Promise<void> {
    await this.orAbort((await this.remote()).put(pack));
    this.progressed();
  }

  async canRemove(): Promise<boolean> {
    return (await this.remote()).remove !== undefined;
  }

  /** Says whether the remote has removed all that it was to. */
  async remove(packs: PackVersion[]): Promise<boolean> {
    this.progressed();
    const isRemoved = await this.orAbort((await this.remote()).remove?.(packs));
    this.pauseTimer();
    return isRemoved === true;
  }

  /** Only `progressed` restarts the timeout, so a remote cannot send repeats or invalid packs for ever. */
  async *read(from: number): AsyncGenerator<Pack> {
    this.progressed();
    yield* untilAborted((await this.remote()).read(from), this.controller.signal);
  }

  /** Yields nothing if the transport cannot list. */
  async *list(from: number): AsyncGenerator<Omit<Pack, "bytes">> {
    this.progressed();
    const remote = await this.remote();
    if (remote.list) yield* untilAborted(remote.list(from), this.controller.signal);
    this.pauseTimer();
  }

  /** Yields nothing if the transport cannot follow. The timeout does not apply while following. */
  async *follow(from: number): AsyncGenerator<Pack> {
    this.progressed();
    const remote = await this.remote();
    this.pauseTimer();
    if (remote.follow) yield* untilAborted(remote.follow(from), this.controller.signal);
  }

  progressed(): void {
    this.pauseTimer();
    if (this.controller.signal.aborted) return;
    const giveUp = (): void => this.controller.abort(new Error(`it got nowhere in ${STALL_MS / 1000} seconds`));
    this.stopTimer = this.setup.home.world.after(STALL_MS, giveUp);
  }

  /** Stops the timeout while nothing is expected from the remote. */
  pauseTimer(): void {
    this.stopTimer?.();
    this.stopTimer = undefined;
  }

  /** Returns at once, so a transport that hangs cannot delay the exit. */
  [Symbol.dispose](): void {
    this.pauseTimer();
    this.options.signal.removeEventListener("abort", this.abort);
    this.controller.abort(new Error("it was closed"));
    this.opened?.then((remote) => remote.close()).catch(() => {});
  }

  private readonly abort = (): void => this.controller.abort(this.options.signal.reason);

  private orAbort<Result>(work: Result | Promise<Result>): Promise<Result> {
    return abortable(Promise.resolve(work), this.controller.signal);
  }

  private remote(): Promise<Remote> {
    this.opened ??= this.open();
    return this.orAbort(this.opened);
  }

  private async open(): Promise<Remote> {
    const { url, address } = this.location;
    const { writer, expected } = this.options;
    const transport = transportFor(this.setup, url);
    return transport.open({
      url,
      address,
      secret: writer === undefined ? undefined : sessionSecret(writer, transport.name),
      installation: await installationSecret(this.setup.home, transport.name),
      expected,
      signal: this.controller.signal,
      waiting: (reason) => {
        if (this.isTimed) this.progressed();
        this.options.waiting?.(reason);
      },
    });
  }
}
