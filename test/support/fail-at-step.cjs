// Preloaded into the program. It sends itself SIGKILL before the step that KILL_AT counts from 0, or with FAIL_WITH fails
// that step with the given code. The steps are each write to a database, and each rename and removal in the home.
const fs = require("node:fs");
const path = require.resolve("classic-level/binding.js");
const binding = require(path);

const { KILL_AT, FAIL_WITH, ANNAL_HOME } = process.env;
let left = Number(KILL_AT);

const counted =
  (original, counts) =>
  async (...args) => {
    if (counts(...args) && left-- === 0) {
      fs.writeSync(2, "Stopped at this step.\n");
      if (FAIL_WITH) throw Object.assign(new Error(`${FAIL_WITH}: made to fail`), { code: FAIL_WITH });
      process.kill(process.pid, "SIGKILL");
    }
    return original(...args);
  };

const isInHome = (file) => String(file).startsWith(ANNAL_HOME) && fs.existsSync(file);
for (const name of ["rename", "rm"]) fs.promises[name] = counted(fs.promises[name], isInHome);
require("node:module").syncBuiltinESMExports();
require.cache[path].exports = Object.create(binding, {
  batch_write: { value: counted(binding.batch_write, () => true) },
});
