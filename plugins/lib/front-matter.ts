// The YAML front matter of skills, commands and rule files. The parser is large, so import this lazily.
import { parseDocument } from "yaml";
import { formatCount, isObject } from "annal/plugin";

/** The YAML parser's time grows faster than its input. */
const MAX_CHARACTERS = 16_000;

const UNQUOTED_PROSE = /^(description|argument-hint):[ \t]+(?=[^\s|>"'])/gm;
const ANY_VALUE = /^(?!(?:name|disable-model-invocation|user-invocable):)([\w-]+):[ \t]+(?=[^\s|>"'])/gm;

export interface Document {
  /** Missing if the text has no front matter. Every value in it that is no list or map is text. */
  fields?: Record<string, unknown>;
  body: string;
}

function fieldsIn(yaml: string): Record<string, unknown> {
  const parse = (text: string): ReturnType<typeof parseDocument> => parseDocument(text, { schema: "failsafe" });
  // People write prose or a glob after a key, with `:`, `#` or `*` in it. As a block, YAML takes that word for word.
  const asProse = (values: RegExp): string => yaml.replace(values, "$1: >-\n ");
  const withGlobs = asProse(UNQUOTED_PROSE).replace(
    /^([ \t]*- |[\w-]+:[ \t]+)(\*(?:.*[^ \t\r\n])?)[ \t]*$/gm,
    "$1'$2'",
  );
  for (const reading of [withGlobs, yaml, asProse(ANY_VALUE)]) {
    const parsed = parse(reading);
    if (parsed.errors.length > 0) continue;
    const fields: unknown = parsed.toJS();
    return isObject(fields) ? fields : {};
  }
  throw new Error(`its front matter is not YAML (${parse(yaml).errors[0]!.message.split(":\n")[0]}).`);
}

/** Throws the cause, as the end of a sentence. */
export function parseFrontMatter(text: string): Document {
  const [, before = "", yaml, body = ""] = /(\s*)^---[ \t]*$(.*?)^---[ \t]*$(.*)/msy.exec(text) ?? [];
  if (yaml === undefined) return { body: text.trim() };
  if (yaml.length > MAX_CHARACTERS) {
    throw new Error(`its front matter is over ${formatCount(MAX_CHARACTERS)} characters.`);
  }
  // With the lines before it, an error's line is the file's. No-break spaces come with text copied from a page.
  return { fields: fieldsIn((before + yaml).replaceAll("\u00a0", " ")), body: body.trim() };
}
