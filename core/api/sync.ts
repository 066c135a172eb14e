// The types of sync that clients and methods see. Sync itself is in bin/services/sync.

export type SyncRequest =
  /** With `check`, all that a remote holds is read again, and whatever it lost is sent again. */
  | { action: "push"; url?: string; check?: boolean; confirmed?: boolean }
  /** `link` adds its remotes and its head. With `follow`, it ends only when the host closes. */
  | { action: "pull"; link?: string; follow?: boolean }
  | { action: "link"; write?: boolean }
  | { action: "status" }
  /** Lets the chat go on without the events that are known to be missing. */
  | { action: "skip" }
  | { action: "forget"; url: string };

export interface SyncResult {
  /** Events that a remote lacked, and events that this machine lacked. */
  sent?: number;
  received?: number;
  link?: string;
  /** Missing if the session has no remote. */
  status?: SyncStatus;
  /** Nothing was done. If the user agrees, send the request again with `confirmed`. */
  question?: string;
}

export interface SyncStatus {
  doing: "nothing" | "pulling" | "pushing";
  /** In events. A pull may not know its total. */
  progress?: { done: number; total?: number; waiting?: string };
  /** Events that some remote is not known to hold. */
  unpushed: number;
  /** Events that are known to exist, and that no remote has given. */
  missing: number;
  /** `events` is how many it holds, and `synced` when it last answered. */
  remotes: { url: string; events: number; synced?: string; problem?: string }[];
}

/** The sync service of a host whose session has a remote. */
export interface Sync {
  readonly status: SyncStatus | undefined;
  /** The inputs that are kept out of the journal until a pull has ended. */
  readonly held: { id: string; text: string; steer: boolean }[];
  /** Runs `write` once nothing is being pulled, and first pulls if another machine may have written. */
  afterPull<Result>(write: () => Promise<Result>): Promise<Result>;
  /** Throws if another machine is known to have written something that is not here. */
  requireComplete(): void;
  /** Resolves once this input, or else all that can be, has reached the queue. */
  queued(input?: string): Promise<void>;
  takeBack(inputs: string[]): Promise<void>;
}
