// Streams an export's conversations.json, which holds one conversation or an array, one conversation at a time.
import { AnnalError, formatCount, type HistoryMessage, type ImportSource, messageOf } from "annal/plugin";
import { type Fields, fieldsOf } from "./fields.ts";

const MAX_CONVERSATION_BYTES = 100_000_000;
const MAX_CONVERSATION_TOKENS = 5_000_000;
const MAX_DEPTH = 1000;

/** The name counts too, so that an export with a broken start is refused instead of imported as a note. */
export const isJson = ({ name, start }: Pick<ImportSource, "name" | "start">): boolean =>
  /^\s*(\[\s*)?\{\s*"/.test(start) || /\.json$/i.test(name);

export async function* convertConversations(
  file: ImportSource,
  convert: (conversation: Fields) => Iterable<HistoryMessage>,
): AsyncGenerator<HistoryMessage> {
  const { JSONParser, TokenType } = await import("@streamparser/json");
  const parser = new JSONParser({ paths: [/^\s*\[/.test(file.start) ? "$.*" : "$"], keepStack: false, separator: "" });
  const ready: unknown[] = [];
  let number = 1;
  let size = { bytes: 0, tokens: 0 };
  let depth = 0;
  parser.onToken = ({ token }) => {
    if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) depth += 1;
    if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) depth -= 1;
    size.tokens += 1;
  };
  parser.onValue = ({ value }) => {
    ready.push(value);
    size = { bytes: 0, tokens: 0 };
  };

  function parse(chunk: Uint8Array): void {
    size.bytes += chunk.length;
    if (size.bytes > MAX_CONVERSATION_BYTES || size.tokens > MAX_CONVERSATION_TOKENS || depth > MAX_DEPTH) {
      const [bytes, tokens] = [MAX_CONVERSATION_BYTES, MAX_CONVERSATION_TOKENS].map(formatCount);
      throw new Error(`one holds up to ${bytes} bytes and ${tokens} JSON tokens, nested ${MAX_DEPTH} deep; remove it`);
    }
    try {
      parser.write(chunk);
    } catch (error) {
      number += ready.length;
      throw new Error(`it is not valid JSON in UTF-8 (${messageOf(error)}); export it again`, { cause: error });
    }
  }

  try {
    for await (const chunk of file.bytes()) {
      parse(chunk);
      for (const value of ready.splice(0)) {
        for (const message of convert(fieldsOf(value))) yield { ...message, conversation: String(number) };
        number += 1;
      }
    }
    if (depth > 0) throw new Error("the file ends too early; download the export again");
  } catch (error) {
    if (error instanceof AnnalError) throw error;
    throw new AnnalError("input", `Conversation ${number} of ${file.name} cannot be imported: ${messageOf(error)}.`);
  }
}

/** The path from the root to `last`, in a tree of edited and regenerated messages. */
export function branchTo(last: string, nodes: Map<string, Fields>, parentField: string): Fields[] {
  const branch = new Set<Fields>();
  for (let node = nodes.get(last); node && !branch.has(node); node = nodes.get(String(node[parentField])))
    branch.add(node);
  return [...branch].reverse();
}
