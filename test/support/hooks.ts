import { cleanUp } from "./scratch.ts";

// No test may see a real key or endpoint, whatever the shell that started it holds.
for (const name of Object.keys(process.env)) {
  if (/^(ANNAL(?!_TEST)|ANTHROPIC|OPENAI|OPENROUTER|OLLAMA|CLAUDE)_/.test(name)) delete process.env[name];
}

export const mochaHooks = { afterEach: cleanUp };
