// The folders that commands may write besides the project. No program outside the sandbox uses them.
import { existsSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { projectRootOf, quietly, sha256 } from "annal/plugin";

/** These folders of the user's cache hold installed programs and models, which a command may read but not change. */
const INSTALLED = `ms-playwright puppeteer Cypress node/corepack node-gyp electron prisma pypoetry/virtualenvs
  huggingface/hub torch`.split(/\s+/);

/** Each variable that moves a tool's cache, and the cache's name. Most tools follow XDG_CACHE_HOME. */
const CACHES = {
  npm_config_cache: "npm",
  GOCACHE: "go-build",
  CCACHE_DIR: "ccache",
  UV_CACHE_DIR: "uv",
  PIP_CACHE_DIR: "pip",
};
/** Without these, tools would have the user asked about a host that the work does not need. */
const QUIET = {
  npm_config_update_notifier: "false",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
  NEXT_TELEMETRY_DISABLED: "1",
  CHECKPOINT_DISABLE: "1",
  DO_NOT_TRACK: "1",
};

export interface SessionFolder {
  path: string;
  /** Commands see it as their temporary folder. */
  temporary: string;
  /** Holds the files that are shown in place of others. */
  copies: string;
}

export function makeSessionFolder(): SessionFolder {
  const path = realpathSync(mkdtempSync(join(tmpdir(), "annal-sandbox-")));
  const folder = { path, temporary: join(path, "tmp"), copies: join(path, "copies") };
  for (const inner of [folder.temporary, folder.copies]) mkdirSync(inner);
  return folder;
}

/** The project's own cache, made if need be. Undefined if the user's cache folder cannot be written. */
export function cacheFor(cwd: string): string | undefined {
  const users = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  const all = join(users, "annal", "sandbox");
  return quietly(() => {
    mkdirSync(all, { recursive: true, mode: 0o700 });
    const cache = join(realpathSync(all), sha256(projectRootOf(cwd)).slice(0, 16));
    mkdirSync(cache, { recursive: true });
    for (const name of INSTALLED.filter((each) => existsSync(join(users, each)))) {
      const link = join(cache, name);
      quietly(() => mkdirSync(dirname(link)));
      // A command may have put a link in place of that folder.
      if (realpathSync(dirname(link)) === dirname(link)) quietly(() => symlinkSync(join(users, name), link));
    }
    return cache;
  });
}

export function scratchVariables(temporary: string, cache = join(temporary, "cache")): Record<string, string> {
  const caches = Object.entries(CACHES).map(([variable, name]) => [variable, join(cache, name)] as const);
  return {
    ...QUIET,
    ...Object.fromEntries(caches),
    XDG_CACHE_HOME: cache,
    TMPDIR: temporary,
    TMP: temporary,
    TEMP: temporary,
  };
}
