// Runs before `npm pack`, and when npm installs Annal from a git URL.
import { lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { build, install } from "./ready.mjs";
import { root } from "./yarn.mjs";

/**
 * npm 11 leaks --global into the install that it runs inside its temporary clone, and so links that clone as the
 * global package, to dangle once the clone is gone. An empty folder in its place lets the real install go ahead.
 */
function undoLeakedGlobalLink() {
  const { _PACOTE_NO_PREPARE_: inClone, npm_config_global: global, npm_config_global_prefix: prefix } = process.env;
  if (!inClone || global !== "true" || !prefix) return false;
  const link = join(prefix, "lib", "node_modules", "annal");
  if (!lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink() || realpathSync(link) !== realpathSync(root))
    return false;
  unlinkSync(link);
  mkdirSync(link);
  return true;
}

// npm runs this script again when it packs the clone.
if (!undoLeakedGlobalLink()) {
  install();
  build();
}
