// Assembles the HTML page.
import { createHash } from "node:crypto";
import { type Client, type ExportOptions, type Line, plural } from "annal/plugin";
import { type Cover, verifiedCover } from "./cover.ts";
import { summariesStayInside } from "./excerpt.ts";
import { conversation } from "./html-conversation.ts";
import { Memory } from "./html-memory.ts";
import { STYLE } from "./html-style.ts";
import { inGroups } from "./html-groups.ts";
import { attribute, Markup, markup } from "./markup.ts";

/** A second defence: text that got past the escaping still could not run, load or restyle anything. */
const POLICY = [
  "default-src 'none'",
  `style-src 'sha256-${createHash("sha256").update(STYLE).digest("base64")}'`,
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");

function top({ title, extent, session, head, proof }: Cover, { to }: ExportOptions, hasMemory: boolean): Markup {
  return markup`
    <!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${attribute(POLICY)}">
      <meta http-equiv="x-dns-prefetch-control" content="off">
      <meta name="referrer" content="no-referrer">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <meta name="color-scheme" content="light dark">
      <title>${attribute(title)} · Annal</title>
      <style>${new Markup(STYLE)}</style>
    </head>
    <body>
    <nav>
      <a class="brand" href="#top">Annal</a>
      <a href="#conversation">Conversation</a>${to >= 0 && markup`<a href="#m${to}">Latest</a>`}
      ${hasMemory && markup`<a href="#view">View</a><a href="#tree">Tree</a>`}
    </nav>
    <main>
    <header class="cover">
      <h1>${title}</h1>
      <p>${extent}</p>
      <div class="seal">
        <dl><dt>Session</dt><dd id="session">${session}</dd><dt>Head</dt><dd id="head">${head}</dd></dl>
        <p>${proof}</p>
      </div>
    </header>`;
}

async function* section(name: string, lead: string, body: AsyncIterable<string>): AsyncGenerator<string> {
  yield markup`<section id="${name.toLowerCase()}"><h2>${name}</h2>${lead && markup`<p class="lead">${lead}</p>`}`.html;
  yield* body;
  yield "</section>\n";
}

function leadOfView(lines: Line[], { from, to, whole }: ExportOptions): string {
  const last = lines.at(-1);
  const uncovered = to + 1 - Math.max(from, last ? last.id + last.n : 0);
  return [
    "What the agent remembers at the start of a turn: the chat in short.",
    !whole && "It is cut to this excerpt.",
    uncovered > 0 && `It does not cover the last ${plural(uncovered, "message")} yet.`,
  ]
    .filter(Boolean)
    .join(" ");
}

const LEAD_OF_TREE = "Line id+n sums up the n messages from id on. Follow its halves down to the messages.";

export async function* writePage(client: Client, options: ExportOptions): AsyncGenerator<string> {
  // The view is read before the journal is verified, so that the verified head covers it.
  const { lines } = await client.view();
  const cover = await verifiedCover(client, options);
  const memory = new Memory(client, options, cover.headSeq);

  const hasMemory = await summariesStayInside(client, options);

  yield top(cover, options, hasMemory).html;
  const messages = inGroups(
    client,
    conversation(client, options),
    { ...options, n: 1, openLast: true, noSummaries: !hasMemory },
    cover.headSeq,
  );
  yield* section("Conversation", options.to < 0 ? "Nothing has been said yet." : "", messages);
  if (hasMemory) {
    yield* section("View", leadOfView(lines, options), memory.view(lines));
    yield* section("Tree", LEAD_OF_TREE, memory.tree());
  }
  yield markup`
    <footer class="colophon">
      Exported by Annal. Times are in UTC. This page is not signed itself; the session’s events are, and <code>annal verify FILE --head HASH</code> checks them.
    </footer>
    </main></body></html>`.html;
  yield "\n";
}
