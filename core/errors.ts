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

/** What any use of a session meets once its host has begun to close. */
export const CLOSED = new AnnalError("closed", "Annal was closed.");

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or library error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}
