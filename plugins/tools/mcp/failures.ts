// The ways in which a request over HTTP fails. Each message is a clause about the server, such as "it answered 503".

/** The request may have run, and no answer came. */
export class NoAnswer extends Error {}

/** The request did not run. */
export class NotTaken extends Error {}

export class NeedsLogin extends NotTaken {
  constructor(name: string, why = "it needs you to sign in") {
    super(`${why}; use /mcp login ${name}, or \`annal mcp login ${name}\``);
  }
}

/** The project's code that a server runs is not as the user last accepted it. */
export class ChangedCode extends Error {}
