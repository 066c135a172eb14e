// `npm start`: installs, builds, and runs Annal in the directory that npm was called from.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build, install } from "./ready.mjs";
import { root } from "./yarn.mjs";

install();
build();
process.chdir(process.env.INIT_CWD ?? process.cwd());

// The agent's commands must see the caller's environment, not the one that npm made for this checkout.
const isFromNpm = (folder) => /node_modules\/\.bin$|node-gyp-bin$/.test(folder);
const path = (process.env.PATH ?? "").split(":");
const firstOfCaller = path.findIndex((folder) => !isFromNpm(folder));
process.env.PATH = path.slice(Math.max(0, firstOfCaller)).join(":");
for (const name of Object.keys(process.env)) if (/^(npm_|INIT_CWD$)/.test(name)) delete process.env[name];
process.env.PWD = process.cwd();

await import(pathToFileURL(join(root, "dist", "annal.js")).href);
