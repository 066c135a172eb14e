// The exporters of HTML, Markdown and pull requests.
import type { Plugin } from "annal/plugin";

const CHUNK_CHARACTERS = 32_000;

/** Joins pieces into chunks that are large enough to write quickly, and small enough to let the screen draw. */
async function* inChunks(pieces: AsyncIterable<string>): AsyncGenerator<string> {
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
      yield* inChunks((await import("./html-page.ts")).writePage(client, options));
    },
  });
  annal.exporter({
    name: "markdown",
    description: "the conversation as Markdown",
    endings: [".md", ".markdown"],
    async *export(client, options) {
      yield* inChunks((await import("./markdown-document.ts")).writeDocument(client, options));
    },
  });
  annal.exporter({
    name: "pull-request",
    description: "the requests and replies behind a commit or a branch, as Markdown",
    endings: [".pr.md"],
    takesCommits: true,
    async *export(client, options) {
      yield (await import("./pull-request.ts")).writePullRequest(client, options);
    },
  });
};

export default documents;
