// The types of what the agent needs from its host and from the process.
import type { Client } from "../api/client.ts";
import type { Live } from "../api/live.ts";
import type { MainChat } from "../api/main-chat.ts";
import type { OtherSession } from "../api/other-sessions.ts";
import type { PluginContext } from "../api/plugin-context.ts";
import type { Caller } from "../api/types.ts";
import type { Sealer } from "../journal/seal.ts";
import { Planner } from "./layout.ts";
import type { LiveView } from "../memory/live-view.ts";
import { SummaryQueue } from "../memory/summary-queue.ts";
import type { Tree } from "../memory/tree.ts";
import type { ViewSizes } from "../memory/view.ts";
import type { Bodies } from "../session/events.ts";
import type { Masker } from "../session/masking.ts";
import type { Session } from "../session/session.ts";
import type { Settings } from "../session/settings.ts";
import type { World } from "../util/world.ts";
import type { ModelSource } from "./models.ts";
import type { Listener, Registry } from "./registry.ts";

/** The part of the configuration that a host goes by. */
export interface HostConfig {
  settings: Settings;
  /** Those of the settings that the project's own file makes. The rest are the user's defaults for every chat. */
  projectChoices: Pick<Settings, "model" | "compactor">;
  view: ViewSizes;
  /** A new turn goes on in the last context while that has grown by less than this. */
  warmBytes: number;
  /** Further attempts after a passing fault. */
  retries: number;
  idleSeconds: number;
  reviewer?: string;
  /** Overrides by a tool's name, which may end in `*`, and "always allow" rules by a tool's name. */
  permissions: {
    tools: Record<string, "allow" | "ask" | "deny">;
    rules: Record<string, string[]>;
    /** False turns the sandbox off. */
    sandbox?: boolean;
  };
}

export type Environment = Record<string, string | undefined>;

/** What the agent needs of Annal's own folder. */
export interface AgentHome {
  path: string;
  world: World;
  projects: PluginContext["projects"] & { register(root: string): Promise<void> };
  has(session: string): boolean;
  sealerOf(session: string): Sealer;
  writerSealerOf(session: string): Sealer;
  create(project: string, body: Bodies["session.created"]): Promise<Session>;
}

/** What a process loads once, whatever sessions it opens. */
export interface AgentSetup {
  home: AgentHome;
  /** The configuration of the current launch. `trustedFiles` are all the files that the project's plugins load. */
  configuration(this: void): { config: HostConfig; credentialsFile: string; trustedFiles: string[] };
  /** This process's own environment. */
  environment: Environment;
  /** Runs `work`, and all that it starts, with the launch's environment, keys and configuration. */
  runAs<Result>(this: void, launch: Launch, work: () => Result): Result;
  /** Reloads what has changed. Call it within `runAs`. It throws if a turn must not go on, as when trust lapses. */
  refresh(this: void, launch: Launch): Promise<void>;
  /** Shows a text to the user when no client is listening. */
  tell(this: void, text: string): void;
  registry: Registry;
  models: ModelSource;
  /** Finds every secret known at this moment. */
  masker: () => Masker;
  /** Puts newly loaded plugins into `registry`, and returns what was passed over. */
  reload: () => Promise<string[]>;
}

/** What an open session's parts share. */
export interface Runtime extends AgentSetup {
  readonly config: HostConfig;
  world: World;
  session: Session;
  tree: Tree;
  view: LiveView;
  live: Live;
  planner: Planner;
  summaries: SummaryQueue;
  /** Aborts when the session's store closes. */
  readonly signal: AbortSignal;
  contextFor(plugin: string, launch: Launch, signal: AbortSignal): PluginContext;
  mainChatFor(plugin: string, launch: Launch, signal: AbortSignal): MainChat | undefined;
  otherSessionsFor(plugin: string, launch: Launch, signal: AbortSignal, forModel: boolean): OtherSession[];
  /** It is a side session whose contexts begin with the main chat's view. */
  readonly borrowsView: boolean;
  /** Fetches the reports that side sessions could not send. */
  collectReports(launch: Launch): Promise<void>;
  /** Returns what each listener returned. One that throws is reported once. `more` is added to their contexts. */
  tellPlugins(when: Listener["when"], launch: Launch, signal: AbortSignal, more?: object): Promise<unknown[]>;
  warnOnce(text: string): void;
  /** Whether a queued input may steer the turn that runs with this launch. */
  mayJoin(input: string, turn: Launch): boolean;
  /** Hosts a child's session in this process. */
  openChild(session: Session, launch: Launch): Client;
}

/** The directory, flags and environment that a client's inputs run with. */
export interface Launch extends Caller {
  /** Its terminal's variables, if they are not this process's. They are never journaled. */
  env?: Environment;
  /** The client does not wait for its input's turn. */
  leaves?: boolean;
  /** The turn answers someone who is not the owner. */
  outsider?: boolean;
  /** How many ancestors a child session has. */
  depth?: number;
  /** The topmost of those ancestors. */
  root?: string;
  /** In a child: what the user wrote in the turn that it works for. */
  words?: string[];
  /** In a child: checks the spending cap of the session that pays for it. */
  maySpend?: () => Promise<boolean>;
  parent?: (plugin: string, signal: AbortSignal) => PluginContext;
}
