// The tools `fetch` and `web_search`. What they need is loaded with their first call.
import type { Plugin } from "annal/plugin";
import { objectSchema } from "../../lib/tool-schema.ts";
import type { FetchInput, Pages } from "./fetch.ts";

const web: Plugin = (annal) => {
  /** By session. */
  const pages = new Map<string, Pages>();
  /** The models whose server has turned out to have no search, as a gateway may not. */
  const withoutSearch = new Set<string>();

  function pagesOf(session: string): Pages {
    if (!pages.has(session)) pages.set(session, new Map());
    return pages.get(session)!;
  }

  annal.tool<FetchInput>({
    name: "fetch",
    description: "Get a web page as Markdown, or JSON, text, a PDF or a picture.",
    input: objectSchema(["url"], {
      url: { type: "string", minLength: 1 },
      offset: { type: "integer", minimum: 0, description: "To read on, as a result says" },
    }),
    effect: "read",
    display: { kind: "fetch", output: "none", about: ({ url }) => ({ subject: url }) },
    consent: async (input, context) => (await import("./fetch.ts")).consentTo(input, context, pagesOf(context.session)),
    preview: async (input, context) => (await import("./fetch.ts")).preview(input, context),
    run: async (input, context) => (await import("./fetch.ts")).fetchPage(input, context, pagesOf(context.session)),
  });

  const description = "Search the web. Gives a summary with links. Each call costs money.";
  annal.tool<{ query: string }>({
    name: "web_search",
    description,
    describe({ webSearch }) {
      const search = webSearch();
      return search && !withoutSearch.has(search.model) ? description : undefined;
    },
    input: objectSchema(["query"], { query: { type: "string", minLength: 1, maxLength: 1000 } }),
    effect: "read",
    display: { kind: "fetch", about: ({ query }) => ({ subject: query }) },
    consent: async (_, context) => (await import("./search.ts")).consentToSearch(context),
    preview: ({ query }) => `${query}\n\nA yes holds for every search until Annal exits.`,
    run: async ({ query }, context) => (await import("./search.ts")).search(query, context, withoutSearch),
  });

  annal.on("close", ({ session }) => void pages.delete(session));
};

export default web;
