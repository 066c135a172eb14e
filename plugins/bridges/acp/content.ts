// Builds the content of a tool call: text, or the changes of a unified diff.
import { resolve } from "node:path";
import type { ToolCallContent, ToolCallLocation } from "@agentclientprotocol/sdk";
import { parsePatch, type StructuredPatchHunk } from "diff";
import { type Detail, quietly } from "annal/plugin";
import { fenced } from "../../lib/format.ts";

export interface Shown {
  content: ToolCallContent[];
  locations?: ToolCallLocation[];
}

const NO_FILE = "/dev/null";

export function textContent(text: string, language?: string): ToolCallContent {
  return { type: "content", content: { type: "text", text: fenced(text, language) } };
}

function sideOf({ lines }: StructuredPatchHunk, sign: "-" | "+"): string {
  const ending = (at: number): string => (lines[at + 1]?.startsWith("\\") ? "" : "\n");
  return lines.map((line, at) => (line[0] === sign || line[0] === " " ? line.slice(1) + ending(at) : "")).join("");
}

/** Each hunk is a change of its own. A diff that was clipped cannot be parsed, and is shown as text. */
export function showDiff(diff: string, cwd: string): Shown {
  const files = quietly(() => parsePatch(diff)) ?? [];
  const isWhole = files.length > 0 && files.every(({ newFileName, hunks }) => newFileName && hunks.length > 0);
  if (!isWhole) return { content: [textContent(diff, "diff")] };
  const shown: Required<Shown> = { content: [], locations: [] };
  for (const { oldFileName, newFileName, hunks } of files) {
    const path = resolve(cwd, (newFileName === NO_FILE ? oldFileName! : newFileName!).replace(/^[ab]\//, ""));
    shown.locations.push({ path, line: hunks[0]!.newStart });
    for (const hunk of hunks) {
      const oldText = oldFileName === NO_FILE ? null : sideOf(hunk, "-");
      shown.content.push({ type: "diff", path, oldText, newText: sideOf(hunk, "+") });
    }
  }
  return shown;
}

export function showDetail(detail: Detail | undefined, cwd: string): Shown {
  if (!detail) return { content: [] };
  if (detail.format === "diff") return showDiff(detail.text, cwd);
  return { content: [textContent(detail.text, detail.format === "command" ? "sh" : "")] };
}

/** Escapes prose so that no link, image or tag in it is rendered. Unlike fenced text, it still wraps. */
export function escaped(text: string): string {
  return text.replace(/[\\`*_~[\]<&]/g, "\\$&");
}
