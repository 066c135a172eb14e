// Preloaded into the program. It sends itself SIGKILL at the step that KILL_AT counts from 0. The steps are the start and
// the end of each write to a database, each renaming and removal of a file, and each message to a relay.
const files = require("node:fs/promises");
const { syncBuiltinESMExports } = require("node:module");
const { Socket } = require("node:net");

const path = require.resolve("classic-level/binding.js");
const binding = require(path);

let left = Number(process.env.KILL_AT);
const step = () => left-- === 0 && process.kill(process.pid, "SIGKILL");

const counted =
  (work) =>
  async (...args) => {
    step();
    await work(...args);
    step();
  };

require.cache[path].exports = Object.create(binding, { batch_write: { value: counted(binding.batch_write) } });
files.rename = counted(files.rename);
const { rm } = files;
files.rm = (...args) => (args[0].endsWith(".tmp") || step(), rm(...args));
syncBuiltinESMExports();

const { write } = Socket.prototype;
Socket.prototype.write = function (data, ...rest) {
  // A frame's header is written by itself, and a long frame is an event.
  if (this.remotePort && data.length > 600) step();
  return write.call(this, data, ...rest);
};
