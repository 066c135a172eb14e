// Annal's error class, and helpers for reading any error.
/** Stable: programs branch on these, and the CLI maps them to exit statuses. */
export type ErrorCode =
  | "usage"
  | "input"
  | "not-found"
  | "config"
  | "plugin"
  | "locked"
  | "read-only"
  | "newer-format"
  | "storage"
  | "damaged"
  | "unverified"
  | "diverged"
  | "remote"
  | "outcome-unknown"
  | "turn-failed"
  | "spending-cap"
  | "closed";

/** The message is one sentence for the user: the cause, and the way out. */
export class AnnalError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Thrown by any use of a session once its host has begun to close. */
export const CLOSED = new AnnalError("closed", "Annal was closed.");

const REPLACED = "Annal was upgraded or rebuilt while it ran; quit and start it again, and the chat goes on.";

/** Chunks of the program load on first use, and an upgrade replaces them with files of other names. */
function isOwnChunkMissing(error: unknown): boolean {
  return codeOf(error) === "ENOENT" && String(error).includes(`'${import.meta.dirname}/`);
}

export function messageOf(error: unknown): string {
  if (isOwnChunkMissing(error)) return REPLACED;
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or library error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** Returns undefined if `hook` throws. */
export function quietly<Result>(hook: () => Result): Result | undefined {
  try {
    return hook();
  } catch {
    return undefined;
  }
}
