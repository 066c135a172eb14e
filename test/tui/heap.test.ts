import { execFileSync } from "node:child_process";
import { expect } from "chai";
import { bundled } from "../bench/figures.ts";

/** It stays busy while a worker starts, with objects that outlive the nursery, and then prints the nursery's growth. */
const PROGRAM = `import { once } from "node:events";
  import { setTimeout as sleep } from "node:timers/promises";
  import { getHeapSpaceStatistics } from "node:v8";
  import { Worker } from "node:worker_threads";
  import { keepHeapSmall } from "./tui/heap.ts";
  const nursery = () => getHeapSpaceStatistics().find((space) => space.space_name === "new_space").space_size;
  let kept = [];
  function allocate(lists) {
    for (let list = 0; list < lists; list++) {
      if (kept.push(Array.from({ length: 100 }, (_, at) => ({ at }))) > 20_000) kept = [];
    }
  }
  keepHeapSmall();
  allocate(2000);
  const before = nursery();
  const online = once(new Worker("", { eval: true, execArgv: [] }), "online");
  await sleep(0);
  allocate(20_000);
  await online;
  for (let round = 0; round < 30 && nursery() > 1.5 * before; round++) await sleep(60, allocate(5000));
  console.log(nursery() / before);`;

it("gives back what the nursery grew by while a worker started", async () => {
  const input = await bundled(PROGRAM);
  const growth = execFileSync(process.execPath, ["--input-type=module"], { input, env: {}, encoding: "utf8" });
  expect(Number(growth)).to.be.within(0.01, 1.5);
});
