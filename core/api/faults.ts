// Makes and classifies the errors that a provider throws.
import { type Fault, faultOf } from "../session/model.ts";
import type { ProviderFailure, ServerError } from "./provider.ts";

export function failure(fault: Fault, message: string): ProviderFailure {
  return Object.assign(new Error(message), { fault });
}

export function serverError(status: number, words: string, code?: string): ServerError {
  return Object.assign(new Error(words), { status, code });
}

/** Whether the same request might be accepted with other content. */
export function mayBeContent(error: unknown): boolean {
  return (
    faultOf(error) === "rejected" || (faultOf(error) === "lasting" && (error as ProviderFailure).isInvalid === true)
  );
}
