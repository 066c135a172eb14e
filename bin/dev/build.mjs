// Bundles the program into dist/, which starts over twice as fast as the same modules unbundled.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, join, relative } from "node:path";
import { build, transform } from "esbuild";
import { licensesOf } from "./licenses.mjs";
import { root } from "./yarn.mjs";

const ENTRY = "bin/main.ts";
const SCREEN = "tui/run-screen.ts";

/** blessed names its widgets at run time, which a bundler cannot follow. Annal uses three of them. */
const blessedWidgets = {
  name: "blessed-widgets",
  setup(bundler) {
    bundler.onLoad({ filter: /neo-blessed[\\/]lib[\\/]widget\.js$/ }, () => ({
      contents: ["node", "screen", "box"].map((name) => `exports.${name} = require("./widgets/${name}");`).join("\n"),
    }));
  },
};

/** The first key needs none of these. */
const LOADED_AT_FIRST_USE = ["node:child_process", "node:readline", "node:stream/consumers"];

/** Importing one of Node's modules runs all its lazy getters, which load dozens more. Requiring it runs none. */
const requiredBuiltIns = {
  name: "required-built-ins",
  setup(bundler) {
    bundler.onResolve({ filter: /^[a-z]/ }, ({ path, kind, importer }) => {
      // blessed needs it only inside tmux.
      if (path === "child_process" && importer.includes("neo-blessed"))
        return { path: `node:${path}`, namespace: "built-in" };
      if (kind !== "import-statement" || !isBuiltin(path)) return undefined;
      // The entry and each library get a copy of their own, since a shared one would become a chunk.
      const owner = /.*node_modules.([^\\/]+)/.exec(importer)?.[1] ?? (importer === join(root, ENTRY) ? "entry" : "");
      return { path, namespace: "built-in", suffix: `?${owner}` };
    });
    bundler.onLoad({ filter: /./, namespace: "built-in" }, ({ path }) => ({
      // esbuild would touch each lazy property as it copies them, but it leaves a prototype alone.
      contents: LOADED_AT_FIRST_USE.includes(path)
        ? `module.exports = Object.create(new Proxy({}, { get: (_, name) => require("${path}")[name] }));`
        : `const whole = require("${path}");
          module.exports = typeof whole === "function" ? whole : Object.create(whole);`,
    }));
  },
};

/** Bundles classic-level, except for the file that locates its native binary. */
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
 * Making every lazy module import the `common` files puts all their code in one chunk.
 */
const fewChunks = (common) => ({
  name: "few-chunks",
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ path, kind, resolveDir }) =>
      kind === "dynamic-import" ? { path: relative(root, join(resolveDir, path)), namespace: "lazy" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => ({
      contents: `${common.map((file) => `import "./${file}";`).join("")} export * from "./${path}";`,
      resolveDir: root,
    }));
  },
});

const nativeImport = {
  name: "native-import",
  setup(bundler) {
    bundler.onResolve({ filter: /\/import-natively\.ts$/ }, () => ({ path: "annal:import-natively", external: true }));
  },
};

/** A trial build shows which files the screen shares with other lazy modules. They join the common chunk. */
async function buildChunks(options) {
  const buildWith = (common) =>
    build({
      ...options,
      entryPoints: [ENTRY],
      entryNames: options.chunkNames,
      banner: {},
      write: false,
      plugins: [...options.plugins, nativeImport, fewChunks(common)],
    });
  const common = ["bin/cli/invocation.ts", "bin/cli/commands/local.ts", "bin/cli/chat.ts"];
  const { outputs } = (await buildWith(common)).metafile;
  const shared = Object.values(outputs)
    .find(({ inputs }) => SCREEN in inputs)
    .imports.filter(({ kind, external }) => kind === "import-statement" && !external)
    .map(({ path }) => Object.keys(outputs[path].inputs))
    .filter((files) => !files.includes(common[0]))
    .flatMap((files) => files.filter((file) => file.endsWith(".ts")));
  return buildWith([...common, ...shared]);
}

/**
 * ASCII is read twice as fast, and takes half the memory. esbuild leaves other characters in regular expressions and
 * tagged templates. An escape means the same there, so long as `String.raw` is used only for regular expressions.
 */
const inAscii = (code) =>
  code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** esbuild splits only ES modules, and V8's code cache is open only to scripts. So each chunk becomes one function. */
async function writeAsScript({ path, text }, { target, minifyWhitespace, lineLimit }) {
  const { code } = await transform(text, {
    target,
    minifyWhitespace,
    lineLimit,
    format: "cjs",
    supported: { "dynamic-import": false },
    define: { "import.meta": "__importMeta" },
  });
  writeFileSync(path, `(function(module,require,__importMeta){"use strict";${inAscii(code)}\n})`);
}

/** Writes the chunks, and the small entry that loads them. */
async function buildProgram(options) {
  const chunks = await buildChunks(options);
  mkdirSync(join(options.outdir, "chunks"), { recursive: true });
  await Promise.all(chunks.outputFiles.map((file) => writeAsScript(file, options)));
  const [main] = Object.entries(chunks.metafile.outputs).find(([, { entryPoint }]) => entryPoint === ENTRY);
  const define = { ANNAL_MAIN_CHUNK: JSON.stringify(basename(main)) };
  await build({ ...options, entryPoints: ["bin/annal.ts"], define });
  return chunks;
}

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
  metafile: true,
  // Its default entry is a UMD module, whose own requires a bundler cannot follow.
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  // These find binaries or other files relative to their own folder, so they are `dependencies` in package.json.
  external: ["@vscode/ripgrep", "jiti", "cosmiconfig"],
  banner: {
    js: 'import { createRequire as __requireFrom } from "node:module"; const require = __requireFrom(import.meta.url);',
  },
  define: { ANNAL_VERSION: JSON.stringify(JSON.parse(readFileSync(join(root, "package.json"), "utf8")).version) },
  plugins: [blessedWidgets, requiredBuiltIns, levelBinding, plainHelpWidth],
  logLevel: "error",
};
const library = { index: "bin/services/conformance/index.ts", sdk: "core/api/sdk.ts" };
// The library is built separately, because chunks shared with it would be more files for the program to load.
const builds = await Promise.all([
  buildProgram({ ...options, outdir: dist }),
  build({ ...options, entryPoints: library, outdir: join(dist, "conformance") }),
  build({
    ...options,
    entryPoints: { worker: "plugins/tools/recall/builder-worker.ts" },
    outdir: join(dist, "recall"),
  }),
  build({
    ...options,
    entryPoints: { worker: "plugins/lib/media-worker.ts" },
    outdir: join(dist, "media"),
    chunkNames: "[name]-[hash]",
    // photon looks for its WebAssembly in its own folder.
    banner: { js: `${options.banner.js} const __dirname = import.meta.dirname;` },
  }),
]);
const wasm = "photon_rs_bg.wasm";
cpSync(join(root, "node_modules", "@silvia-odwyer", "photon-node", wasm), join(dist, "media", wasm));
// The package has 25 MB of binaries. Systems other than these seal with tweetnacl and sign with node:crypto.
const sodium = ["linux-x64", "linux-arm64", "darwin-arm64"].map((platform) => {
  const binary = `node_modules/sodium-native/prebuilds/${platform}/sodium-native.node`;
  cpSync(join(root, binary), join(dist, "sodium", platform, "sodium-native.node"));
  return binary;
});
const inputs = [...sodium, ...builds.flatMap(({ metafile }) => Object.keys(metafile.inputs))];
writeFileSync(join(dist, "THIRD-PARTY-LICENSES.txt"), licensesOf(inputs));
// What the program compiles for this machine stays out of the package.
writeFileSync(join(dist, ".npmignore"), "/cache\n");
chmodSync(join(dist, "annal.js"), 0o755);

const declarations = ["--ignoreConfig", "--declaration", "--emitDeclarationOnly", "--noCheck", "--strict"];
const platform = ["--module", "nodenext", "--lib", "es2024", "--types", "node", "--allowImportingTsExtensions"];
const paths = ["--rootDir", root, "--outDir", join(dist, "types"), ...Object.values(library)];
execFileSync(join(root, "node_modules", ".bin", "tsc"), [...declarations, ...platform, ...paths], {
  cwd: root,
  stdio: ["ignore", 2, 2],
});

// The declarations refer to zod's. Shipping only those saves installing the 9 MB package.
const zod = join(dist, "types", "node_modules", "zod");
for (const folder of ["mini", "v4/mini", "v4/core", "v4/locales"]) {
  const filter = (path) => path.endsWith(folder) || path.endsWith(".d.ts");
  cpSync(join(root, "node_modules", "zod", folder), join(zod, folder), { recursive: true, filter });
}
writeFileSync(join(zod, "package.json"), JSON.stringify({ type: "module", exports: { "./mini": "./mini/index.js" } }));
