// The type of a client, which is all that an interface holds of a session, and helpers for using one.
import { randomBytes } from "node:crypto";
import type { Method } from "./method.ts";
import { METHODS } from "./methods.ts";
import type { Notification } from "./types.ts";

type Table = typeof METHODS;
export type MethodName = keyof Table;

/** One function for each row of the method table. */
export type Methods = {
  [Name in MethodName]: Table[Name] extends Method<infer Params, infer Result>
    ? {} extends Params
      ? (params?: Params) => Promise<Result>
      : (params: Params) => Promise<Result>
    : never;
};

export interface Client extends Methods {
  readonly session: string;
  /** Returns the function that ends the subscription. */
  subscribe(listener: (notification: Notification) => void): () => void;
  /** The last client to close suspends the work, which the next opening resumes. */
  close(): Promise<void>;
}

/** An input id holds the process id, so that the next host can tell whether its sender is still running. */
export const newInputId = (): string => `${process.pid}-${randomBytes(8).toString("hex")}`;

/** Yields every item of `client.events` or `client.messages` in a range, a page at a time. */
export async function* paged<Item>(
  readPage: (page: { from: number; limit: number }) => Promise<Item[]>,
  from: number,
  until: number,
): AsyncGenerator<Item[]> {
  for (let next = from; next < until;) {
    const page = await readPage({ from: next, limit: Math.min(500, until - next) });
    if (page.length === 0) return;
    yield page;
    next += page.length;
  }
}

export function methodsOf(call: (name: string, params?: unknown) => Promise<unknown>): Methods {
  const entries = Object.keys(METHODS).map((name) => [name, (params?: unknown) => call(name, params)]);
  return Object.fromEntries(entries) as Methods;
}
