import { createRequire } from "node:module";

/** Loads a package on first use. It is for slow packages that the first frame seldom needs. */
export function lazily<Module>(name: string): () => Module {
  let loaded: Module | undefined;
  return () => (loaded ??= createRequire(import.meta.url)(name) as Module);
}
