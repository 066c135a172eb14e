// A file in a folder of rules, as Claude Code, Cursor and Copilot keep them. Its front matter says where it applies.
import picomatch from "picomatch";
import QuickLRU from "quick-lru";
import { parseFrontMatter } from "../../lib/front-matter.ts";

/** A match takes time that grows steeply with the number of wildcards. */
const MOST_WILDCARDS = 6;

export interface Rule {
  text: string;
  /** Takes a path from the project's root. Without it, the rule always applies. */
  applies?(this: void, path: string): boolean;
}

/** The files are read before every request, and seldom change. */
const parsed = new QuickLRU<string, Rule>({ maxSize: 500 });

/** A list, or text with commas between the globs. A comma in braces is part of its glob. */
function globsIn(value: unknown): string[] {
  const written = [value].flat().filter((each) => typeof each === "string");
  const globs = written.flatMap((text) => text.match(/(?:\{[^{}]*\}|[^,])+/g) ?? []).map((glob) => glob.trim());
  const wild = globs.find((glob) => (glob.match(/\*+/g)?.length ?? 0) > MOST_WILDCARDS);
  if (wild) throw new Error(`the glob ${wild} has over ${MOST_WILDCARDS} wildcards.`);
  return globs.map((glob) => glob.replace(/^\.?\//, "").replace(/\/$/, "/**")).filter(Boolean);
}

function ruleIn(whole: string, path: string): Rule {
  const { fields = {}, body: text } = parseFrontMatter(whole);
  const globs = globsIn(fields.paths ?? fields.globs ?? fields.applyTo);
  if (String(fields.alwaysApply).toLowerCase() === "true" || globs.some((glob) => /^\*\*(\/\*)?$/.test(glob)))
    return { text };
  if (globs.length > 0) {
    // As in .gitignore, a glob with no slash matches at any depth. Parentheses stand for themselves, as in `app/(shop)`.
    const patterns = globs.map((glob) => (glob.includes("/") ? glob : `**/${glob}`).replace(/[()|]/g, "\\$&"));
    const matches = picomatch([...patterns, ...patterns.map((glob) => `${glob}/**`)], { dot: true, nonegate: true });
    return { text, applies: (each) => matches(each) };
  }
  if (fields.alwaysApply === undefined && !path.endsWith(".instructions.md")) return { text };
  // Cursor and Copilot leave such a rule for the agent to choose by its description, or else for the user to name.
  const { description } = fields;
  return {
    text: typeof description === "string" && description ? `Read this file when it applies: ${description}` : "",
  };
}

export function parseRule(whole: string, digest: string, path: string): Rule {
  const key = `${digest} ${path}`;
  if (!parsed.has(key)) parsed.set(key, ruleIn(whole, path));
  return parsed.get(key)!;
}
