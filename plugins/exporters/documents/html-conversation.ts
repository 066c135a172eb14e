// Renders the conversation as HTML: messages as articles, and each call with its result as a card.
import { byteLength, type Client, type ExportOptions, type Message, oneLine, plural } from "annal/plugin";
import { ellipsized, lineCount } from "../../lib/format.ts";
import { STAND_IN } from "../../lib/stand-ins.ts";
import { figuresOf } from "./html-attachments.ts";
import { codeBlock, renderDiff } from "./html-code.ts";
import { plainText, prose } from "./html-prose.ts";
import type { Item } from "./html-groups.ts";
import { attribute, type Content, type Markup, markup } from "./markup.ts";
import { callOf, SPEAKERS, type Step, stepsOf } from "./steps.ts";
import { momentOf, sizeOf } from "./format.ts";

const PREVIEW_BYTES = 200;
/** Past these, a diff or a text other than a reply starts folded. */
const OPEN_LINES = 40;
const OPEN_CHARACTERS = 4000;

export async function* conversation(client: Client, options: ExportOptions): AsyncGenerator<Item> {
  let lastDay = "";
  for await (const step of stepsOf(client, options)) {
    const { id, kind, date } = step.message;
    const { day } = momentOf(date);
    const figures = await figuresOf(client, step.echo ?? step.message);
    const item = kind === "tool" || kind === "echo" ? card(step, figures) : article(step.message, figures);
    yield { id, html: day === lastDay ? item : markup`<h3 class="day">${day}</h3>${item}` };
    lastDay = day;
  }
}

const isLong = (text: string): boolean => text.length > OPEN_CHARACTERS || lineCount(text) > OPEN_LINES;

const extentOf = (text: string): string => `${plural(lineCount(text), "line")}, ${sizeOf(byteLength(text))}`;

const previewOf = (text: string): string => oneLine(ellipsized(text, PREVIEW_BYTES));

function heading({ id, kind, date, imported, call, erased }: Message): Markup {
  const notes = [momentOf(date).time, imported && "imported", call?.byUser && "run by the user", erased && STAND_IN];
  return markup`
    <header>
      <b>${SPEAKERS[kind] ?? kind}</b> ${notes.filter(Boolean).join(" · ")} <a href="#m${id}">#${id}</a>
      <a class="leaf" href="#l${id}-1">in the tree</a>
    </header>`;
}

function article(message: Message, figures: Markup[]): Markup {
  const { id, kind, text } = message;
  let body = kind === "talk" || kind === "work" ? prose(text) : plainText(text);
  if (text.trim() === "") body = markup`<p class="absent">No text</p>`;
  else if (kind !== "talk" && isLong(text)) {
    body = markup`
      <details class="long">
        <summary><span>${previewOf(text)}</span> <small>${extentOf(text)}</small></summary>${body}
      </details>`;
  }
  return markup`<article class="${attribute(kind)}" id="m${id}">${heading(message)}${body}${figures}</article>`;
}

/** The anchor lies inside the fold, so that following a link to the message opens it. */
const part = (message: Message, body: Content): Markup =>
  markup`<div class="part" id="m${message.id}">${heading(message)}${body}</div>`;

function card({ message, echo = message.kind === "echo" ? message : undefined }: Step, figures: Markup[]): Markup {
  const call = message.kind === "tool" ? callOf(message) : undefined;
  const { outcome, diff, name = "result" } = echo?.result ?? {};
  const failed = outcome !== undefined && outcome !== "done";
  const state = failed ? "bad" : outcome ? "good" : "open";
  const note = failed ? outcome : echo ? plural(lineCount(echo.text), "line") : "no result here";

  const fields = call?.fields?.map(([field, value]) => markup`<dt>${field}</dt><dd>${value}</dd>`);
  return markup`
    <div class="card ${state}">
      <details>
        <summary>
          <b>${previewOf(call?.name ?? name)}</b> <span>${previewOf(call?.subject ?? echo!.text)}</span> <small>${note}${(message.erased ?? echo?.erased) && ` · ${STAND_IN}`}</small>
        </summary>
        ${call && part(message, fields ? markup`<dl>${fields}</dl>` : codeBlock(call.written))}
        ${echo && part(echo, codeBlock(echo.text))}
      </details>
      ${diff && change(diff)}${figures}
    </div>`;
}

function change(diff: string): Markup {
  const { block, added, removed } = renderDiff(diff);
  return markup`
    <details class="change"${!isLong(diff) && " open"}>
      <summary><span>Diff</span> <small><ins>+${added}</ins> <del>−${removed}</del></small></summary>${block}
    </details>`;
}
