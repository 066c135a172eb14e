// The type through which a plugin reads its project's other sessions on this machine.
import type { Parent } from "../session/events.ts";
import type { Json, JsonObject } from "../util/json.ts";

export interface OtherSession {
  session: string;
  parent?: Parent;
  /** How many messages it has, as the list of sessions shows it. */
  messages: number;
  /** Runs a query there. A closed session is opened for each call. Undefined if the chat is kept from the model. */
  query<Result>(name: string, input?: JsonObject, signal?: AbortSignal): Promise<Result | undefined>;
  /** What this plugin last gave to `store.setBackedUp` there. It reads only a file, so it needs no host. */
  backedUp<Value extends Json>(key: string): Value | undefined;
}
