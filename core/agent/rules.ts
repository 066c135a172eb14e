// Stores the owner's "always allow" rules. Only a tool knows what its rules mean.
import { join } from "node:path";
import { AnnalError, messageOf } from "../util/errors.ts";
import { readJson, updateJson } from "../util/files.ts";
import { isObject } from "../util/json.ts";
import { projectKeyOf, projectRootOf } from "../api/repository.ts";
import type { AgentHome, Runtime } from "./runtime.ts";

/** By the tool's name. */
export type Rules = Record<string, string[]>;

/** Called after each change, so that a question which a new rule answers can close. */
export const onRulesChange = new Set<() => void>();
const isRules = (value: unknown): boolean =>
  isObject(value) &&
  Object.values(value).every((rules) => Array.isArray(rules) && rules.every((rule) => typeof rule === "string"));

const rulesOf = (rules: Rules, tool: string): string[] => (Object.hasOwn(rules, tool) ? rules[tool]! : []);

function withRulesFor(rules: Rules, tool: string, change: (held: string[]) => string[]): Rules {
  const changed = { ...rules, [tool]: [...new Set(change(rulesOf(rules, tool)))] };
  return Object.fromEntries(Object.entries(changed).filter(([, list]) => list.length > 0));
}

/** The rules accepted at a prompt, for one project. The file is read at each use, so changes apply at once. */
export class RememberedRules {
  readonly path: string;
  private readonly root: string;

  constructor(
    private readonly home: AgentHome,
    cwd: string,
  ) {
    this.path = join(home.path, "rules.json");
    this.root = projectRootOf(cwd);
  }

  all(): Rules {
    return this.checked(readJson(this.path))[projectKeyOf(this.root)] ?? {};
  }

  async change(tool: string, change: (held: string[]) => string[]): Promise<void> {
    await this.home.projects.register(this.root);
    const key = projectKeyOf(this.root);
    await updateJson(this.path, (held) => {
      const file = this.checked(held);
      return { ...file, [key]: withRulesFor(file[key] ?? {}, tool, change) };
    });
    for (const listener of onRulesChange) listener();
  }

  /** Moves the rules that are kept under the project's path to its repository. */
  async moveFromPath(): Promise<void> {
    await updateJson(this.path, (held) => {
      const { [this.root]: byPath = {}, ...file } = this.checked(held);
      const key = projectKeyOf(this.root);
      for (const [tool, rules] of Object.entries(byPath)) {
        file[key] = withRulesFor(file[key] ?? {}, tool, (own) => [...own, ...rules]);
      }
      return file;
    });
  }

  private checked(file: unknown = {}): Record<string, Rules> {
    if (isObject(file) && Object.values(file).every(isRules)) return file as Record<string, Rules>;
    throw new AnnalError("storage", `${this.path} is not a file of Annal's rules; restore it or move it away.`);
  }
}

/** The rules of the configuration, and those remembered for the project of `cwd`. */
export function rulesFor({ home, config }: Pick<Runtime, "home" | "config">, cwd: string, tool: string): string[] {
  const remembered = new RememberedRules(home, cwd).all();
  return [...new Set([...rulesOf(config.permissions.rules, tool), ...rulesOf(remembered, tool)])];
}

/** Saves rules that the user has accepted at a prompt, and tells them so. Returns whether they were saved. */
export async function remember({ home, live }: Runtime, cwd: string, tool: string, rules: string[]): Promise<boolean> {
  try {
    await new RememberedRules(home, cwd).change(tool, (held) => [...held, ...rules]);
    live.notice("info", `Remembered for this project; \`annal config forget ${tool} RULE\` takes it back.`);
    return true;
  } catch (error) {
    live.notice("warning", `Only this call is allowed, as the rule was not saved: ${messageOf(error)}`);
    return false;
  }
}
