import type { Fault, ProviderFailure, ServerError } from "./provider.ts";

export function failure(fault: Fault, message: string): ProviderFailure {
  return Object.assign(new Error(message), { fault });
}

export function serverError(status: number, words: string, code?: string): ServerError {
  return Object.assign(new Error(words), { status, code });
}

export function faultOf(error: unknown): Fault | undefined {
  return error instanceof Error ? (error as Partial<ProviderFailure>).fault : undefined;
}

/** Whether the same request might be taken with other content. */
export function mayBeContent(error: unknown): boolean {
  return (
    faultOf(error) === "rejected" || (faultOf(error) === "lasting" && (error as ProviderFailure).isInvalid === true)
  );
}
