// Runs one of the checkout's tools, after installing. With --build first, it also builds.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { build, install } from "./ready.mjs";
import { root } from "./yarn.mjs";

const argv = process.argv.slice(2);
const builds = argv[0] === "--build";
const [tool, ...args] = argv.slice(builds ? 1 : 0);

install();
if (builds) build();
const { status } = spawnSync(join(root, "node_modules", ".bin", tool), args, { cwd: root, stdio: "inherit" });
process.exit(status ?? 1);
