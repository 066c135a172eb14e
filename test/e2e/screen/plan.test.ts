import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../../support/anthropic-server.ts";
import { until } from "../../support/scratch.ts";
import { served } from "../../support/served.ts";
import { TestTerminal } from "../../support/terminal.ts";

const plan = () => call("plan", { goal: "Tidy up", steps: [{ text: "Split the parser" }, { text: "Test it" }] });

describe("planning at a terminal", () => {
  for (const args of [[], ["--plain"]]) {
    it(`takes words for answers, an edit and a yes, and calls the user (${args[0] ?? "screen"})`, async () => {
      const { server, annal } = await served();
      const ask = call("ask", { question: "Which way?", choices: ["By file", "By stage"] });
      server.will(ask, plan(), plan(), call("write", { path: "made", content: "" }), "Begun.");
      const user = annal.with({ EDITOR: "sed -i.old s/parser/lexer/" });
      const terminal = new TestTerminal(user, { args: ["--mode", "plan", ...args], columns: 130 });
      const titles: string[] = [];
      let bells = 0;
      terminal.emulator.onTitleChange((title) => titles.push(title.split(" ")[0]!));
      terminal.emulator.onBell(() => bells++);
      await terminal.shows(/Say what to do|\/help lists/);
      terminal.send("plan it");
      await terminal.shows("[2] By stage");
      terminal.send("by layer");
      await terminal.shows("[4] Keep planning");
      expect(server.last.results.at(-1)).to.equal("The user answers in their own words: by layer");
      terminal.send("smaller steps");
      await until(() => server.last.text.includes("sends the plan back: smaller steps"));
      await terminal.shows(args[0] ? /smaller steps[^]*Keep planning/ : /sends the plan back[^]*Keep planning/);
      await terminal.choose("Edit it");
      await terminal.shows(/Split the lexer[^]*\[1\] Accept/);
      await terminal.choose("Accept, and work in review");
      await terminal.shows("Begun.");
      expect(existsSync(join(annal.cwd, "made"))).to.equal(true);
      expect(bells).to.equal(4);
      await terminal.quit();
      expect(titles).to.include.members(["Working", "Needs"]);
      expect(terminal.raw.lastIndexOf("\x1b[23;0t")).to.be.above(terminal.raw.lastIndexOf("\x1b]2;"));

      if (args[0]) return;
      await (await TestTerminal.open(annal)).shows("◇ Plan 0/2: Split the lexer");
    });
  }

  it("goes on to the work in `annal run`", async () => {
    const { server, annal } = await served();
    server.will(plan(), call("write", { path: "made", content: "" }), "Begun.");
    const terminal = new TestTerminal(annal, { args: ["run", "--mode", "plan", "plan it"], columns: 130 });
    await terminal.choose("Accept, and work in review");
    await terminal.shows("Begun.");
    await until(() => terminal.exit);
    expect([terminal.exit!.exitCode, existsSync(join(annal.cwd, "made"))]).to.eql([0, true]);
  });
});
