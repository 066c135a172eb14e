import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/cli.ts";

const inDocs = readdirSync(join(ROOT, "docs"), { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".md"))
  .map((path) => join("docs", path));

/** The text of the README and of each page of the manual, by its path from the checkout's root. */
export const PAGES = new Map(["README.md", ...inDocs].map((path) => [path, readFileSync(join(ROOT, path), "utf8")]));
