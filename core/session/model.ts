// The types of a conversation with a model, free of any vendor's format.
import type { JsonObject } from "../util/json.ts";

export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema for an object. */
  input: JsonObject;
}

/** The parts of an entry, joined with nothing between them, are its text. None is blank. */
export interface Part {
  text: string;
  /** A cache point follows this part. Two more are implied: after the system prompt, and at the request's end. */
  cache?: true;
}

/** A PNG, a JPEG or a PDF, in base64. A provider gets only the kinds that its `ModelInfo` names. */
export interface ModelFile {
  name: string;
  type: string;
  data: string;
}

export interface Call {
  id: string;
  name: string;
  /** JSON as the model wrote it, which may be malformed. Core checks it. */
  arguments: string;
}

export type Entry =
  | { role: "user"; parts: Part[]; files?: ModelFile[] }
  | { role: "assistant"; text: string; calls: Call[]; replay?: unknown }
  | { role: "tool"; callId: string; text: string; failed: boolean; files?: ModelFile[] };

/** In tokens. `input` leaves out what was read from or written to the cache. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** In US dollars. Give it only if the provider reports it, or bills nothing; core estimates it from `price`. */
  cost?: number;
  /** Set by core: the cost comes from a price list. */
  estimated?: true;
}

/**
 * `passing` is tried again, `lasting` ends the turn, and `overflow` goes on in a fresh context. `rejected` means that
 * the vendor will not take the content of a message: the turn ends, and later requests leave that content out.
 */
export type Fault = "passing" | "lasting" | "overflow" | "rejected";

/** `delegate` only starts child sessions, which have the same mode. So `plan` mode allows it. */
export const EFFECTS = ["read", "edit", "execute", "delegate"] as const;
export type Effect = (typeof EFFECTS)[number];

export const providerOf = (model: string): string => model.split("/")[0]!;

export function faultOf(error: unknown): Fault | undefined {
  return error instanceof Error ? (error as { fault?: Fault }).fault : undefined;
}
