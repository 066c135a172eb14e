// What a host and an attached client agree on. docs/extend/socket.md describes it for other clients.
import type { Environment, Settings } from "../../../core/index.ts";

/** Raise this only for a change that an older client could not ignore. */
export const PROTOCOL = 1;

/** Why a process holds a session, which decides when it serves others and when it leaves. */
export type Role = "brief" | "run" | "chat" | "serve";

export interface Hello {
  protocol: number;
  cwd: string;
  /** Further folders that its messages may work in. */
  folders?: string[];
  flags?: Partial<Settings>;
  /** The variables that its messages run with. Without them, they run with the host's. */
  env?: Environment;
  role?: Role;
}

export interface Welcome {
  protocol: number;
  session: string;
  pid: number;
  role: Role;
  /** The journal's length. Every later event is notified. */
  events: number;
  methods: string[];
  /** Says that the host has taken the client's `env`. */
  env?: true;
}

/** JSON-RPC's code for an error of the application. Its `data.code` is Annal's own. */
export const FAILED = -32000;

export function mismatch(host: unknown, client: unknown, pid: number): string {
  const versions = `speaks protocol ${String(host)}, and this one ${String(client)}`;
  return `The Annal that has this session open (process ${pid}) ${versions}; close it, and use one version for both.`;
}
