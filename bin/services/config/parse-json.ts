import { printParseErrorCode, visit } from "jsonc-parser";

/**
 * Parses strict JSON, and throws with the line of the first fault. A repeated key is a fault too: anywhere, or only
 * within the top-level key `section` if that is given.
 */
export function parseJson(text: string, section?: string): unknown {
  const fail = (line: number, cause: string): never => {
    throw new Error(`line ${line + 1}: ${cause}`);
  };
  const keysOfOpenObjects: Set<string>[] = [];
  const visitor: Parameters<typeof visit>[1] = {
    onObjectBegin: () => void keysOfOpenObjects.push(new Set()),
    onObjectEnd: () => keysOfOpenObjects.pop(),
    onObjectProperty(key, _offset, _length, line, _column, path) {
      const keys = keysOfOpenObjects.at(-1)!;
      if (keys.has(key) && (!section || (path()[0] ?? key) === section)) fail(line, `"${key}" is set twice`);
      keys.add(key);
    },
    onError(code, offset, length, line) {
      const cause = printParseErrorCode(code).replace(/\B[A-Z]/g, " $&");
      // Only the first character is quoted, since the rest may be a secret.
      fail(line, `${cause.toLowerCase()} at ${length > 0 ? `'${text[offset]}'` : "the end"}`);
    },
  };
  visit(text, visitor, { disallowComments: true });
  return JSON.parse(text);
}
