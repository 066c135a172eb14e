// Joins a prompt's blocks into one message.
import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { AnnalError, isInside, quietly } from "annal/plugin";
import { fenced } from "../../lib/format.ts";

/** Turns a file URI into a path that the tools accept, with any line range that follows a `#`. */
function nameOf(uri: string, cwd: string): string {
  const path = quietly(() => fileURLToPath(uri));
  if (path === undefined) return uri;
  return (isInside(cwd, path) ? relative(cwd, path) || "." : path) + new URL(uri).hash;
}

/** Each resource's name stays where it was written. The text of embedded resources is appended at the end. */
export function messageOfPrompt(blocks: ContentBlock[], cwd: string): string {
  const attached: string[] = [];
  const words = blocks.map((block) => {
    if (block.type === "text") return block.text;
    if (block.type === "resource_link") return `\`${nameOf(block.uri, cwd)}\``;
    if (block.type !== "resource") throw new AnnalError("input", `Annal reads only text; leave out the ${block.type}.`);
    const name = `\`${nameOf(block.resource.uri, cwd)}\``;
    attached.push(
      "text" in block.resource ? `${name}:\n${fenced(block.resource.text)}` : `${name} is binary, and is left out.`,
    );
    return name;
  });
  const spaced = words.map((word, at) =>
    /\S/.test(words[at - 1]?.at(-1) ?? "") && /^[^\s,.;:?!)]/.test(word) ? ` ${word}` : word,
  );
  return [spaced.join(""), ...attached].join("\n\n");
}
