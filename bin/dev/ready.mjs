// Installs and builds a checkout, skipping whichever is already up to date.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root, yarn } from "./yarn.mjs";

const MANIFESTS = ["package.json", "yarn.lock"];
const SOURCES = ["core", "plugins", "tui", "bin"];

function digestOf(files) {
  const hash = createHash("sha256");
  for (const file of files) hash.update(file).update(readFileSync(join(root, file)));
  return hash.digest("hex");
}

function sourceFiles() {
  const below = (folder) => readdirSync(join(root, folder), { recursive: true }).map((name) => join(folder, name));
  return SOURCES.flatMap(below).filter((file) => /\/[^./][^/]*\.(ts|mjs)$/.test(file));
}

/** Runs `step` unless `stamp` says that it last ran on the same `files`. */
function whenChanged(stamp, files, step) {
  const path = join(root, stamp);
  const digest = digestOf(files);
  if (existsSync(path) && readFileSync(path, "utf8") === digest) return;
  const status = step();
  if (status !== 0) process.exit(status ?? 1);
  writeFileSync(path, digest);
}

export function install() {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major < 20 || (major === 20 && minor < 19)) {
    console.error(`Annal needs Node 20.19 or later, and this is ${process.versions.node}.`);
    process.exit(1);
  }
  whenChanged("node_modules/.annal-installed", MANIFESTS, () => yarn(["install", "--immutable"]));
}

export function build() {
  const script = join(import.meta.dirname, "build.mjs");
  const bundle = () => spawnSync(process.execPath, [script], { stdio: ["ignore", 2, 2] }).status;
  whenChanged("dist/.built", [...MANIFESTS, ...sourceFiles()], bundle);
}
