// The ways in which a relay fails. Each message is one sentence for the user.
import { AnnalError } from "annal/plugin";
import { quote } from "../../lib/format.ts";
import type { Loss } from "../../lib/relay-connection.ts";

export const relayFault = (url: string, what: string): AnnalError =>
  new AnnalError("remote", `The relay ${url} ${what}.`);

/** The connection failed or fell silent, so trying again may help. */
export class ConnectionLost extends AnnalError {
  constructor(
    url: string,
    what: string,
    readonly how: Loss,
  ) {
    const advice = how === "full" ? "try again when a client has left" : "check it and the network, and try again";
    super("remote", `The relay ${url} ${what}; ${advice}.`);
  }
}

/** The relay said no, in an OK, a CLOSED or a NEG-ERR. */
export class Refusal extends Error {
  /** The word that NIP-01 puts before the colon, such as `rate-limited`. */
  readonly prefix: string | undefined;

  constructor(reason: unknown) {
    super(quote(reason));
    // strfry puts a word of its own first.
    this.prefix = /^"(?:ERROR: )?([a-z-]+):/.exec(this.message)?.[1];
  }
}
