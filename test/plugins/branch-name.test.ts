import { expect } from "chai";
import { branchNameFor } from "../../plugins/lib/worktrees.ts";

describe("the branch for a task", () => {
  it("has the task's first words, and does not end on one that leads to the rest", () => {
    const tasks = ["Write a README for the shop", "Add tests for the cart", "Fix log in", "?"];
    expect(tasks.map(branchNameFor)).to.eql(["write-a-readme", "add-tests", "fix-log-in", "task"]);
  });
});
