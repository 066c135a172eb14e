// What a mode, and the owner's overrides, do with each tool.
import type { Effect, Tool } from "../plugin/api.ts";
import type { Registered } from "../plugin/registry.ts";
import type { ToolInfo } from "./client.ts";
import { rulesFor } from "./rules.ts";
import type { HostConfig, Runtime } from "./runtime.ts";
import type { Mode } from "./settings.ts";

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
function overrideFor({ name, partOf }: Tool, overrides: HostConfig["permissions"]["tools"]): string | undefined {
  if (Object.hasOwn(overrides, name)) return name;
  const matches = (key: string): boolean => key === partOf || (key.endsWith("*") && name.startsWith(key.slice(0, -1)));
  const patterns = Object.keys(overrides).filter(matches);
  return patterns.sort((a, b) => b.length - a.length)[0];
}

/** No override turns on what the mode has off. */
export function permissionOf(tool: Tool, mode: Mode, { permissions }: HostConfig): Permission {
  const permission = tool.chat && effectOf(tool) === "read" ? "runs" : BY_MODE[mode][effectOf(tool)];
  const override = overrideFor(tool, permissions.tools);
  if (override === undefined || permission === "off") return { permission };
  return { permission: BY_OVERRIDE[permissions.tools[override]!], override };
}

export function describeTools(tools: Registered<Tool>[], mode: Mode, config: HostConfig): ToolInfo[] {
  return tools.map(({ plugin, item: tool }) => {
    const { name, description, input } = tool;
    return { name, description, input, plugin, effect: effectOf(tool), ...permissionOf(tool, mode, config) };
  });
}

/** Adds to each tool that asks the rules under which it does not. */
export function withRules(tools: ToolInfo[], setup: Pick<Runtime, "home" | "config">, cwd: string): ToolInfo[] {
  return tools.map((tool) => {
    const rules = tool.permission === "asks" ? rulesFor(setup, cwd, tool.name) : [];
    return rules.length > 0 ? { ...tool, rules } : tool;
  });
}
