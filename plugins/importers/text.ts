// Imports any other text file as one note.
import { buffer } from "node:stream/consumers";
import { AnnalError, decodeText, formatCount, MAX_MESSAGE_BYTES, type Plugin } from "annal/plugin";

const text: Plugin = (annal) => {
  annal.importer({
    name: "text",
    description: "any other text file, as one note",
    fallback: true,
    accepts: () => true,
    async *read({ name, size, bytes }) {
      if (size > MAX_MESSAGE_BYTES) {
        const limit = `over ${formatCount(MAX_MESSAGE_BYTES)} bytes, the most that one note holds`;
        throw new AnnalError("input", `${name} is in no format that Annal knows, and is ${limit}; split it.`);
      }
      const note = decodeText(await buffer(bytes()), name).replace(/\r\n?/g, "\n");
      if (note.includes("\0")) throw new AnnalError("input", `${name} is not UTF-8 text: it holds NUL bytes.`);
      // `[]` is the export of an account with no conversations.
      if (note.trim() && !/^\s*\[\s*\]\s*$/.test(note)) yield { kind: "note", text: note };
    },
  });
};

export default text;
