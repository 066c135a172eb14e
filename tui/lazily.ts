import { createRequire } from "node:module";

/** For a package that is slow to load, and that the first frame seldom needs. */
export function lazily<Module>(name: string): () => Module {
  let loaded: Module | undefined;
  return () => (loaded ??= createRequire(import.meta.url)(name) as Module);
}
