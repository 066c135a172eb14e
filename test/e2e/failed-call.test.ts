import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { served } from "../support/served.ts";

describe("a failed call in annal run", () => {
  it("is told by its reason", async () => {
    const { server, annal } = await served({ a: "A title\n\nA coding agent for the terminal.\n" });
    server.will(
      call("read", { path: "a" }),
      call("edit", { path: "a", old: "A coding agent for a terminal.", new: "x" }),
      call("shell", { command: "echo noise; exit 7" }),
      "Done.",
    );
    const { stderr } = await annal.run("run", "--mode", "auto", "go");
    expect(stderr)
      .to.include("edit failed: old was not found in a.")
      .and.match(/shell failed: .*7/);
  });
});
