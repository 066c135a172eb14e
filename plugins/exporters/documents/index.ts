// The two formats that are for people to read.
import type { Plugin } from "annal/plugin";

const CHUNK_CHARACTERS = 32_000;

/** Few enough writes to be quick, and each a chance for the screen to draw. */
async function* gathered(pieces: AsyncIterable<string>): AsyncGenerator<string> {
  let chunk = "";
  for await (const piece of pieces) {
    chunk += piece;
    if (chunk.length < CHUNK_CHARACTERS) continue;
    yield chunk;
    chunk = "";
  }
  yield chunk;
}

const documents: Plugin = (annal) => {
  annal.exporter({
    name: "html",
    description: "one page with the conversation, the view and the tree",
    endings: [".html", ".htm"],
    async *export(client, options) {
      yield* gathered((await import("./html-page.ts")).writePage(client, options));
    },
  });
  annal.exporter({
    name: "markdown",
    description: "the conversation as Markdown",
    endings: [".md", ".markdown"],
    async *export(client, options) {
      yield* gathered((await import("./markdown-document.ts")).writeDocument(client, options));
    },
  });
};

export default documents;
