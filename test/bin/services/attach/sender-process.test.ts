import { spawnSync } from "node:child_process";
import { expect } from "chai";
import { mayBeClaimed } from "../../../../bin/services/attach/sender-process.ts";

const inputOf = (pid: number) => `${pid}-${"0".repeat(16)}`;

describe("a new host", () => {
  it("waits for a claim only from a living process that was not the host before", () => {
    expect(mayBeClaimed(inputOf(process.ppid), undefined)).to.equal(true);
    expect(mayBeClaimed(inputOf(process.ppid), process.ppid)).to.equal(false);
    expect(mayBeClaimed(inputOf(spawnSync("true").pid), undefined)).to.equal(false);
    expect(mayBeClaimed("an id of the user's own", undefined)).to.equal(false);
  });
});
