// Joins a prompt's blocks into one message.
import { relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { AnnalError, type Input, isInside, quietly, statOf } from "annal/plugin";
import { fenced } from "../../lib/format.ts";
import { isMediaName, MEDIA_SAMPLE_BYTES, mediaKindOf, mentionOf } from "../../lib/media.ts";

/** Turns a file URI into a path that the tools accept, with any line range that follows a `#`. */
function nameOf(uri: string, cwd: string): string {
  const path = quietly(() => fileURLToPath(uri));
  if (path === undefined) return uri;
  return (isInside(cwd, path) ? relative(cwd, path) || "." : path) + new URL(uri).hash;
}

const isMedia = (base64: string): boolean =>
  mediaKindOf(Buffer.from(base64.slice(0, 2 * MEDIA_SAMPLE_BYTES), "base64")) !== undefined;

/** Each resource's name stays where it was written. The text of embedded resources is appended at the end. */
export function messageOfPrompt(blocks: ContentBlock[], cwd: string): Pick<Input, "text" | "wordsEnd" | "attachments"> {
  const attached: string[] = [];
  const files: NonNullable<Input["attachments"]> = [];
  function attach(name: string, data: string): string {
    files.push({ name, data });
    return `\`${name}\``;
  }
  const words = blocks.map((block) => {
    if (block.type === "text") return block.text;
    if (block.type === "image") {
      const path = block.uri?.startsWith("file:") ? nameOf(block.uri, cwd) : undefined;
      return attach(path ?? `picture-${files.length + 1}`, block.data);
    }
    if (block.type === "resource_link") {
      const name = nameOf(block.uri, cwd);
      const isFile = block.uri.startsWith("file:") && (isMediaName(name) || statOf(resolve(cwd, name)));
      return isFile ? mentionOf(name) : `\`${name}\``;
    }
    if (block.type !== "resource") throw new AnnalError("input", `Annal takes no ${block.type}; leave it out.`);
    if ("blob" in block.resource && isMedia(block.resource.blob)) {
      return attach(nameOf(block.resource.uri, cwd), block.resource.blob);
    }
    const name = `\`${nameOf(block.resource.uri, cwd)}\``;
    attached.push(
      "text" in block.resource ? `${name}:\n${fenced(block.resource.text)}` : `${name} is binary, and is left out.`,
    );
    return name;
  });
  const spaced = words.map((word, at) =>
    /\S/.test(words[at - 1]?.at(-1) ?? "") && /^[^\s,.;:?!)]/.test(word) ? ` ${word}` : word,
  );
  const own = spaced.join("");
  return {
    text: [own, ...attached].join("\n\n"),
    wordsEnd: own.length,
    attachments: files.length > 0 ? files : undefined,
  };
}
