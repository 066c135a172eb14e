import { spawnSync } from "node:child_process";
import { expect } from "chai";
import { patienceFor } from "../../../bin/attach/claims.ts";

const inputOf = (pid: number) => `${pid}-${"0".repeat(16)}`;

describe("a new host", () => {
  it("waits for a claim only from a living process that was not the host before", () => {
    expect(patienceFor(inputOf(process.ppid), undefined)).to.be.above(0);
    expect(patienceFor(inputOf(process.ppid), process.ppid)).to.equal(0);
    expect(patienceFor(inputOf(spawnSync("true").pid), undefined)).to.equal(0);
    expect(patienceFor("an id of the user's own", undefined)).to.equal(0);
  });
});
