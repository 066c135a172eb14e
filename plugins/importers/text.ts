import { readFile, stat } from "node:fs/promises";
import { AnnalError, decodeText, formatCount, MAX_MESSAGE_BYTES, type Plugin } from "../../core/index.ts";

const text: Plugin = (annal) => {
  annal.importer({
    name: "text",
    description: "any other text file, as one note",
    fallback: true,
    recognises: () => true,
    async *read(path) {
      if ((await stat(path)).size > MAX_MESSAGE_BYTES) {
        const limit = formatCount(MAX_MESSAGE_BYTES);
        throw new AnnalError("input", `${path} is over ${limit} bytes, the most that one note holds; split it.`);
      }
      const note = decodeText(await readFile(path), path).replace(/\r\n?/g, "\n");
      if (note.includes("\0")) throw new AnnalError("input", `${path} is not UTF-8 text: it holds NUL bytes.`);
      if (note.trim()) yield { kind: "note", text: note };
    },
  });
};

export default text;
