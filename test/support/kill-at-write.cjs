// Preloaded into the program. Once the answer is printed, it sends itself SIGKILL at the step that KILL_AT counts from 0.
// The steps are that printing, and the start and the end of each write to any database.
const { ClassicLevel } = require("classic-level");

let left;
const step = () => left-- === 0 && process.kill(process.pid, "SIGKILL");

const write = process.stdout.write.bind(process.stdout);
process.stdout.write = (...args) => {
  left ??= Number(process.env.KILL_AT);
  step();
  return write(...args);
};

const around = (run) =>
  async function (...args) {
    if (left !== undefined) step();
    await run.apply(this, args);
    if (left !== undefined) step();
  };

const { prototype } = ClassicLevel;
prototype.batch = new Proxy(prototype.batch, {
  apply(batch, database, args) {
    if (args.length > 0) return around(batch).apply(database, args);
    const chained = batch.call(database);
    return Object.assign(chained, { write: around(chained.write) });
  },
});
