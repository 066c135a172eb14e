// Finds the words that a text names with `@`.

/** A pasted log may hold any number of words that begin with `@`. Only so many are looked up. */
const MOST_WORDS = 100;

/** A fenced block, a code span, or a mention: in quotes, or up to a space that has no backslash. */
const TOKEN =
  /^(`{3,20})[^]*?^\1|`[^`\n]*`|(?<![\w@/.\\+=-])@(?:"([^"\n]{1,1000})"|'([^'\n]{1,1000})'|((?:\\.|[^\s\\`，。、；！？）]){1,1000}))/gm;

/** A closing bracket stays if the word has opened it, as in `app/(shop)`. */
function withoutPunctuation(word: string): string {
  const opener = { ")": "(", "]": "[", "}": "{" }[word.at(-1)!];
  const isPunctuation = opener
    ? word.split(opener).length < word.split(word.at(-1)!).length
    : /[.,;:!?"'’”]$/.test(word);
  return isPunctuation ? withoutPunctuation(word.slice(0, -1)) : word;
}

/** Each word once, with where it first stands. */
export function mentionsIn(text: string): { word: string; start: number; end: number }[] {
  const found = new Map<string, { word: string; start: number; end: number }>();
  for (const { 0: whole, 2: double, 3: single, 4: bare = "", index } of text.includes("@")
    ? text.matchAll(TOKEN)
    : []) {
    const word = double ?? single ?? withoutPunctuation(bare).replace(/\\(.)/g, "$1");
    if (word && !found.has(word)) found.set(word, { word, start: index, end: index + whole.length });
    if (found.size === MOST_WORDS) break;
  }
  return [...found.values()];
}
