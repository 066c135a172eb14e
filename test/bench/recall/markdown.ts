// Markdown for long replies. It is cut from the READMEs of installed libraries, which have the words of real technical prose.
import { readFileSync } from "node:fs";
import type { Dice } from "./dice.ts";

const LIBRARIES = `yargs chai mocha zod openai marked classic-level chrono-node fast-check cosmiconfig ws undici diff
  nostr-tools highlight.js neo-blessed`.split(/\s+/);
const LONGEST_PARAGRAPH = 700;

/** Model-written lines that tie a reply to its service, X. */
const LEADS = [
  "Here is what I found in X.",
  "## What I changed in X",
  "## How X does it now",
  "**Next steps for X**",
  "I ran the X tests afterwards, and they pass.",
  "I moved the helper out of X and updated its callers instead of keeping a copy.",
  "X no longer needs the old wrapper, so I removed it.",
  "Let me know if you want the same change in the rest of X.",
];

let paragraphs: string[] | undefined;

function paragraphsOf(library: string) {
  const text = readFileSync(new URL(`../../../node_modules/${library}/README.md`, import.meta.url), "utf8");
  return text.split(/\n\s*\n/).filter((each) => each.length <= LONGEST_PARAGRAPH && !/https?:|<\w/.test(each));
}

/** 1 to 3 KB about a service. */
export function markdown(dice: Dice, service: string) {
  paragraphs ??= LIBRARIES.flatMap(paragraphsOf);
  const parts = [dice.pick(LEADS).replaceAll("X", service)];
  const size = 1000 + dice.below(1300);
  for (let at = dice.below(paragraphs.length); parts.join("\n\n").length < size; at++)
    parts.push(paragraphs[at % paragraphs.length]!);
  return parts.join("\n\n");
}
