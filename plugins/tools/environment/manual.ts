// Searches and reads the manual that ships with Annal. Its list of commands is generated from the commands themselves.
import { existsSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { byteLength, startOf, type Tool } from "annal/plugin";
import { objectSchema } from "../../lib/tool-schema.ts";

const FOUND_BYTES = 5000;
const COMMON_WORDS = /^(a|an|and|annal|can|do|does|for|how|i|in|is|it|my|of|the|to|what|with)$/;

interface Passage {
  page: string;
  heading: string;
  text: string;
}

/** This module is in dist/ once it is built, and deeper in a checkout. */
function manualFolder(from = import.meta.dirname): string {
  if (existsSync(join(from, "docs", "reference", "commands.md"))) return join(from, "docs");
  if (dirname(from) === from)
    throw new Error("This installation lacks its manual; `annal --help` and /help list the commands.");
  return manualFolder(dirname(from));
}

/** The pages by name, without the padding of their tables. */
async function readPages(): Promise<Map<string, string>> {
  const folder = manualFolder();
  const files = (await readdir(folder, { recursive: true })).filter((file) => file.endsWith(".md")).sort();
  const texts = await Promise.all(files.map((file) => readFile(join(folder, file), "utf8")));
  return new Map(
    files.map((file, at) => [file.slice(0, -3), texts[at]!.replace(/ +\|/g, " |").replace(/^\|[ |:-]+\n/gm, "")]),
  );
}

/** Each paragraph, item of a list and row of a table. */
function passagesOf(page: string, markdown: string): Passage[] {
  let heading = "";
  return markdown.split(/\n\n+|\n(?=[-|] )/).flatMap((text) => {
    const title = /^#+ (.*)$/.exec(text)?.[1];
    heading = title ?? heading;
    return title === undefined ? [{ page, heading, text: text.trim() }] : [];
  });
}

/** A rare word counts for more than a common one, and the pages for users for more than the others. */
function search(pages: Map<string, string>, query: string, room: number): string {
  const words = [...new Set(query.toLowerCase().match(/[\p{L}\d-]+/gu))].filter((word) => !COMMON_WORDS.test(word));
  const passages = [...pages]
    .filter(([page]) => page !== "changelog")
    .flatMap(([page, text]) => passagesOf(page, text));
  const texts = passages.map(({ heading, text }) => `${heading} ${text}`.toLowerCase());
  const stems = words.slice(0, 12).map((word) => word.replace(/(?<=.{3})(ing|ed|s)$/, ""));
  const weights = stems.map((stem) =>
    Math.log(1 + texts.length / (1 + texts.filter((text) => text.includes(stem)).length)),
  );
  const scored = passages.map((passage, at) => {
    const score = stems.reduce((sum, stem, index) => sum + (texts[at]!.includes(stem) ? weights[index]! : 0), 0);
    return { ...passage, score: /^(internals|extend)/.test(passage.page) ? score / 2 : score };
  });
  const found: string[] = [];
  for (const { page, heading, text } of scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score)) {
    const printed = `[${page}: ${heading}] ${text}`;
    if ((room -= byteLength(printed)) < 0) break;
    found.push(printed);
  }
  return found.join("\n") || `Nothing matches. The pages are ${[...pages.keys()].join(", ")}.`;
}

export const manualTool: Tool<{ query: string }> = {
  name: "manual",
  description: "Search the manual of Annal itself, when the user asks about its commands, keys or settings.",
  input: objectSchema(["query"], {
    query: { type: "string", maxLength: 200, description: "Words, a page's name, or / for all slash commands" },
  }),
  effect: "read",
  display: { kind: "search", output: "none", about: ({ query }) => ({ subject: query }) },
  async run({ query }, { resultBytes }) {
    const pages = await readPages();
    const commands = (): string =>
      pages
        .get("reference/commands")!
        .match(/^\| `\/.*/gm)!
        .join("\n");
    const whole = query.trim() === "/" ? commands() : pages.get(query.trim().replace(/\.md$/, ""));
    if (whole === undefined) return search(pages, query, Math.min(FOUND_BYTES, resultBytes));
    const start = startOf(whole, resultBytes - 100);
    return start === whole ? whole : `${start}\n[The page goes on; search it by words.]`;
  },
};
