// Builds HTML. All text enters the page through here, and whatever is not already Markup is escaped.
import { CONTROLS, visible } from "./format.ts";
import { visibleForm } from "../../lib/visible-form.ts";

export class Markup {
  constructor(readonly html: string) {}
}

/** A string is text between elements; in an attribute it needs `attribute`. */
export type Content = Markup | string | number | false | undefined | Content[];

const ESCAPES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

const escape = (text: string): string => text.replace(/[&<>"]/g, (character) => ESCAPES[character]!);

export function markControls(html: string): string {
  return html
    .replaceAll("\r\n", "\n")
    .replace(CONTROLS, (character) => `<span class="control">${escape(visibleForm(character))}</span>`);
}

/** For an attribute or the title, where no element can stand. */
export const attribute = (text: string): Markup => new Markup(escape(visible(text)));

function htmlOf(content: Content): string {
  if (content instanceof Markup) return content.html;
  if (Array.isArray(content)) return content.map(htmlOf).join("");
  return content === false || content === undefined ? "" : markControls(escape(String(content)));
}

/** A template may be laid out over several lines: each break and the indentation after it are dropped. */
export function markup(template: TemplateStringsArray, ...contents: Content[]): Markup {
  return new Markup(template.map((piece, at) => piece.replace(/\n */g, "") + htmlOf(contents[at])).join(""));
}
