// Evaluates users' modules. Wherever they lie, `annal/plugin` gives them the running program's own SDK.
import { readFileSync } from "node:fs";
import nodeModule from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Jiti, JitiOptions } from "jiti";
import { importsOf, withImports } from "../../../plugins/lib/imports.ts";
import { importNatively } from "./import-natively.ts";

const SDK = "annal/plugin";

/** jiti is slow to load, so only files that Node might misread go through it: TypeScript, and `.js` of either kind. */
async function loader(home: string, virtualModules?: JitiOptions["virtualModules"]): Promise<Jiti> {
  const { createJiti } = await import("jiti");
  return createJiti(import.meta.url, { fsCache: join(home, "cache", "jiti"), moduleCache: false, virtualModules });
}

const loadSdk = (): Promise<object> => import("../../../core/sdk.ts");
const dataUrlOf = (source: string): string => `data:text/javascript,${encodeURIComponent(source)}`;

/** jiti leaves ES modules in JavaScript to Node, which knows no virtual modules and needs a resolve hook instead. */
async function addResolveHook(): Promise<void> {
  const sdk = await loadSdk();
  Object.assign(globalThis, { [Symbol.for(SDK)]: sdk });
  const url = dataUrlOf(`export const { ${Object.keys(sdk).join()} } = globalThis[Symbol.for("${SDK}")];`);
  const hooks = dataUrlOf(`export const resolve = (name, context, next) =>
    name === "${SDK}" ? { url: "${url}", shortCircuit: true } : next(name, context);`);
  // Node 20 has only `register`, which starts a thread, and which later versions deprecate.
  const { registerHooks } = nodeModule as { registerHooks?: (hooks: unknown) => void };
  if (registerHooks) registerHooks(await importNatively(hooks));
  else nodeModule.register(hooks);
}

const needsResolveHook = (file: string): boolean =>
  /\.m?js$/.test(file) && importsOf(readFileSync(file, "utf8")).includes(SDK);

let resolveHook: Promise<void> | undefined;
let evaluations = 0;

/** Evaluates a user's module afresh. */
export async function importDefault(path: string, home: string): Promise<unknown> {
  if (withImports([path]).some(needsResolveHook)) await (resolveHook ??= addResolveHook());
  if (!path.endsWith(".mjs")) return (await loader(home, { [SDK]: await loadSdk() })).import(path, { default: true });
  const module = (await importNatively(`${pathToFileURL(path).href}?${evaluations++}`)) as { default?: unknown };
  return module.default;
}

/** The entry file of an npm package, as a module in the file `from` would find it. Evaluates nothing. */
export async function resolvePackage(name: string, from: string, home: string): Promise<URL> {
  return new URL((await loader(home)).esmResolve(name, { parentURL: pathToFileURL(from) }));
}
