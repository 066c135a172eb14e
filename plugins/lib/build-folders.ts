// Recognises the folders and files that hold only what a build or a package manager can make again.
const names = (list: string): Set<string> => new Set(list.split(/\s+/));

/** Nobody keeps their own work under these names. */
const ALWAYS_SKIPPED =
  names(`node_modules bower_components .pnpm-store __pycache__ .pytest_cache .mypy_cache .ruff_cache
  .tox .nox .next .nuxt .svelte-kit .turbo .parcel-cache .dart_tool .stack-work .zig-cache site-packages`);
/** These may hold source, so they are skipped only if they are ignored. */
const SKIPPED_IF_IGNORED = names(`build _build .build builddir dist dist-newstyle out .output target bin obj zig-out
  Debug Release DerivedData Pods deps vendor cache .cache .ccache .gradle .angular .astro .docusaurus .expo .vite .nx
  .eggs venv .venv coverage htmlcov .nyc_output _site storybook-static elm-stuff .direnv`);
const BUILD_PATTERN = /^(cmake-build-|build-|bazel-)|\.egg-info$/;
/** All that a Python environment holds. People also make one in the folder that has their source. */
const IN_VENV = names(`pyvenv.cfg bin include lib lib64 share etc man Include Lib Scripts .gitignore .lock
  CACHEDIR.TAG .DS_Store`);
/** Notes that a tool keeps about a build folder or an open file, which would mislead it if they alone were restored. */
const CACHE_FILE = /^(\.annal-[\da-f-]+\.(new|old|tmp)|\.DS_Store|\.eslintcache|\..+\.sw[m-p]|\.#.+|.*\.tsbuildinfo)$/s;

export function isBuildFolder(name: string, isIgnored: boolean): boolean {
  return ALWAYS_SKIPPED.has(name) || (isIgnored && (SKIPPED_IF_IGNORED.has(name) || BUILD_PATTERN.test(name)));
}

export const isCacheFile = (name: string): boolean => CACHE_FILE.test(name);

/** Whether a folder's own entries show it to be a Python environment or a cache. */
export const isMarkedAsCache = (entries: string[]): boolean =>
  entries.includes("pyvenv.cfg") ? entries.every((name) => IN_VENV.has(name)) : entries.includes("CACHEDIR.TAG");
