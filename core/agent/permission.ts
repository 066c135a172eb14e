// Works out whether a tool runs, asks or is off, from the mode and the owner's overrides.
import type { Tool } from "../api/tool.ts";
import type { ToolInfo } from "../api/types.ts";
import type { Effect } from "../session/model.ts";
import type { Mode } from "../session/settings.ts";
import type { Registered, Registry } from "./registry.ts";
import { rulesFor } from "./rules.ts";
import type { HostConfig, Runtime } from "./runtime.ts";

type Permission = Pick<ToolInfo, "permission" | "override">;

const BY_MODE: Record<Mode, Record<Effect, ToolInfo["permission"]>> = {
  chat: { read: "off", edit: "off", execute: "off", delegate: "off" },
  plan: { read: "runs", edit: "off", execute: "off", delegate: "runs" },
  review: { read: "runs", edit: "runs", execute: "asks", delegate: "asks" },
  approve: { read: "runs", edit: "asks", execute: "asks", delegate: "asks" },
  auto: { read: "runs", edit: "runs", execute: "runs", delegate: "runs" },
};

const BY_OVERRIDE = { allow: "runs", ask: "asks", deny: "off" } as const;

export const effectOf = (tool: Tool): Effect => tool.effect ?? "execute";

/** The tool's own name wins, and then the longest pattern. The tool that it is part of counts as a pattern. */
function overrideFor(tool: Tool, overrides: HostConfig["permissions"]["tools"]): string | undefined {
  if (Object.hasOwn(overrides, tool.name)) return tool.name;
  const patterns = Object.keys(overrides).filter((key) => matches(key, tool));
  return patterns.sort((a, b) => b.length - a.length)[0];
}

function matches(key: string, { name, partOf }: Tool): boolean {
  return key === name || key === partOf || (key.endsWith("*") && name.startsWith(key.slice(0, -1)));
}

/** What a sandbox makes of a tool's calls, in place of the mode. */
export type BySandbox = "runs" | "asks" | undefined;

/** No override turns on what the mode has off. */
export function permissionOf(tool: Tool, mode: Mode, { permissions }: HostConfig, bySandbox?: BySandbox): Permission {
  const byMode = tool.chat && effectOf(tool) === "read" ? "runs" : BY_MODE[mode][effectOf(tool)];
  const permission = bySandbox ?? (tool.consent && byMode === "runs" && mode !== "auto" ? "asks" : byMode);
  const override = overrideFor(tool, permissions.tools);
  if (override === undefined || permission === "off") return { permission };
  return { permission: BY_OVERRIDE[permissions.tools[override]!], override };
}

/** The permission for one call: the tool's own, or a stricter override of another tool whose job the call does. */
export async function permissionOfCall(
  tool: Tool,
  mode: Mode,
  { config, registry }: { config: HostConfig; registry: Registry },
  overlaps: (other: Registered<Tool>) => Promise<boolean>,
  bySandbox?: BySandbox,
): Promise<Permission> {
  let strictest = permissionOf(tool, mode, config, bySandbox);
  for (const other of registry.all("tool")) {
    const override = overrideFor(other.item, config.permissions.tools);
    // A pattern that matches both tools has already been weighed against this tool's own override.
    if (override === undefined || matches(override, tool) || strictest.permission === "off") continue;
    const permission = BY_OVERRIDE[config.permissions.tools[override]!];
    if (permission !== "runs" && (await overlaps(other))) strictest = { permission, override };
  }
  return strictest;
}

export function describeTools(
  tools: (Registered<Tool> & { bySandbox?: BySandbox })[],
  mode: Mode,
  config: HostConfig,
): ToolInfo[] {
  return tools.map(({ plugin, item: tool, bySandbox }) => {
    const { name, description, input } = tool;
    const sandboxed = bySandbox === "runs" && { sandboxed: true as const };
    return {
      name,
      description,
      input,
      plugin,
      effect: effectOf(tool),
      ...permissionOf(tool, mode, config, bySandbox),
      ...sandboxed,
    };
  });
}

/** Adds to each tool that asks the rules under which it does not. */
export function withRules(tools: ToolInfo[], setup: Pick<Runtime, "home" | "config">, cwd: string): ToolInfo[] {
  return tools.map((tool) => {
    const rules = tool.permission === "asks" ? rulesFor(setup, cwd, tool.name) : [];
    return rules.length > 0 ? { ...tool, rules } : tool;
  });
}
