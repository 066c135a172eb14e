// Changes the user's tool overrides and permission rules.
import { AnnalError, RememberedRules, SANDBOX_RULES } from "../../../core/index.ts";
import { normalHost, readGrants } from "../../../plugins/lib/sandbox-grants.ts";
import { wordsOfRule } from "../../../plugins/tools/shell/rules.ts";
import type { LoadedSetup } from "../setup/load.ts";
import { editConfig, valueAt, withValue } from "./edit.ts";

const overridePath = (tool: string): string[] => ["permissions", "tools", tool];
const rulesPath = (tool: string): string[] => ["permissions", "rules", tool];

function configuredRules(values: unknown, tool: string): unknown[] {
  const rules = valueAt(values, rulesPath(tool));
  return Array.isArray(rules) ? rules : [];
}

/** Returns the path of the changed file. */
export function setOverride(home: string, tool: string, override: string): Promise<string> {
  return editConfig(home, (values) => withValue(values, overridePath(tool), override));
}

/** Returns a notice if an override for `tool` matches no tool, or covers more tools than it names. */
export function noticeOfOverride({ registry }: LoadedSetup, tool: string): string | undefined {
  const tools = registry.items("tool");
  if (!tools.some(({ name }) => (tool.endsWith("*") ? name.startsWith(tool.slice(0, -1)) : name === tool))) {
    return `No tool that is loaded here matches ${tool}; unless it is an MCP server's, check it with \`annal tools\`.`;
  }
  const parts = tools.filter(({ partOf }) => partOf === tool).map(({ name }) => name);
  return parts.length > 0 ? `This covers ${parts.join(", ")} too.` : undefined;
}

/** Returns the path of the changed file. */
export async function addRule(setup: LoadedSetup, tool: string, rule: string): Promise<string> {
  if (tool === SANDBOX_RULES) readGrants([rule]);
  else await checkToolRule(setup, tool, rule);
  return editConfig(setup.home.path, (values) =>
    withValue(values, rulesPath(tool), [...new Set([...configuredRules(values, tool), rule])]),
  );
}

async function checkToolRule(setup: LoadedSetup, tool: string, rule: string): Promise<void> {
  const found = setup.registry.find("tool", tool);
  if (!found?.item.cover && !found?.item.consent) {
    const cause = found ? `${tool} takes no rules` : `There is no tool "${tool}"`;
    throw new AnnalError("usage", `${cause}; \`annal config allow TOOL\` allows all calls of one in \`annal tools\`.`);
  }
  const { partOf } = found.item;
  if (partOf) throw new AnnalError("usage", `${tool} goes by the rules of ${partOf}; give the rule to that.`);
  if (found.plugin === "annal.web" && tool === "fetch") normalHost(rule.replace(/^private /, ""));
  if (found.plugin === "shell") await wordsOfRule(rule);
}

/** Removes one rule, or else the tool's override and all its rules. Returns the files that held any of it. */
export async function forget(setup: LoadedSetup, project: string, tool: string, rule?: string): Promise<string[]> {
  const isKept = (held: unknown): boolean => rule !== undefined && held !== rule;
  const files: string[] = [];
  const remembered = new RememberedRules(setup.home, project);
  if (!((valueAt(remembered.all(), [tool]) ?? []) as string[]).every(isKept)) {
    await remembered.change(tool, (held) => held.filter(isKept));
    files.push(remembered.path);
  }

  const own = setup.configuration().configFiles.find(({ origin }) => origin === "user")?.values;
  const hasOverride = rule === undefined && valueAt(own, overridePath(tool)) !== undefined;
  if (hasOverride || !configuredRules(own, tool).every(isKept)) {
    const file = await editConfig(setup.home.path, (values) => {
      const kept = configuredRules(values, tool).filter(isKept);
      const changed = withValue(values, rulesPath(tool), kept.length > 0 ? kept : undefined);
      return hasOverride ? withValue(changed, overridePath(tool), undefined) : changed;
    });
    files.push(file);
  }
  if (files.length > 0) return files;
  const what = rule === undefined ? "no override or rule" : `no rule "${rule}"`;
  throw new AnnalError("not-found", `There is ${what} for ${tool} here; \`annal config\` shows what there is.`);
}
