// Runs the pinned Yarn through npm, so that a machine needs nothing but Node and npm.
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const root = join(import.meta.dirname, "..", "..");

const YARN_VARIABLES = {
  registry: "YARN_NPM_REGISTRY_SERVER",
  cafile: "YARN_HTTPS_CA_FILE_PATH",
  proxy: "YARN_HTTP_PROXY",
  "https-proxy": "YARN_HTTPS_PROXY",
};

/** Yarn does not read npm's configuration, where people keep their mirror and proxy. */
function networkSettings() {
  const listed = execFileSync("npm", ["config", "list", "--json"], { cwd: root, encoding: "utf8" });
  const config = JSON.parse(listed);
  const present = Object.entries(YARN_VARIABLES).filter(([key]) => config[key]);
  return Object.fromEntries(present.map(([key, variable]) => [variable, config[key]]));
}

/** Returns Yarn's exit status. Its output goes to standard error, which leaves standard output to Annal. */
export function yarn(args) {
  const { packageManager } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const version = packageManager.split("@")[1];
  const exec = ["exec", "--yes", "--global=false", "--dry-run=false", `--package=@yarnpkg/cli-dist@${version}`];
  const { status } = spawnSync("npm", [...exec, "--", "yarn", ...args], {
    cwd: root,
    env: { ...networkSettings(), ...process.env },
    stdio: ["ignore", 2, 2],
  });
  return status ?? 1;
}

if (process.argv[1] === import.meta.filename) process.exit(yarn(process.argv.slice(2)));
