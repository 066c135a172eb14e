import type { Fault } from "../session/model.ts";
import type { ProviderFailure, ServerError } from "./provider.ts";

export function failure(fault: Fault, message: string): ProviderFailure {
  return Object.assign(new Error(message), { fault });
}

export function serverError(status: number, words: string, code?: string): ServerError {
  return Object.assign(new Error(words), { status, code });
}
