import { expect } from "chai";
import { since } from "../../tui/clock.ts";
import { afterTest } from "../support/scratch.ts";

describe("a running timer", () => {
  it("goes on when the clock is set back", () => {
    const { now } = Date;
    const started = new Date(now() - 5000).toISOString();
    const before = since(started);
    Date.now = () => now() - 3_600_000;
    afterTest(() => (Date.now = now));
    expect(since(started)).to.be.at.least(before).and.at.least(4999);
  });
});
