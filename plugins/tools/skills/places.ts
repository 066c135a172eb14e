// The folders that may hold skills and commands.
import { join } from "node:path";
import { projectRootOf, quietly } from "annal/plugin";
import { type Bounds, claudeHome, userHome } from "../../lib/prompt-files.ts";

export interface Surroundings extends Omit<Bounds, "project"> {
  cwd: string;
}

export interface Place extends Bounds {
  path: string;
  origin: "local" | "project" | "user";
  /** What is in it was written for Claude Code. */
  isClaudes: boolean;
}

/** In order of precedence. */
export function placesOf({ cwd, home, credentialsFile }: Surroundings, kind: "skills" | "commands"): Place[] {
  // A branch switch may have removed the directory, which a turn reports.
  const root = quietly(() => projectRootOf(cwd)) ?? cwd;
  const project = root === userHome() ? undefined : root;
  const place = (folder: string, origin: Place["origin"], isClaudes = false): Place => ({
    path: join(folder, kind),
    origin,
    isClaudes,
    project: origin === "user" ? undefined : project,
    home,
    credentialsFile,
  });
  return [
    place(join(root, ".agents.local"), "local"),
    ...(project ? [place(join(root, ".agents"), "project"), place(join(root, ".claude"), "project", true)] : []),
    place(join(userHome(), ".agents"), "user"),
    place(claudeHome(), "user", true),
  ];
}
