// The two formats that are for people to read.
import type { Plugin } from "../../../core/index.ts";

const documents: Plugin = (annal) => {
  annal.exporter({
    name: "html",
    description: "one page with the conversation, the view and the tree",
    endings: [".html", ".htm"],
    async *export(client, options) {
      yield* (await import("./html-page.ts")).writePage(client, options);
    },
  });
  annal.exporter({
    name: "markdown",
    description: "the conversation as Markdown",
    endings: [".md", ".markdown"],
    async *export(client, options) {
      yield* (await import("./markdown-document.ts")).writeDocument(client, options);
    },
  });
};

export default documents;
