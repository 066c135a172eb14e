// Bundles the program into dist/, which starts over twice as fast as the same modules unbundled.
import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync, rmSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join, relative } from "node:path";
import { build } from "esbuild";
import { root } from "./yarn.mjs";

/** blessed names its widgets at run time, which a bundler cannot follow. Annal uses three of them. */
const blessedWidgets = {
  name: "blessed-widgets",
  setup(bundler) {
    bundler.onLoad({ filter: /neo-blessed[\\/]lib[\\/]widget\.js$/ }, () => ({
      contents: ["node", "screen", "box"].map((name) => `exports.${name} = require("./widgets/${name}");`).join("\n"),
    }));
  },
};

/** Importing one of Node's modules runs all its lazy getters, which load dozens more. Requiring it runs none. */
const requiredBuiltIns = {
  name: "required-built-ins",
  setup(bundler) {
    bundler.onResolve({ filter: /^[a-z]/ }, ({ path, kind }) =>
      kind === "import-statement" && isBuiltin(path) ? { path, namespace: "built-in" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "built-in" }, ({ path }) => ({
      // esbuild would touch each lazy property as it copies them, but it leaves a prototype alone.
      contents: `const whole = require("${path}");
        module.exports = typeof whole === "function" ? whole : Object.create(whole);`,
    }));
  },
};

/** Of classic-level's files, only the one that finds its binary must stay in its place. */
const levelBinding = {
  name: "level-binding",
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\/binding$/ }, ({ importer }) =>
      importer.includes("classic-level") ? { path: "classic-level/binding.js", external: true } : undefined,
    );
  },
};

/** Help texts are plain, and yargs would otherwise load Unicode's tables and a segmenter for every command. */
const plainHelpWidth = {
  name: "plain-help-width",
  setup(bundler) {
    bundler.onResolve({ filter: /^string-width$/ }, ({ path, importer }) =>
      /node_modules.(yargs|cliui|wrap-ansi)\b/.test(importer) ? { path, namespace: "plain-width" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "plain-width" }, () => ({
      contents: "export default (text) => text.length;",
    }));
  },
};

/**
 * esbuild makes a chunk for each set of lazy modules that share some code, and every file costs a launch a millisecond.
 * If each of them imports all that any launch needs, that is one chunk.
 */
const oneCommonChunk = {
  name: "one-common-chunk",
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ path, kind, resolveDir }) =>
      kind === "dynamic-import" ? { path: relative(root, join(resolveDir, path)), namespace: "lazy" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => ({
      contents: `import "./bin/cli/invocation.ts"; export * from "./${path}";`,
      resolveDir: root,
    }));
  },
};

const dist = join(root, "dist");
rmSync(dist, { recursive: true, force: true });
const options = {
  absWorkingDir: root,
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  // These find binaries or other files from their own place on disk.
  external: ["@vscode/ripgrep", "jiti", "cosmiconfig"],
  banner: {
    js: 'import { createRequire as __requireFrom } from "node:module"; const require = __requireFrom(import.meta.url);',
  },
  define: { ANNAL_VERSION: JSON.stringify(JSON.parse(readFileSync(join(root, "package.json"), "utf8")).version) },
  plugins: [blessedWidgets, requiredBuiltIns, levelBinding, plainHelpWidth],
  logLevel: "error",
};
// Apart, since chunks shared with the conformance suite would be more files for the program to load.
await Promise.all([
  build({ ...options, entryPoints: ["bin/annal.ts"], outdir: dist, plugins: [...options.plugins, oneCommonChunk] }),
  build({ ...options, entryPoints: ["bin/services/conformance/index.ts"], outdir: join(dist, "conformance") }),
]);
chmodSync(join(dist, "annal.js"), 0o755);

const declarations = ["--ignoreConfig", "--declaration", "--emitDeclarationOnly", "--noCheck", "--strict"];
const platform = ["--module", "nodenext", "--lib", "es2024", "--types", "node", "--allowImportingTsExtensions"];
const entries = [join(root, "core", "api", "sdk.ts"), join(root, "bin", "services", "conformance", "index.ts")];
const places = ["--rootDir", root, "--outDir", join(dist, "types"), ...entries];
execFileSync(join(root, "node_modules", ".bin", "tsc"), [...declarations, ...platform, ...places], {
  cwd: root,
  stdio: ["ignore", 2, 2],
});
