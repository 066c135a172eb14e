// `npm run picture`: draws the README's picture from the built program's real screen.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/cli.ts";
import { cleanUp } from "../support/scratch.ts";
import { KEYS } from "../support/terminal.ts";
import { playScene } from "./scene.ts";
import { toSvg } from "./svg.ts";

try {
  const terminal = await playScene({ columns: 124, rows: 34 });
  terminal.type(KEYS.f3, KEYS.f2, KEYS.home);
  for (const opened of [1, 2, 3]) {
    terminal.type(KEYS.right);
    await terminal.shows(new RegExp(`(▾[^]*){${opened}}`));
  }
  terminal.type(KEYS.escape);
  await terminal.shows("[1] yes", "verified from");
  writeFileSync(join(ROOT, "docs", "screen.svg"), toSvg(terminal.emulator));
} finally {
  await cleanUp();
}
