// Searches the tools that are not in the model's list.
import { byteLength, oneLine, plural } from "annal/plugin";
import { stem } from "porter2";
import { excerpt, shortList } from "../../lib/format.ts";
import type { Deferred } from "./look-up.ts";

const MOST_SHOWN = 5;
const MOST_NAMED = 20;
/** A word of a tool's name says more than one of its description. */
const NAME_WEIGHT = 3;
/** Room for the last line, which names further matches. */
const LAST_LINE_BYTES = 1500;

function wordsOf(text: string): Set<string> {
  const words =
    text
      .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  return new Set(words.map((word) => stem(word)));
}

/** The tools that have a word of the query, best first. A word counts for more the fewer tools have it. */
function ranked(tools: Deferred[], query: string): Deferred[] {
  const named = query.split(/[\s,]+/);
  const scored = tools.map((tool) => {
    const isNamed = named.some((word) => word === tool.name || tool.name === `mcp__${tool.server}__${word}`);
    const inText = wordsOf(`${tool.description} ${Object.keys(tool.input.properties ?? {}).join(" ")}`);
    return { tool, inName: wordsOf(tool.name.slice("mcp__".length)), inText, isNamed, score: 0 };
  });
  for (const word of wordsOf(query)) {
    const having = scored.filter(({ inName, inText }) => inName.has(word) || inText.has(word));
    const weight = Math.log(1 + tools.length / having.length);
    for (const each of having) each.score += weight * (each.inName.has(word) ? NAME_WEIGHT : 1);
  }
  return scored
    .filter(({ score, isNamed }) => score > 0 || isNamed)
    .sort((a, b) => Number(b.isNamed) - Number(a.isNamed) || b.score - a.score || a.inName.size - b.inName.size)
    .map(({ tool }) => tool);
}

/** The first texts that fit in `bytes`, and at least one. */
function fitting(texts: string[], bytes: number): string[] {
  return texts.filter((text, at) => (bytes -= byteLength(text) + 2) >= 0 || at === 0);
}

export function findTools(
  all: Deferred[],
  { query = "", server }: { query?: string; server?: string },
  bytes: number,
): string {
  const tools = server ? all.filter((tool) => tool.server === server) : all;
  if (tools.length === 0) {
    const servers = [...new Set(all.map((tool) => tool.server))].join(", ");
    throw new Error(`There are no tools to look up for "${server}". The servers that have some are ${servers}.`);
  }
  if (!query.trim()) {
    const lines = tools.map(({ name, description }) => `${name}: ${excerpt(oneLine(description), 80)}`);
    const shown = fitting(lines, bytes - LAST_LINE_BYTES);
    const more = shown.length < lines.length ? `, of which ${shown.length} are named` : "";
    return [...shown, `[${plural(lines.length, "tool")}${more}. A query gives their schemas.]`].join("\n");
  }
  const matches = ranked(tools, query);
  if (matches.length === 0) return "No tool matches. Try other words, or give no query to have them all named.";
  const entries = matches
    .slice(0, MOST_SHOWN)
    .map(({ name, description, input }) => `${name}\n${description}\nInput: ${JSON.stringify(input)}`);
  const shown = fitting(entries, bytes - LAST_LINE_BYTES);
  const others = matches.slice(shown.length).map(({ name }) => name);
  return [...shown, ...(others.length > 0 ? [`Other matches: ${shortList(others, MOST_NAMED)}`] : [])].join("\n\n");
}
