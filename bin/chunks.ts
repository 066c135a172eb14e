// Loads the built program's chunks, and keeps their compiled code. docs/internals/performance.md says why Node does not.
import { accessSync, constants, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { cachedDataVersionTag, setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";
import { importNatively } from "./services/setup/import-natively.ts";

/** The file of `bin/main.ts`. Like every chunk's name, it holds a hash of its code and of all that it imports. */
declare const ANNAL_MAIN_CHUNK: string;

type Module = { exports: unknown };
type Chunk = (module: Module, require: (name: string) => unknown, meta: { url: string; dirname: string }) => void;

const CHUNKS = join(import.meta.dirname, "chunks");
const CHECKSUM_BYTES = 4;
const requireExternal = createRequire(import.meta.url);
const loaded = new Map<string, Module>([["annal:import-natively", { exports: { importNatively } }]]);

/** The cache is code, so it lies only where a writer could change what Annal runs anyway: beside it, or in the home. */
function cacheFolder(): string | undefined {
  const beside = join(import.meta.dirname, "cache");
  try {
    accessSync(existsSync(beside) ? beside : import.meta.dirname, constants.W_OK);
    return join(beside, ANNAL_MAIN_CHUNK);
  } catch {
    const home = process.env.ANNAL_HOME || join(homedir(), ".annal");
    return existsSync(home) ? join(home, "cache", "program", ANNAL_MAIN_CHUNK) : undefined;
  }
}

const CACHE = cacheFolder();

/** V8 otherwise compiles a function at its first call, and would leave it out of the cache. */
function compileWhole(source: string, filename: string): Script {
  setFlagsFromString("--no-lazy");
  try {
    return new Script(source, { filename });
  } finally {
    setFlagsFromString("--lazy");
  }
}

/** V8 does not check its cached code, and would crash on a damaged copy. */
function checksumOf(code: Buffer): Buffer {
  return Buffer.from(Uint32Array.of(crc32(code)).buffer);
}

function save(path: string, script: Script): void {
  const temporary = `${path}.${process.pid}`;
  try {
    // The first entry of a new build clears those of earlier ones.
    if (!existsSync(dirname(path))) rmSync(dirname(dirname(path)), { recursive: true, force: true });
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const code = script.createCachedData();
    writeFileSync(temporary, Buffer.concat([code, checksumOf(code)]), { mode: 0o600 });
    renameSync(temporary, path);
  } catch {
    // The next launch compiles the chunk again.
    if (existsSync(temporary)) rmSync(temporary, { force: true });
  }
}

function readCache(path: string): Buffer | undefined {
  try {
    const file = readFileSync(path);
    const code = file.subarray(0, -CHECKSUM_BYTES);
    return checksumOf(code).equals(file.subarray(-CHECKSUM_BYTES)) ? code : undefined;
  } catch {
    return undefined;
  }
}

function compile(name: string, filename: string): Script {
  const source = readFileSync(filename, "latin1");
  if (!CACHE) return new Script(source, { filename });
  // The tag stands for V8's version and flags, and for the processor's features.
  const path = join(CACHE, `${name}.${process.version}.${cachedDataVersionTag()}`);
  const cachedData = readCache(path);
  const cached = cachedData && new Script(source, { filename, cachedData });
  if (cached && !cached.cachedDataRejected) return cached;
  const script = compileWhole(source, filename);
  save(path, script);
  return script;
}

function load(name: string): unknown {
  const known = loaded.get(name);
  if (known) return known.exports;
  if (!name.startsWith("./")) return requireExternal(name);
  const filename = join(CHUNKS, name);
  const module = { exports: {} };
  const chunk = compile(name, filename).runInThisContext() as Chunk;
  chunk(module, load, { url: pathToFileURL(filename).href, dirname: CHUNKS });
  loaded.set(name, module);
  return module.exports;
}

export const runProgram = (): unknown => load(`./${ANNAL_MAIN_CHUNK}`);
