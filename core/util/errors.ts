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

const NO_DIRECTORY = "The working directory was removed, as a branch switch can do; cd to one that exists.";
const NO_ADDRESS_SPACE =
  "Node cannot reserve memory for WebAssembly, which its HTTP client needs too; lift the limit with `ulimit -v unlimited`, or set NODE_OPTIONS=--disable-wasm-trap-handler.";

/** Each WebAssembly module reserves about 10 GB of addresses, however little it uses. */
export const lacksAddressSpace = (error: unknown): boolean =>
  error instanceof RangeError && /^WebAssembly.*(out of|not allocate) memory/i.test(error.message);

export function messageOf(error: unknown): string {
  if (lacksAddressSpace(error) || (error instanceof Error && lacksAddressSpace(error.cause))) return NO_ADDRESS_SPACE;
  if (isOwnChunkMissing(error)) return REPLACED;
  if (codeOf(error) === "ENOENT" && (error as NodeJS.ErrnoException).syscall === "uv_cwd") return NO_DIRECTORY;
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
