// Finds the conversations that other agents have had in a project. It reads only the start of each file.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { type ImportFile, type Setup, statOf } from "../../../core/index.ts";
import { uncompressed } from "../import/compressed.ts";
import { projectTest, worktreesOf } from "../import/project-folders.ts";
import { filesUnder } from "../import/sources.ts";
import type { Agent } from "./agents.ts";

/** A subagent's file holds nothing that the user said. */
const isConversation = ({ name }: ImportFile): boolean =>
  /\.jsonl(\.gz|\.zst)?$/.test(name) && !/\/subagents\/|\/agent-[^/]*$/.test(name);

/** Those that were written to after `since`, in milliseconds. */
export async function findConversations(
  { registry }: Setup,
  { folder, format, prefixOf }: NonNullable<Agent["conversations"]>,
  { project, since, signal }: { project: string; since: number; signal?: AbortSignal },
): Promise<ImportFile[]> {
  const importer = registry.find("importer", format)?.item;
  if (!importer?.directoryOf || !statOf(folder)?.isDirectory()) return [];
  const prefixes = prefixOf && worktreesOf(project).map(prefixOf);
  const folders = prefixes
    ? (await readdir(folder))
        .filter((name) => prefixes.some((prefix) => name.startsWith(prefix)))
        .map((name) => join(folder, name))
    : [folder];
  const isInProject = projectTest(project);
  const found: ImportFile[] = [];
  for (const each of folders.filter((path) => statOf(path)?.isDirectory())) {
    for (const file of (await filesUnder(each)).filter(isConversation)) {
      signal?.throwIfAborted();
      if ((statOf(file.name)?.mtimeMs ?? 0) <= since) continue;
      const directory = await importer.directoryOf({ ...uncompressed(file), start: "", named: false, files: [] });
      if (directory !== undefined && isInProject(directory)) found.push(file);
    }
  }
  return found;
}
