// Finds the files that a project's code would load, without running any of it. In doubt it finds too many.
import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isInside, quietly, statOf } from "annal/plugin";

const CODE_ENDINGS = [".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"];
const ENDINGS = [...CODE_ENDINGS, ".json", ".node", ".wasm"];
const TYPE_IMPORT = /\b(?:import|export)\s+type\s[^;"']*["'][^"']*["']/g;
const SPECIFIER = /\b(?:from|import|require)\s*(?:\(\s*)?["'`]([^"'`\n]+)["'`]/g;
const COMPUTED_IMPORT = /\b(?:import|require)\s*\((?!\s*["'][^"'\n]*["']\s*[,)])|\b(?:createRequire|Worker|fork)\b/;
/** One string, or several that are joined into a path. */
const STRINGS = /["'`][^"'`\n]*["'`](?:\s*[,+]\s*["'`][^"'`\n]*["'`])*/g;

/** The file itself, or every file below a folder. */
export function filesAt(path: string, seen = new Set<string>()): string[] {
  const stats = statOf(path);
  if (stats?.isFile()) return [path];
  if (!stats?.isDirectory() || seen.has(realpathSync(path))) return [];
  seen.add(realpathSync(path));
  return readdirSync(path).flatMap((name) => (name === ".DS_Store" ? [] : filesAt(join(path, name), seen)));
}

export const modulesAt = (path: string): string[] => filesAt(path).filter((file) => ENDINGS.includes(extname(file)));

/** Lists every file that a path could mean to Node or to TypeScript. */
function modulesNamed(path: string): string[] {
  const stems = [path, path.replace(/\.[cm]?jsx?$/, ""), join(path, "index")];
  const candidates = [join(path, "package.json"), ...stems.flatMap((stem) => ENDINGS.map((ending) => stem + ending))];
  return [path, ...candidates].filter((file) => statOf(file)?.isFile());
}

/** For a file that computes what it imports, lists the modules that its strings could name. */
function modulesInStrings(text: string, folders: string[]): string[] {
  const paths = (text.match(STRINGS) ?? []).flatMap((run) => {
    const pieces = [...run.matchAll(/["'`]([^"'`]*)["'`]/g)].map((match) => match[1]!);
    return [...pieces, pieces.join(""), pieces.join("/")].flatMap((path) => path.split(/\$\{[^}]*\}/));
  });
  return paths
    .filter((path) => /\w/.test(path))
    .flatMap((path) =>
      // A path that climbs is meant from the file's own folder, which comes first. From the root it would leave the project.
      (/^\/?\.\./.test(path) ? folders.slice(0, 1) : folders).flatMap((folder) => {
        const whole = join(folder, path);
        const isModule = ENDINGS.includes(extname(path)) || path.startsWith(".");
        return [...(isModule ? modulesNamed(whole) : []), ...(path.endsWith("/") ? modulesAt(whole) : [])];
      }),
    );
}

function manifestOf(folder: string): Record<string, unknown> {
  return quietly(() => JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) as Record<string, unknown>) ?? {};
}

function packageFolderOf(name: string, from: string): string | undefined {
  const folder = join(from, "node_modules", name);
  if (existsSync(folder)) return realpathSync(folder);
  return dirname(from) === from ? undefined : packageFolderOf(name, dirname(from));
}

/** The specifiers that a module's text imports at run time. */
export const importsOf = (text: string): string[] =>
  [...text.replace(TYPE_IMPORT, "").matchAll(SPECIFIER)].map(([, specifier]) => specifier!);

/**
 * `entries` and what they import, at any depth. A package inside the project's `root` comes as its folder, with its
 * dependencies. Without a root, only paths that are written out are followed.
 */
export function withImports(entries: string[], root?: string): string[] {
  const found = new Set<string>();

  function addPackage(name: string, from: string): void {
    const folder = name === "annal" ? undefined : packageFolderOf(name, from);
    if (!folder || found.has(folder) || !isInside(root!, folder) || folder === root) return;
    found.add(folder);
    const { dependencies, optionalDependencies, peerDependencies } = manifestOf(folder);
    const needed = Object.assign({}, dependencies, optionalDependencies, peerDependencies) as object;
    for (const other of Object.keys(needed)) addPackage(other, folder);
  }

  function follow(specifier: string, folder: string): void {
    const path = specifier.startsWith("file:") ? quietly(() => fileURLToPath(specifier)) : specifier;
    if (path === undefined || isBuiltin(path)) return;
    if (/^[./]/.test(path)) return modulesNamed(resolve(folder, path.replace(/[?#].*/, ""))).forEach(addFile);
    if (root === undefined) return;
    const { name, imports, exports } = manifestOf(root);
    const wanted = /^(?:@[^/]+\/)?[^/]*/.exec(path)![0];
    const aliases = path.startsWith("#") ? imports : wanted === name && name !== "annal" ? exports : undefined;
    if (aliases) modulesInStrings(JSON.stringify(aliases).replace(/\*[^"]*/g, ""), [root]).forEach(addFile);
    else addPackage(wanted, folder);
  }

  function addFile(file: string): void {
    if (found.has(file)) return;
    found.add(file);
    if (!CODE_ENDINGS.includes(extname(file)) || !statOf(file)?.isFile()) return;
    const folder = dirname(realpathSync(file));
    const text = readFileSync(file, "utf8");
    for (const specifier of importsOf(text)) follow(specifier, folder);
    if (root && COMPUTED_IMPORT.test(text)) modulesInStrings(text, [folder, root]).forEach(addFile);
  }

  entries.forEach(addFile);
  return [...found];
}
