import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Jiti } from "jiti";

/** jiti is slow to load, so only files that Node might misread go through it: TypeScript, and `.js` of either kind. */
async function loader(home: string): Promise<Jiti> {
  const { createJiti } = await import("jiti");
  return createJiti(import.meta.url, { fsCache: join(home, "cache", "jiti"), moduleCache: false });
}

let evaluations = 0;

/** Evaluates a user's module afresh. */
export async function importDefault(path: string, home: string): Promise<unknown> {
  if (!path.endsWith(".mjs")) return (await loader(home)).import(path, { default: true });
  const module = (await import(`${pathToFileURL(path).href}?${evaluations++}`)) as { default?: unknown };
  return module.default;
}

/** The entry file of an npm package, as a module in the file `from` would find it. Evaluates nothing. */
export async function resolvePackage(name: string, from: string, home: string): Promise<URL> {
  return new URL((await loader(home)).esmResolve(name, { parentURL: pathToFileURL(from) }));
}
