// Reads env files. Unlike a loader, it keeps every value: those that are overridden or commented out are secrets too.

const ASSIGNMENT = /^[ \t]*(?:#+[ \t]*)?(?:(?:export|set)[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*(?:=|:[ \t])[ \t]*/gm;
const QUOTED = /(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|`([^`]*)`)(?![^\s#;])/sy;
const REST_OF_LINE = /.*/y;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

/** A value that loaders read in different ways is yielded once for each way, and once as it is written. */
export function* variablesIn(file: string): Generator<[name: string, value: string]> {
  const text = file.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  let quotedUntil = 0;
  for (const { 0: start, 1: name, index } of text.matchAll(ASSIGNMENT)) {
    QUOTED.lastIndex = REST_OF_LINE.lastIndex = index + start.length;
    const quoted = QUOTED.exec(text);
    const line = REST_OF_LINE.exec(text)![0];
    // A quote that was never closed seems to run on into the next variables, so those are read as well.
    if (index < quotedUntil && /^=*["'`]?$/.test(line)) continue;
    if (quoted) {
      quotedUntil = QUOTED.lastIndex;
      const value = quoted[1] ?? quoted[2] ?? quoted[3]!;
      yield [name!, value];
      if (quoted[1]?.includes("\\")) yield [name!, value.replace(/\\(.)/g, (_, code: string) => ESCAPES[code] ?? code)];
      continue;
    }
    const value = line
      .replace(/^["'`]/, "")
      .split(/(?:^|\s)#/, 1)[0]!
      .trim();
    yield [name!, value];
    if (value.includes("#")) yield [name!, value.split("#", 1)[0]!];
  }
}
