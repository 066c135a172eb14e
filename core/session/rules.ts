// The owner's "always allow" rules. Only a tool knows what its rules mean.
import { join } from "node:path";
import { AnnalError } from "../errors.ts";
import { readJson, writeJson } from "../files.ts";
import { type Home, projectRootOf } from "../home.ts";
import { isObject } from "../journal/event.ts";
import type { Setup } from "./runtime.ts";

/** By the tool's name. */
export type Rules = Record<string, string[]>;

/** Called after each change, so that a question which a new rule answers can close. */
export const onRulesChange = new Set<() => void>();
/** Two children may be answered at once. */
let lastChange: Promise<unknown> = Promise.resolve();

const isRules = (value: unknown): boolean =>
  isObject(value) &&
  Object.values(value).every((rules) => Array.isArray(rules) && rules.every((rule) => typeof rule === "string"));

const rulesOf = (rules: Rules, tool: string): string[] => (Object.hasOwn(rules, tool) ? rules[tool]! : []);

/** Those given at the prompt, for one project. The file is read at each use, so a change holds at once everywhere. */
export class RememberedRules {
  readonly path: string;
  private readonly project: string;

  constructor(home: Home, cwd: string) {
    this.path = join(home.path, "rules.json");
    this.project = projectRootOf(cwd);
  }

  all(): Rules {
    return this.byProject()[this.project] ?? {};
  }

  change(tool: string, change: (held: string[]) => string[]): Promise<void> {
    const changed = lastChange.then(async () => {
      const rules = { ...this.all(), [tool]: [...new Set(change(rulesOf(this.all(), tool)))] };
      const kept = Object.fromEntries(Object.entries(rules).filter(([, list]) => list.length > 0));
      await writeJson(this.path, { ...this.byProject(), [this.project]: kept });
      for (const listener of onRulesChange) listener();
    });
    lastChange = changed.catch(() => {});
    return changed;
  }

  private byProject(): Record<string, Rules> {
    const file = readJson<Record<string, Rules>>(this.path) ?? {};
    if (isObject(file) && Object.values(file).every(isRules)) return file;
    throw new AnnalError("storage", `${this.path} is not a file of Annal's rules; restore it or move it away.`);
  }
}

/** The configuration's, and those remembered for the project of `cwd`. */
export function rulesFor({ home, config }: Setup, cwd: string, tool: string): string[] {
  const remembered = new RememberedRules(home, cwd).all();
  return [...new Set([...rulesOf(config.permissions.rules, tool), ...rulesOf(remembered, tool)])];
}
