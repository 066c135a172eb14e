import { expect } from "chai";
import { Annal } from "../support/cli.ts";

describe("the offline demo", () => {
  it("does what was asked when a note of Annal's follows the message", async () => {
    const annal = Annal.withDemo({ "README.md": "A made-up project." });
    const { session } = await annal.json("new");
    await annal.ok("run", "-c", "Hello.");
    const side = await annal.json("new", "--side");
    await annal.ok("run", "--session", side.session, "--mode", "auto", "write notes.txt hello");
    const reply = await annal.ok("run", "--session", session, "read README.md");
    expect(await annal.ok("inspect", "--session", session)).to.contain("Another session has worked");
    expect(reply).to.contain("A made-up project.");
  });
});
