// Files that are replaced or damaged are never deleted, but moved to `aside/`.
import { mkdir, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Home } from "../../../core/index.ts";

export function newAsideFolder({ path, world }: Home, id: string): string {
  const time = new Date(world.now()).toISOString().replace(/[-:]|\..*/g, "");
  return join(path, "aside", `${id}.${time}-${world.random(2).toString("hex")}`);
}

/** Moves a session's folder, and returns where it now is. */
export async function setAside(home: Home, id: string): Promise<string> {
  const aside = newAsideFolder(home, id);
  await mkdir(dirname(aside), { recursive: true, mode: 0o700 });
  await rename(home.directoryOf(id), aside);
  return aside;
}
