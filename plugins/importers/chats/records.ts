// Reads files that have one JSON object a line.
import { AnnalError, type ImportContext, type ImportFile, isObject, linesOf, messageOf } from "annal/plugin";
import { type Fields, fieldsOf } from "./fields.ts";

export const firstLineOf = (start: string): string => /^\s*(\{.*)/.exec(start)?.[1] ?? "";

function whyNotJson(line: string, { message }: SyntaxError): string {
  if (/\}\r\{/.test(line)) return "the file's lines end with CR alone; save it with LF or CRLF";
  if (line.trim() === "[") return "the file is a JSON array; `jq -c '.[]'` makes it one record a line";
  return `it is not valid JSON (${message}); mend or remove it`;
}

/** Whether the line is valid JSON as far as it goes. */
function endsEarly(line: string, { message }: SyntaxError): boolean {
  const position = Number(/at position (\d+)/.exec(message)?.[1] ?? (/end of JSON/.test(message) ? Infinity : 0));
  return line.trimStart().startsWith("{") && position >= line.trimEnd().length;
}

/** Reads records without counting skipped ones, for a pass ahead of the import itself. */
export const recordsOf = (file: ImportFile): AsyncGenerator<Fields> =>
  convertRecords(
    file,
    () => {},
    (record) => [record],
  );

/** The first text that `find` returns. A fault in the file ends the search, and the import reports it later. */
export async function firstFound(file: ImportFile, find: (record: Fields) => string): Promise<string | undefined> {
  try {
    for await (const record of recordsOf(file)) {
      const found = find(record);
      if (found) return found;
    }
  } catch (error) {
    if (!(error instanceof AnnalError)) throw error;
  }
  return undefined;
}

/**
 * Yields what `convert` makes of each record, and gives its errors their line.
 * With `passOver`, a last line that is cut short is no error: its writer was stopped, or is still at work.
 */
export async function* convertRecords<Item>(
  file: ImportFile,
  passOver: ImportContext["passOver"] | undefined,
  convert: (record: Fields) => Iterable<Item>,
): AsyncGenerator<Item> {
  let torn: AnnalError | undefined;
  for await (const { number, text } of linesOf(file.bytes(), file.name, passOver !== undefined)) {
    if (torn) throw torn;
    try {
      const record: unknown = JSON.parse(text);
      if (!isObject(record)) throw new Error("it is not a JSON object");
      for (const item of convert(fieldsOf(record))) yield item;
    } catch (error) {
      const isSyntax = error instanceof SyntaxError;
      const cause = isSyntax ? whyNotJson(text, error) : messageOf(error);
      torn = new AnnalError("input", `Line ${number} of ${file.name} cannot be imported: ${cause}.`);
      if (!passOver || !isSyntax || !endsEarly(text, error)) throw torn;
    }
  }
  if (torn) passOver?.("torn last line");
}
