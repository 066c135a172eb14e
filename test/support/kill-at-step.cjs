// Preloaded into the program. It sends itself SIGKILL at the step that KILL_AT counts from 0, or with FAIL_WITH fails that
// step with the given code. The steps are the start and the end of each write to a database and each renaming of a file,
// each removal of a file, and each event that is sent to a relay.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { Socket } = require("node:net");

const path = require.resolve("classic-level/binding.js");
const binding = require(path);

const { KILL_AT, FAIL_WITH } = process.env;
let left = Number(KILL_AT);

function step() {
  if (left-- !== 0) return;
  fs.writeSync(2, "Stopped at this step.\n");
  if (FAIL_WITH) throw Object.assign(new Error(`${FAIL_WITH}: made to fail`), { code: FAIL_WITH });
  process.kill(process.pid, "SIGKILL");
}

const counted =
  (work) =>
  async (...args) => {
    step();
    await work(...args);
    // What has succeeded can no longer fail.
    if (!FAIL_WITH) step();
  };

require.cache[path].exports = Object.create(binding, { batch_write: { value: counted(binding.batch_write) } });
const { rename, rm } = fs.promises;
fs.promises.rename = counted(rename);
fs.promises.rm = async (file, options) => {
  if (fs.existsSync(file)) step();
  await rm(file, options);
};
syncBuiltinESMExports();

const { write } = Socket.prototype;
Socket.prototype.write = function (data, ...rest) {
  // A frame's header is written by itself, and a long frame is an event.
  if (this.remotePort && data.length > 600) step();
  return write.call(this, data, ...rest);
};
