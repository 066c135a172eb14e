// The model sees a mask in place of each secret in a file. Text that it sends back gets the real values again.
import { MASKED, maskSpans, type ToolContext } from "annal/plugin";
import { groupBy } from "../../lib/collections.ts";

/** Marks one of Annal's own credentials, which is never put back in place of its mask. */
const OWN = Symbol("own");

type Value = string | typeof OWN;

/** A file's text as the model is shown it, with LF for CRLF. */
export class MaskedText {
  readonly shown: string;
  readonly hasSecrets: boolean;
  /** What each mask in `shown` stands for, by its position. One that the file really holds stands for itself. */
  private readonly values = new Map<number, Value>();

  constructor(
    private readonly name: string,
    bytes: Buffer,
    { secrets }: Pick<ToolContext, "secrets">,
  ) {
    const text = new TextDecoder().decode(bytes).replaceAll("\r\n", "\n");
    const spans = secrets.find(text);
    this.shown = maskSpans(text, spans);
    this.hasSecrets = spans.length > 0;
    let shift = 0;
    for (const { start, end, own } of spans) {
      this.values.set(start + shift, own ? OWN : text.slice(start, end));
      shift += MASKED.length - (end - start);
    }
  }

  /** Returns `old` and `replacement` with the real secrets of the text that `old` matches. */
  unmaskEdit(old: string, replacement: string): [old: string, replacement: string] {
    const matches = new Map<string, Value[]>();
    for (const at of findAll(this.shown, old)) {
      const values = this.valuesOf(old, at);
      if (values.includes(OWN)) {
        throw new Error(
          `old was not found in ${this.name}: "${MASKED}" only stands for a secret; choose old without it.`,
        );
      }
      matches.set(this.fill(old, values), values);
    }
    if (matches.size > 1) {
      throw new Error(`old matches several places in ${this.name} with different secrets; add surrounding text.`);
    }
    const [match] = matches;
    return match ? [match[0], this.restore(replacement, old, match[1])] : [old, replacement];
  }

  /** `content` is to replace the whole file. */
  unmaskWhole(content: string): string {
    return this.restore(content, this.shown, this.valuesOf(this.shown, 0));
  }

  private valuesOf(text: string, start: number): Value[] {
    return findAll(text, MASKED).map((at) => this.values.get(start + at) ?? MASKED);
  }

  /** Each line gets the secrets of the identical old line. One changed line may too, if only one old line is gone. */
  private restore(text: string, old: string, values: Value[]): string {
    const [before, after] = [maskedLinesOf(old), maskedLinesOf(text)];
    const lines = text.split("\n");
    const oldValues: Value[][] = [];
    let next = 0;
    for (const line of old.split("\n")) oldValues.push(values.slice(next, (next += countMasks(line))));

    const [gone, added] = [missingFrom(after, before), missingFrom(before, after)];
    for (const [line, lineNumbers] of after) {
      const sources = before.get(line) ?? (gone.length === 1 && added.length === 1 ? before.get(gone[0]!)! : []);
      const choices = sources.map((at) => oldValues[at]!);
      const isOneChoice = new Set(choices.map((choice) => JSON.stringify(choice))).size === 1;
      if (!isOneChoice && choices.length !== lineNumbers.length) throw maskError();
      for (const [index, at] of lineNumbers.entries())
        lines[at] = this.fill(lines[at]!, choices[isOneChoice ? 0 : index]!);
    }
    return lines.join("\n");
  }

  private fill(text: string, values: Value[]): string {
    if (values.includes(OWN) || values.length !== countMasks(text)) throw maskError();
    let next = 0;
    return text.replaceAll(MASKED, () => values[next++] as string);
  }
}

export const maskError = (): Error =>
  new Error(
    `The new text holds "${MASKED}", which only stands for a secret that you are not shown, and saving it would ` +
      `destroy the secret. Use edit on the text around it.`,
  );

const countMasks = (text: string): number => text.split(MASKED).length - 1;

const missingFrom = (lines: Map<string, number[]>, others: Map<string, number[]>): string[] =>
  [...others.keys()].filter((line) => !lines.has(line));

/** The numbers of the lines that hold a mask, by their text without indentation. */
function maskedLinesOf(text: string): Map<string, number[]> {
  const lines = text.split("\n");
  const masked = [...lines.keys()].filter((at) => lines[at]!.includes(MASKED));
  return groupBy(masked, (at) => lines[at]!.trim());
}

/** The start of each match. Matches do not overlap. */
export function findAll(text: string, old: string): number[] {
  const starts: number[] = [];
  for (let at = text.indexOf(old); at >= 0; at = text.indexOf(old, at + old.length)) starts.push(at);
  return starts;
}
