import { setImmediate as nextTurn } from "node:timers/promises";
import { expect } from "chai";
import { IdleTimer } from "../../../core/model/idle-timer.ts";
import { FakeWorld } from "../../support/fake-world.ts";

describe("the idle timer", () => {
  it("starts again after a suspension, whatever the wall clock says, and gives way to bytes that were waiting", async () => {
    const world = new FakeWorld();
    let fired = 0;
    const timer = new IdleTimer(world, 5000, () => fired++);
    timer.restart();
    world.shiftClock(-3_600_000);
    world.advance(60_000);
    await nextTurn();
    world.advance(5000);
    timer.restart();
    await nextTurn();
    expect(fired).to.equal(0);
    world.advance(5000);
    await nextTurn();
    expect(fired).to.equal(1);
  });
});
