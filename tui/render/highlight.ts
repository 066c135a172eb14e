import type { HLJSApi, LanguageFn } from "highlight.js";
import { type Row, span } from "../text/rows.ts";
import { PLAIN, type Style } from "../text/style.ts";
import type { Theme } from "../theme.ts";

/** Each grammar loads when it is first needed. The names after the first are aliases that a fence may use. */
const LANGUAGES: Record<string, () => Promise<{ default: LanguageFn }>> = {
  "bash sh zsh shell console": () => import("highlight.js/lib/languages/bash"),
  "c h": () => import("highlight.js/lib/languages/c"),
  "cpp c++ cc hpp": () => import("highlight.js/lib/languages/cpp"),
  "csharp cs c#": () => import("highlight.js/lib/languages/csharp"),
  "css scss": () => import("highlight.js/lib/languages/css"),
  "dockerfile docker": () => import("highlight.js/lib/languages/dockerfile"),
  "elixir ex": () => import("highlight.js/lib/languages/elixir"),
  "go golang": () => import("highlight.js/lib/languages/go"),
  "haskell hs": () => import("highlight.js/lib/languages/haskell"),
  "ini toml": () => import("highlight.js/lib/languages/ini"),
  java: () => import("highlight.js/lib/languages/java"),
  "javascript js jsx mjs cjs": () => import("highlight.js/lib/languages/javascript"),
  "json jsonc jsonl": () => import("highlight.js/lib/languages/json"),
  "kotlin kt": () => import("highlight.js/lib/languages/kotlin"),
  lua: () => import("highlight.js/lib/languages/lua"),
  "makefile make": () => import("highlight.js/lib/languages/makefile"),
  php: () => import("highlight.js/lib/languages/php"),
  "python py": () => import("highlight.js/lib/languages/python"),
  "ruby rb": () => import("highlight.js/lib/languages/ruby"),
  "rust rs": () => import("highlight.js/lib/languages/rust"),
  scala: () => import("highlight.js/lib/languages/scala"),
  sql: () => import("highlight.js/lib/languages/sql"),
  swift: () => import("highlight.js/lib/languages/swift"),
  "typescript ts tsx mts cts": () => import("highlight.js/lib/languages/typescript"),
  "xml html svg vue": () => import("highlight.js/lib/languages/xml"),
  "yaml yml": () => import("highlight.js/lib/languages/yaml"),
};

const USES: Record<string, keyof Theme> = {
  keyword: "keyword",
  literal: "number",
  number: "number",
  symbol: "number",
  string: "string",
  regexp: "string",
  comment: "comment",
  meta: "muted",
  title: "name",
  name: "name",
  section: "name",
  attr: "name",
  attribute: "name",
  built_in: "code",
  type: "code",
  variable: "code",
};

const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

const unescape = (html: string): string => html.replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity);

/** Some grammars take quadratic time, so anything longer stays plain. */
const MAX_CHARACTERS = 30_000;
const LONG_LINE = /^.{1000}/m;

export class Highlighter {
  private engine: HLJSApi | undefined;
  private readonly requested = new Set<string>();

  /** Once `loaded` resolves, code that was returned without colour can be highlighted. */
  constructor(private readonly onLoad: (loaded: Promise<void>) => void) {}

  highlight(code: string, fence: string, theme: Theme): Row {
    const names = Object.keys(LANGUAGES).find((each) => each.split(" ").includes(fence.toLowerCase()));
    if (!names || code.length > MAX_CHARACTERS || LONG_LINE.test(code)) return [span(code)];
    const language = names.split(" ")[0]!;
    if (this.engine?.getLanguage(language)) return spansOf(this.engine.highlight(code, { language }).value, theme);
    if (!this.requested.has(names)) this.onLoad(this.load(names, language));
    return [span(code)];
  }

  private async load(names: string, language: string): Promise<void> {
    this.requested.add(names);
    const [engine, grammar] = await Promise.all([import("highlight.js/lib/core"), LANGUAGES[names]!()]);
    this.engine = engine.default;
    this.engine.registerLanguage(language, grammar.default);
  }
}

/** highlight.js writes nested `<span class>` around escaped text, and nothing else. */
function spansOf(html: string, theme: Theme): Row {
  const row: Row = [];
  const styles: Style[] = [PLAIN];
  for (const [piece] of html.matchAll(/<[^>]+>|[^<]+/g)) {
    if (piece === "</span>") styles.pop();
    else if (piece.startsWith("<")) {
      const use = USES[/hljs-(\w+)/.exec(piece)?.[1] ?? ""];
      styles.push(use ? theme[use] : PLAIN);
    } else row.push(span(unescape(piece), styles.at(-1)));
  }
  return row;
}
