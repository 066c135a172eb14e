// The instructions that stand in the system prompt: the user's own, then the project's down to the working directory.
import { isAbsolute, join } from "node:path";
import { projectKeyOf, projectRootOf } from "annal/plugin";
import { claudeHome, userHome } from "../../lib/prompt-files.ts";
import { foldersDown, Reader, type Surroundings } from "./reader.ts";

/** The key of the record that holds what was brought in for every project. */
export const EVERY_PROJECT = "every project";

export async function readInstructions(around: Surroundings): Promise<Reader> {
  const root = projectRootOf(around.cwd);
  const reader = new Reader(around, root);
  const broughtIn = (key: string): string[] => around.projects.find(key)?.otherAgents?.instructions ?? [];

  if (!(await reader.add(join(userHome(), ".agents", "AGENTS.md")))) {
    await reader.add(join(claudeHome(), "CLAUDE.md"));
    await reader.addRules(join(claudeHome(), "rules"));
  }
  for (const path of broughtIn(EVERY_PROJECT).filter((each) => isAbsolute(each))) await reader.addRules(path);
  await reader.add(join(around.home, "AGENTS.md"));

  if (!(await reader.addFolder(root, root))) await reader.addRules(join(root, ".claude", "rules"), root);
  for (const path of broughtIn(projectKeyOf(root))) await reader.addRules(join(root, path), root);
  for (const folder of foldersDown(root, around.cwd).slice(1)) await reader.addFolder(folder, root);
  return reader;
}
