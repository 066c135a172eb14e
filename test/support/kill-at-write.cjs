// Preloaded into the program. Once the answer is printed, it sends itself SIGKILL at the step that KILL_AT counts from 0.
// The steps are that printing, and the start and the end of each write to any database.
const path = require.resolve("classic-level/binding.js");
const binding = require(path);

let left;
const step = () => left-- === 0 && process.kill(process.pid, "SIGKILL");

const write = process.stdout.write.bind(process.stdout);
process.stdout.write = (...args) => {
  left ??= Number(process.env.KILL_AT);
  step();
  return write(...args);
};

async function writeBatch(...args) {
  if (left !== undefined) step();
  await binding.batch_write(...args);
  if (left !== undefined) step();
}

require.cache[path].exports = Object.create(binding, { batch_write: { value: writeBatch } });
