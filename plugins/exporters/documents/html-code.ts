// Renders code and diffs as HTML.
import highlighter from "highlight.js/lib/common";
import { type Content, markControls, Markup, markup } from "./markup.ts";

const MAX_CHARACTERS = 30_000;
const MAX_RUN = 1000;

/** Some grammars take quadratic time over a long line, or over words and spaces that no punctuation ends. */
function isSlowToHighlight(code: string): boolean {
  if (code.length > MAX_CHARACTERS) return true;
  return [...code.split("\n"), ...code.split(/[^\w\s]/)].some((run) => run.length >= MAX_RUN);
}

/** highlight.js writes nested `<span class>` around escaped text, and nothing else. */
function highlighted(code: string, language: string): Content {
  if (!highlighter.getLanguage(language) || isSlowToHighlight(code)) return code;
  return new Markup(markControls(highlighter.highlight(code.replaceAll("\r\n", "\n"), { language }).value));
}

export function codeBlock(code: string, language = ""): Markup {
  if (language === "diff" || language === "patch") return renderDiff(code).block;
  return markup`<pre><code>${highlighted(code, language)}</code></pre>`;
}

export function renderDiff(diff: string): { block: Markup; added: number; removed: number } {
  const lines = diff.replace(/\r?\n$/, "").split(/\r?\n/);
  // Lines before the first hunk name the file, although they start with + and - too.
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const namesFile = (at: number): boolean =>
    /^--- (a\/|\/dev\/null$)/.test(lines[at] ?? "") && /^\+\+\+ (b\/|\/dev\/null$)/.test(lines[at + 1] ?? "");
  let [added, removed] = [0, 0];
  const rows = lines.map((line, at) => {
    if (at < firstHunk || line.startsWith("@@") || namesFile(at) || namesFile(at - 1))
      return markup`<span class="place">${line}</span>`;
    if (line.startsWith("+")) {
      added += 1;
      return markup`<ins>${line}</ins>`;
    }
    if (!line.startsWith("-")) return markup`<span>${line || " "}</span>`;
    removed += 1;
    return markup`<del>${line}</del>`;
  });
  return { block: markup`<pre class="diff"><code>${rows}</code></pre>`, added, removed };
}
