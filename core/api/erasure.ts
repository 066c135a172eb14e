// The types of erasure that clients and plugins see. Erasure itself is in bin/services/erase.
import type { Kind, Message } from "../session/events.ts";

/** What the user asks to erase: texts, or a whole message of this session. */
export interface EraseRequest {
  texts?: string[];
  message?: number;
}

/** A message that goes whole. `sessions` are its own and that one's forks, where it has the same id. */
export interface ErasedMessage extends Pick<Message, "id" | "kind" | "date" | "text"> {
  sessions: string[];
  /** It was copied from a branch that lost, so that branch's fork and the chat that went on have it under different ids. */
  copied?: boolean;
}

/** What every session of the project is to lose. It holds the text, so it is only ever stored sealed. */
export interface EraseTarget {
  texts: string[];
  messages: ErasedMessage[];
}

/** An event that holds the text. `excerpt` shows the place as it will be afterwards. */
export interface Occurrence {
  seq: number;
  type: string;
  date: string;
  message?: { id: number; kind: Kind };
  excerpt: string;
}

export interface Occurrences {
  /** How many events of each type hold it. */
  counts: Record<string, number>;
  /** The first few, messages before other events. */
  first: Occurrence[];
  /** How many other messages say the same as one that goes whole. They stay. */
  alike: number;
  /** Its events cannot be changed here, since its writer key is elsewhere. */
  readOnly: boolean;
}

/** A text in a project's journals that would be masked today. Only `texts` reveals it. */
export interface LikelySecret {
  /** What to erase: the value, the parts of it that were found alone, or the lines of a private key. */
  texts: string[];
  /** Its kind or its length. */
  label: string;
  /** In how many events it was recognised. */
  events: number;
  sessions: { session: string; title?: string }[];
  first: Occurrence;
}

export interface SecretsFound {
  secrets: LikelySecret[];
  unsearched: { session: string; title?: string; problem: string }[];
}

/** What became of a remote's old packs. Unless it is `clean`, a later push tries again. */
export interface RemoteErased {
  url: string;
  /**
   * `kept`: it was asked to remove them, and still gives them. `cannot-remove`: its transport has no `remove`, or this
   * machine only reads it. `unreachable`: the push failed, and `problem` says why.
   */
  outcome: "clean" | "kept" | "cannot-remove" | "unreachable";
  problem?: string;
}

export interface SessionErased {
  /** How many events became stand-ins. */
  events: number;
  /** How many events still hold the text, since the session is read-only here. */
  kept: number;
  /** The providers that the session has been sent to. */
  providers: string[];
  /** A turn is running there, and the erasure follows it. */
  waiting?: true;
  /** Missing if no remote of the session can have had an erased text. A child's packs count with those of its chat. */
  remotes?: RemoteErased[];
}

/** One entry for each session of the project, this one first. One that could not be opened has a `problem`. */
export type BySession<Result> = ({ session: string; title?: string } & (Result | { problem: string }))[];

/** What a plugin needs to take an erased text out of the files and values that it keeps. */
export interface Erasing {
  /** The text with marks in the place of whatever is being erased. */
  erase(this: void, text: string): string;
  holds(this: void, data: string | Uint8Array): boolean;
  /** The messages that go whole, from any session of the project. */
  messages: ErasedMessage[];
  /** Events of this session have changed, so an index of them is out of date. */
  changed: boolean;
}

/** A host's erasure service. */
export interface Eraser {
  find(request: EraseRequest): Promise<BySession<Occurrences>>;
  erase(request: EraseRequest): Promise<BySession<SessionErased>>;
  findHere(target: EraseTarget): Promise<Occurrences>;
  findSecrets(): Promise<SecretsFound>;
  findSecretsHere(): Promise<{ secrets: LikelySecret[] }>;
  /** Carries out the erasures that are due in this session. */
  finish(): Promise<SessionErased>;
  /** Does so in the whole project. A failure becomes a warning. */
  finishAll(): Promise<void>;
  /** Does so in the other sessions alone. */
  finishElsewhere(): Promise<void>;
  /** Has this session's remotes lose what was erased. Undefined if none can have had it. */
  push(): Promise<RemoteErased[] | undefined>;
}
