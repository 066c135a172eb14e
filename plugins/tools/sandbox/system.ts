// What the sandbox needs of an operating system.
import type { Socket } from "node:net";
import type { ProcessSpec } from "annal/plugin";
import type { Layout } from "./layout.ts";
import type { SessionFolder } from "./scratch.ts";

/** One session's sandboxes. */
export interface Enclosure {
  /** The temporary folder, as commands see it. */
  temporary: string;
  /** The port on which commands reach the proxy. */
  proxyPort: number;
  /** False once it can start no more commands. */
  readonly isOpen: boolean;
  /** `ports` are those of the user's own loopback servers that the command may reach, until `ended` aborts. */
  wrap(process: ProcessSpec, layout: Layout, ports: number[], ended: AbortSignal): Promise<ProcessSpec>;
  /** Lets the user reach the servers that commands start, until `ended` aborts. */
  publish(ended: AbortSignal, tell: (text: string) => void): void;
  close(): void;
}

/** In each method, `folders` are those that commands can write, where no program may be looked for. */
export interface System {
  /** Why no sandbox can start, and how to mend that. */
  problem(folders: string[]): Promise<string | undefined>;
  /** Whether it can guard thousands of files at a cost that a command can bear. */
  guardsInBulk?(folders: string[]): Promise<boolean>;
  open(folder: SessionFolder, folders: string[], onProxyClient: (socket: Socket) => void): Promise<Enclosure>;
}
