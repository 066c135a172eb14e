// What a server returns, as the text that a model can read.
import { formatCount, isObject, type Json, type JsonObject, type ToolResult } from "annal/plugin";

const textIn = (value: Json | undefined): string => (typeof value === "string" ? value : "");

function unshown(what: string, { mimeType }: JsonObject, base64: Json | undefined): string {
  const size = formatCount(Buffer.byteLength(textIn(base64), "base64"));
  return `[${what}: ${textIn(mimeType) || "of unknown type"}, ${size} bytes. Only text can be shown.]`;
}

function describeBlock(block: Json): string {
  if (!isObject(block)) return textIn(block);
  const resource = isObject(block.resource) ? block.resource : {};
  switch (block.type) {
    case "text":
      return textIn(block.text);
    case "image":
      return unshown("An image", block, block.data);
    case "audio":
      return unshown("Audio", block, block.data);
    case "resource_link":
      return `[A link to ${[block.uri, block.name, block.description].map(textIn).filter(Boolean).join(", ")}]`;
    case "resource":
      if (typeof resource.text === "string") return `[The resource ${textIn(resource.uri)}]\n${resource.text}`;
      return unshown(`The resource ${textIn(resource.uri)}`, resource, resource.blob);
    default:
      return `[Content of the unknown type "${textIn(block.type)}"]`;
  }
}

export function describeResult({ content, structuredContent, isError }: JsonObject): ToolResult {
  const blocks = [content ?? []].flat();
  const parts = blocks.map(describeBlock);
  // Where there is text, servers repeat the structured form in it.
  const hasText = blocks.some((block) => isObject(block) && block.type === "text" && block.text);
  if (structuredContent !== undefined && !hasText) parts.push(JSON.stringify(structuredContent));
  return { text: parts.join("\n"), failed: isError === true };
}

export function describeProgress(update: { progress: number; total?: number; message?: string }): string {
  const { progress, total, message } = update;
  return `${progress}${total === undefined ? "" : ` of ${total}`}${message ? `: ${message}` : ""}`;
}
