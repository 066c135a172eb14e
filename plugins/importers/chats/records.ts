// Files of one JSON object a line.
import { AnnalError, type ImportContext, type ImportFile, isObject, linesOf, messageOf } from "../../../core/index.ts";
import { type Fields, fieldsOf } from "./fields.ts";

export const firstLineOf = (start: string): string => /^\s*(\{.*)/.exec(start)?.[1] ?? "";

/**
 * Yields what `convert` makes of each record, and gives its errors their line.
 * With `passOver`, a last line that is cut short is no error: its writer was stopped, or is still at work.
 */
export async function* convertRecords<Item>(
  file: ImportFile,
  passOver: ImportContext["passOver"] | undefined,
  convert: (record: Fields, line: number) => Iterable<Item>,
): AsyncGenerator<Item> {
  let torn: AnnalError | undefined;
  for await (const { number, text } of linesOf(file.bytes(), file.name, passOver !== undefined)) {
    if (torn) throw torn;
    try {
      const record: unknown = JSON.parse(text);
      if (!isObject(record)) throw new Error("it is not a JSON object");
      for (const item of convert(fieldsOf(record), number)) yield item;
    } catch (error) {
      const isSyntax = error instanceof SyntaxError;
      const cause = isSyntax ? `it is not valid JSON (${error.message}); mend or remove it` : messageOf(error);
      torn = new AnnalError("input", `Line ${number} of ${file.name} cannot be imported: ${cause}.`);
      if (!passOver || !isSyntax || !text.trimStart().startsWith("{")) throw torn;
    }
  }
  if (torn) passOver?.("torn last line");
}
