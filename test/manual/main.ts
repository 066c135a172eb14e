// `npm run docs` writes the manual's generated tables.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/cli.ts";
import { PAGES } from "./pages.ts";
import { regenerated } from "./references.ts";

for (const [path, text] of PAGES) writeFileSync(join(ROOT, path), regenerated(text));
execFileSync(join(ROOT, "node_modules", ".bin", "oxfmt"), [...PAGES.keys()], { cwd: ROOT });
