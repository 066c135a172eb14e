// A transport carries packs to a remote and back. It never sees private text, the reader key or the writer key.
import type { Pack } from "../journal/pack.ts";

export type { Pack };

/** One version of a pack. Its replacement may have the same `first`, `count` and `head`. */
export interface PackVersion extends Omit<Pack, "bytes"> {
  /** The hex SHA-256 of its bytes. */
  digest: string;
}

export interface Transport {
  name: string;
  /** The URL schemes that choose it, without the colon, such as `wss`. */
  schemes: string[];
  /** The public name of a secret of 32 bytes: up to 128 letters, digits, _ or -. Links carry it. */
  address(secret: Uint8Array): string | Promise<string>;
  /**
   * Asked before a session's first push to `url`. If that may be the wrong place, it says why in a sentence, and the
   * user is asked. `used` are this transport's URLs that the user's other sessions have been pushed to.
   */
  checkFirstPush?(url: string, used: string[]): string | undefined | Promise<string | undefined>;
  open(options: RemoteOptions): Remote | Promise<Remote>;
}

export interface RemoteOptions {
  url: string;
  /** Whose packs to carry: the `address` of the session's `secret`. */
  address: string;
  /** The key to sign with. It is derived one way from the writer key and the transport's name, so readers lack it. */
  secret?: Uint8Array;
  /** The key to log in with: 32 bytes that are the same for all sessions of this installation. */
  installation: Uint8Array;
  /** The session should exist already. If its absence could mean an unmounted drive, fail instead of creating it. */
  expected?: boolean;
  /** Once it aborts, `open` and every call of the remote reject soon. */
  signal: AbortSignal;
  /** Tells the user why a call takes long, such as a rate limit. */
  waiting(reason: string): void;
}

/** One session at one URL. A call that cannot finish throws its cause, and never passes off a part as the whole. */
export interface Remote {
  /** The size of pack that it prefers. Some are larger, as for one large event, and it must carry those too. */
  packBytes: number;
  /** Resolves once the remote holds the pack durably. Several calls may run at once, and a pack may come twice. */
  put(pack: Pack): Promise<void>;
  /**
   * Every pack that holds seq `from` or a later one, roughly in order. Repeats and rival branches are welcome.
   * If it got to the end but had to leave out a damaged pack, it then throws an error whose `code` is `unverified`.
   */
  read(from: number): AsyncIterable<Pack>;
  /** What `read` would give, without the bytes. Where packs can come late, it lets Annal notice an older rival branch. */
  list?(from: number): AsyncIterable<Omit<Pack, "bytes">>;
  /** Like `read`, and then each new pack until the signal aborts. Without it, `read` is called again and again. */
  follow?(from: number): AsyncIterable<Pack>;
  /**
   * Called after an erasure, once the replacements have been read back. It removes every copy of these packs, and whatever
   * of the session `read` does not give, such as the remains of a `put` that was cut off. False means that some were kept.
   */
  remove?(packs: PackVersion[]): Promise<boolean>;
  close(): void | Promise<void>;
}
