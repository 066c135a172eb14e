import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { cleanUp, keepHomes } from "./scratch.ts";

// Mocha would first try to require each test file, compiling all that it reaches in vain, and then report that
// attempt's error in place of the real one.
createRequire(import.meta.url)("mocha/lib/nodejs/esm-utils.cjs").requireOrImport = (file: string) =>
  import(pathToFileURL(file).href);

// No test may see a real key or endpoint, whatever the shell that started it holds.
for (const name of Object.keys(process.env)) {
  if (/^(ANNAL(?!_TEST)|ANTHROPIC|OPENAI|OPENROUTER|OLLAMA|CLAUDE)_/.test(name)) delete process.env[name];
}
// Tests must pass where no sandbox can start, so only those of the sandbox turn it on.
process.env.ANNAL_SANDBOX = "off";

export const mochaHooks = { beforeEach: () => keepHomes("in memory"), afterEach: cleanUp };
