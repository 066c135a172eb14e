import type { Home } from "../home.ts";
import type { LiveView } from "../memory/live-view.ts";
import type { Tree } from "../memory/tree.ts";
import type { ViewSizes } from "../memory/view.ts";
import type { ModelSource } from "../model/choice.ts";
import type { PluginContext } from "../plugin/api.ts";
import type { Registry } from "../plugin/registry.ts";
import type { World } from "../world.ts";
import type { Host } from "./host.ts";
import type { Live } from "./live.ts";
import type { Masker } from "./masking.ts";
import type { Session } from "./session.ts";
import { applySettings, type Settings } from "./settings.ts";

/** The part of the configuration that a host goes by. */
export interface HostConfig {
  settings: Settings;
  view: ViewSizes;
  /** Further attempts after a passing fault. */
  retries: number;
  idleSeconds: number;
  reviewer?: string;
  /** Overrides by a tool's name, which may end in `*`, and "always allow" rules by a tool's name. */
  permissions: { tools: Record<string, "allow" | "ask" | "deny">; rules: Record<string, string[]> };
}

/** What a process loads once, whatever sessions it opens. */
export interface Setup {
  home: Home;
  config: HostConfig;
  registry: Registry;
  models: ModelSource;
  credentialsFile: string;
  /** Finds every secret known at this moment. */
  masker: () => Masker;
  /** The sessions that this process has open, by id. A further client joins the host that is there. */
  hosts: Map<string, Host>;
  /** Puts newly loaded plugins into `registry`, and returns what was passed over. */
  reload: () => Promise<string[]>;
  /** Hears of each new host, a child's too. */
  onHost?: (host: Host) => void;
}

/** What an open session's parts share. */
export interface Runtime extends Setup {
  world: World;
  session: Session;
  tree: Tree;
  view: LiveView;
  live: Live;
}

/** What a client brings with each input. Only its `--mode` is journaled, as a limit. */
export interface Launch {
  /** With links resolved. */
  cwd: string;
  /** From the environment and the command line. */
  flags: Partial<Settings>;
  /** Someone can answer questions. */
  attended: boolean;
  /** The turn answers someone who is not the owner. */
  outsider?: boolean;
  /** How many parents the session's task has passed through. */
  depth?: number;
  /** The first of those parents. */
  root?: string;
  /** In a child: what the user wrote in the turn that it works for. */
  words?: string[];
  parent?: (plugin: string, signal: AbortSignal) => PluginContext;
}

export function settingsOf({ config, session }: Runtime, launch: Launch): Settings {
  return applySettings(applySettings(config.settings, session.choices.settings), launch.flags);
}
