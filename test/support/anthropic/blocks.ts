// A request as the model reads it: one run of blocks. The cache and thinking signatures both go by its prefixes.
import { hash } from "node:crypto";
import { withoutFiles } from "../media.ts";

export interface Placed {
  /** `tools`, `system`, or the message's role. */
  place: string;
  /** Without its cache mark. */
  block: any;
  marked: boolean;
}

export const contentOf = (content: any): any[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);

export const isThinking = (block: any) => block.type === "thinking" || block.type === "redacted_thinking";

export const digest = (...values: unknown[]) => hash("sha256", JSON.stringify(values), "base64");

/** Four bytes make a token. */
export function tokensOf(value: unknown) {
  // A replacer makes JSON.stringify several times slower, and few values hold a file.
  const json = JSON.stringify(value);
  return Math.ceil(Buffer.byteLength(/"base64"|"data:/.test(json) ? JSON.stringify(value, withoutFiles) : json) / 4);
}

export function blocksOf(body: any): Placed[] {
  const placed = (place: string, blocks: any[]) =>
    blocks.map(({ cache_control, ...block }) => ({ place, block, marked: Boolean(cache_control) }));
  const all = [
    ...placed("tools", body.tools ?? []),
    ...placed("system", contentOf(body.system)),
    ...body.messages.flatMap(({ role, content }: any) => placed(role, contentOf(content))),
  ];
  if (body.cache_control) all.at(-1)!.marked = true;
  return all;
}

/** Follows a run of blocks, and gives the signature that a thinking block must have at this point of it. */
export class Signer {
  private prefix: string;

  constructor(model: string) {
    this.prefix = digest(model);
  }

  sign(thinking = "") {
    return digest(this.prefix, thinking);
  }

  pass(place: string, block: any) {
    if (block.type === "text" && !block.text.trim()) return;
    const essence = isThinking(block) ? (block.signature ?? block.data) : (block.text ?? block.id ?? block);
    this.prefix = digest(this.prefix, place, essence);
  }
}
