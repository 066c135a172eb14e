// Reads a reply's Markdown. Both formats write these tokens out themselves, and pass none of the source through.
import { quietly } from "annal/plugin";
import { Marked, type MarkedToken, type Token, type Tokens } from "marked";

const MAX_CHARACTERS = 100_000;
const MAX_COLUMNS = 50;
/** marked takes quadratic time over a long run of spaces, and over some long words. */
const MAX_RUN = 2000;

const nothing = (): undefined => undefined;

const cellCount = (row: string): number =>
  row
    .trim()
    .replace(/^\||\|$/g, "")
    .split(/(?<!\\)\|/).length;

/** HTML and link definitions are not recognised, so they come out as the text that they are. */
const marked = new Marked({
  breaks: true,
  tokenizer: {
    html: nothing,
    tag: nothing,
    def: nothing,
    // A table drops a row's surplus cells and fills in its missing ones, which loses text or multiplies it.
    table(source) {
      const raw = this.rules.block.table.exec(source)?.[0];
      if (raw === undefined || !raw.includes("|")) return false;
      const [columns = 0, ...rows] = raw.trim().split("\n").map(cellCount);
      if (columns <= MAX_COLUMNS && rows.every((cells) => cells <= columns)) return false;
      // marked takes any token from here, though its types allow only a table.
      return { type: "code", raw, text: raw.trimEnd() } as unknown as Tokens.Table;
    },
  },
});

/** Undefined for a text that is too long or too deeply nested to be read as Markdown. */
export function renderProse<Output>(text: string, render: (tokens: Token[]) => Output): Output | undefined {
  if (text.length > MAX_CHARACTERS || text.match(/\s+|[!-~]+/g)?.some(({ length }) => length > MAX_RUN))
    return undefined;
  return quietly(() => render(marked.lexer(text)));
}

export const known = (tokens: Token[]): MarkedToken[] => tokens as MarkedToken[];

const ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', nbsp: "\u00a0" };

/** marked has decoded the numeric entities. Rare named ones stay as they were written. */
export const decoded = (text: string): string =>
  text.replace(/&(lt|gt|amp|quot|nbsp);/g, (_, name: string) => ENTITIES[name]!);

/** Only the web and mail, and in ASCII. Any other link is shown as it was written. */
export function safeAddress({ href }: Tokens.Link | Tokens.Image): string | undefined {
  if (!/^(https?:\/\/|mailto:)/i.test(href) || !URL.canParse(href)) return undefined;
  return new URL(href).href.replace(/[ "<>`\\|]/g, encodeURIComponent);
}

/** An image is never loaded: it becomes a link with this text. */
export const imageLabel = ({ text }: Tokens.Image): string => (text ? `image: ${text}` : "image");

export const languageOf = ({ lang }: Tokens.Code): string => /^[\w+#.-]{1,30}/.exec(lang ?? "")?.[0] ?? "";
