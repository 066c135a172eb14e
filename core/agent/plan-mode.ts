// Remembers the mode that `plan` took the place of, so that leaving it never widens what runs unasked.
import { checkSettings } from "../api/parse-settings.ts";
import type { PluginContext } from "../api/plugin-context.ts";
import { type PluginStore, pluginStoreOf } from "../api/plugin-store.ts";
import { applySettings, isStricter, type Mode } from "../session/settings.ts";
import { settingsOf } from "./chat-settings.ts";
import type { Launch, Runtime } from "./runtime.ts";

/** The mode that was in effect, and the one that the session had saved. */
type Before = { mode: Mode; saved: Mode | null };

const BEFORE = "mode before planning";

/** The record is local, so that no pulled journal can name the mode to go on in. */
const storeOf = ({ home, session }: Runtime): PluginStore => pluginStoreOf(home.path, session.journal, "planning");

/** Call it just before a client's change of mode is journaled. */
export function noteModeChange(host: Runtime, launch: Launch, to: Mode | null): Promise<void> {
  const { mode } = settingsOf(host, launch);
  const saved = host.session.choices.settings.mode ?? null;
  if (to !== "plan") return storeOf(host).delete(BEFORE);
  if (saved === "plan" && mode === "plan") return Promise.resolve();
  return storeOf(host).set(BEFORE, { mode: mode === "plan" ? modeWithoutFlag(host, launch) : mode, saved });
}

function modeWithoutFlag(host: Runtime, launch: Launch): Mode {
  return settingsOf(host, { ...launch, flags: applySettings(launch.flags, { mode: null }) }).mode;
}

async function before(host: Runtime, launch: Launch): Promise<Before> {
  const saved = host.session.choices.settings.mode ?? null;
  if (saved !== "plan") return { mode: modeWithoutFlag(host, launch), saved };
  return (await storeOf(host).get<Before>(BEFORE)) ?? { mode: "plan", saved: null };
}

export function planModeOf(host: Runtime, launch: Launch): PluginContext["planMode"] {
  if (launch.parent || launch.outsider) return undefined;
  return {
    async modesAfter() {
      const had = await before(host, launch);
      // An `auto` that came from a flag must not outlast its launch.
      const mode = had.mode === "auto" ? (had.saved ?? host.config.settings.mode) : had.mode;
      if (mode === "plan") return ["approve", "review"];
      return isStricter(mode, "review") ? [mode, mode === "chat" ? "approve" : "review"] : [mode, "approve"];
    },
    async leave(mode) {
      const { session } = host;
      checkSettings({ mode });
      const { saved } = await before(host, launch);
      delete launch.flags.mode;
      session.append("settings", { mode: saved === "plan" ? null : saved });
      if (settingsOf(host, launch).mode !== mode) session.append("settings", { mode });
      await Promise.all([storeOf(host).delete(BEFORE), session.durable()]);
    },
  };
}
