// What a server returns, as text, pictures and PDFs that a model can read.
import { type AttachedFile, formatCount, isObject, type Json, type JsonObject, type ToolResult } from "annal/plugin";
import { mediaKindOf } from "../../lib/media.ts";

export const textIn = (value: Json | undefined): string => (typeof value === "string" ? value : "");

export class Content {
  readonly attachments: AttachedFile[] = [];

  /** `source` names a picture that has no name of its own. */
  constructor(private readonly source: string) {}

  /** The block's text, which is empty for a picture or a PDF: that joins `attachments`. */
  ofBlock(block: Json): string {
    if (!isObject(block)) return textIn(block);
    switch (block.type) {
      case "text":
        return textIn(block.text);
      case "image":
        return this.ofBytes("An image", block.mimeType, block.data, `${this.source}-${this.attachments.length + 1}`);
      case "audio":
        return this.ofBytes("Audio", block.mimeType, block.data, this.source);
      case "resource_link":
        return `[A link to ${[block.uri, block.name, block.description].map(textIn).filter(Boolean).join(", ")}]`;
      case "resource":
        return this.ofResource(block.resource);
      default:
        return `[Content of the unknown type "${textIn(block.type)}"]`;
    }
  }

  ofResource(resource: Json | undefined): string {
    const { uri, text, blob, mimeType } = isObject(resource) ? (resource as JsonObject) : {};
    const title = `The resource ${textIn(uri)}`;
    const isText = /^text\/|[/+](json|xml|yaml)\b/.test(textIn(mimeType));
    if (typeof text === "string" || isText)
      return `[${title}]\n${typeof text === "string" ? text : Buffer.from(textIn(blob), "base64").toString()}`;
    return this.ofBytes(title, mimeType, blob, /([^/:]+)\/*$/.exec(textIn(uri).slice(-200))?.[1] ?? this.source);
  }

  result(texts: string[], separator = "\n"): { text: string; attachments?: AttachedFile[] } {
    const { attachments } = this;
    return { text: texts.filter(Boolean).join(separator), ...(attachments.length > 0 && { attachments }) };
  }

  private ofBytes(what: string, type: Json | undefined, base64: Json | undefined, name: string): string {
    const bytes = Buffer.from(textIn(base64), "base64");
    if (!mediaKindOf(bytes))
      return `[${what}: ${textIn(type) || "of unknown type"}, ${formatCount(bytes.length)} bytes. It cannot be shown.]`;
    this.attachments.push({ name, bytes });
    return "";
  }
}

export function describeResult({ content, structuredContent, isError }: JsonObject, tool: string): ToolResult {
  const blocks = [content ?? []].flat();
  const described = new Content(tool);
  const parts = blocks.map((block) => described.ofBlock(block));
  // Where there is text, servers repeat the structured form in it.
  const hasText = blocks.some((block) => isObject(block) && block.type === "text" && block.text);
  if (structuredContent !== undefined && !hasText) parts.push(JSON.stringify(structuredContent));
  return { ...described.result(parts), failed: isError === true };
}

export function describeProgress(update: { progress: number; total?: number; message?: string }): string {
  const { progress, total, message } = update;
  return `${progress}${total === undefined ? "" : ` of ${total}`}${message ? `: ${message}` : ""}`;
}
