// Text from a model, a tool or a file must never act on the terminal.
import { visibleForm } from "../../plugins/lib/visible-form.ts";

/** C0 but tab and newline, DEL, C1, line separators, and the controls that reorder text. */
const ACTIVE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

/** Matches characters that draw nothing, or that only look like a space. */
const INVISIBLE = /(?! )[\p{Cf}\p{Zs}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Shows each control character as a symbol or its code, and keeps tabs and newlines. */
export function sanitize(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(ACTIVE, visibleForm);
}

/** Shows invisible characters too, since nothing may be hidden in what the user is asked to approve. */
export function reveal(text: string): string {
  return text.replace(ACTIVE, visibleForm).replace(INVISIBLE, visibleForm);
}
