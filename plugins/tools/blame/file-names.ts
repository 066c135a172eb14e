// Decides which names in the journal's diffs stand for a file. They start from the directory of their call.
import { readFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { isInside, projectRootOf, quietly, sha256, statOf } from "annal/plugin";
import { linesOf, MAX_BLAMED_BYTES } from "../../lib/blame.ts";
import type { Edit } from "./edit.ts";
import { bareName, keyOf } from "./keys.ts";
import { shinglesOf, tokensOf } from "./tokens.ts";

const PLACE_CHARACTERS = 12;

export class FileNames {
  /** The file's name from the root of its project. */
  readonly name: string;
  private readonly root: string;
  private readonly places = new Map<string, string>();
  private readonly shingles = new Map<string, Set<number> | undefined>();

  constructor(path: string, cwd: string) {
    const own = projectRootOf(cwd);
    const other = quietly(() => projectRootOf(dirname(path))) ?? dirname(path);
    // A file of another worktree has its name from that one's root.
    this.root = isInside(own, path) ? own : other;
    this.name = relative(this.root, path);
    for (const start of [dirname(path), cwd]) {
      for (let folder = start; !this.places.has(placeOf(folder)); folder = dirname(folder))
        this.places.set(placeOf(folder), folder);
    }
  }

  /** Every name that a call in any directory could have given a file, without the steps up. */
  spellingsOf(name: string): string[] {
    const parts = join(this.root, name).split("/").slice(1);
    return parts.map((_, at) => parts.slice(at).join("/"));
  }

  /** The name from the root, as far as that can be told. */
  fromRoot(name: string, { folder, place }: Pick<Edit, "folder" | "place">): string {
    const start = folder ?? this.places.get(place ?? "");
    return start === undefined ? bareName(name) : relative(this.root, resolve(this.root, start, name));
  }

  /** What another file of the project holds now. Undefined if it is gone. */
  shinglesIn(name: string): Set<number> | undefined {
    if (!this.shingles.has(name)) {
      const path = join(this.root, name);
      const stats = statOf(path);
      const isRead = isInside(this.root, path) && stats?.isFile() && stats.size <= MAX_BLAMED_BYTES;
      const text = (isRead && quietly(() => readFileSync(path, "utf8"))) || "";
      this.shingles.set(name, stats && new Set(shinglesOf(linesOf(text).flatMap(tokensOf)).map(keyOf)));
    }
    return this.shingles.get(name);
  }
}

const placeOf = (folder: string): string => sha256(folder).slice(0, PLACE_CHARACTERS);
