// Lets Node import the TypeScript sources. tsx is not used, since naming each closure at run time slows the tests.
import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { register } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const SDK = new URL("../../core/api/sdk.ts", import.meta.url).href;
const CACHE = fileURLToPath(new URL("../../node_modules/.cache/annal-tests", import.meta.url));
const OPTIONS = {
  loader: "ts",
  target: "node20.19",
  sourcemap: "inline",
  sourcesContent: false,
  tsconfigRaw: { compilerOptions: { verbatimModuleSyntax: true } },
};

// Node loads this file a second time, on the thread that runs the hooks below.
if (!import.meta.url.endsWith("?hooks")) {
  mkdirSync(CACHE, { recursive: true });
  process.setSourceMapsEnabled(true);
  register(`${import.meta.url}?hooks`);
}

export const resolve = (specifier, context, next) => next(specifier === "annal/plugin" ? SDK : specifier, context);

export async function load(url, context, next) {
  if (!url.endsWith(".ts")) return next(url, context);
  const text = readFileSync(new URL(url), "utf8");
  const options = { ...OPTIONS, sourcefile: url };
  const cached = join(CACHE, createHash("sha256").update(JSON.stringify(options)).update(text).digest("hex"));
  if (!existsSync(cached)) {
    const { transform } = await import("esbuild");
    // Other processes may be reading the same entry.
    const temporary = join(CACHE, randomUUID());
    writeFileSync(temporary, (await transform(text, options)).code);
    renameSync(temporary, cached);
  }
  return { format: "module", source: readFileSync(cached), shortCircuit: true };
}
