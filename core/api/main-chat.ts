// The type through which a plugin in any of a project's sessions reaches the project's main chat.
import type { BorrowedLine } from "../session/events.ts";
import type { Json, JsonObject } from "../util/json.ts";

/**
 * The main chat is the project's current chat, if that is private and can be written here, and otherwise the last one
 * that was. It may be this session, be open in any process, or be closed. A closed one is opened for each call, and
 * others wait meanwhile, so keep calls short.
 */
export interface MainChat {
  /** Missing until the project has one. */
  session?: string;
  /**
   * Runs a query there, or resolves to undefined if there is no main chat yet. Set `forModel` if its messages are to be
   * shown to this session's model. The query's `messages` then mark what is `leftOut`, and a chat that has stayed on
   * the user's own server gives a hosted model no answer.
   */
  query<Result>(
    name: string,
    input?: JsonObject,
    options?: { forModel?: boolean; signal?: AbortSignal },
  ): Promise<Result | undefined>;
  /** Its view in up to `bytes`, as this session's model may see it. Undefined if that model gets no answer. */
  view(bytes: number, signal?: AbortSignal): Promise<BorrowedLine[] | undefined>;
  /** Runs a mutation there, once. It makes the main chat if there is none. */
  mutate<Result>(name: string, input?: JsonObject): Promise<Result>;
  /** What this plugin last gave to `store.setBackedUp` there. It reads only a file, so it needs no host. */
  backedUp<Value extends Json>(key: string): Value | undefined;
}
