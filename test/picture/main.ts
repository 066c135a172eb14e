// `npm run picture`: draws the README's picture from the built program's real screen.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/cli.ts";
import { cleanUp } from "../support/scratch.ts";
import { playScene } from "./scene.ts";
import { toSvg } from "./svg.ts";

try {
  const terminal = await playScene({ columns: 168, rows: 33 });
  await terminal.shows("git push", "! needs you", "3 steps");
  writeFileSync(join(ROOT, "docs", "screen.svg"), toSvg(terminal.emulator));
} finally {
  await cleanUp();
}
