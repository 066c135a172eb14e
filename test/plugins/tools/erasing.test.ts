import { expect } from "chai";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RememberedRules } from "../../../core/index.ts";
import { changeRules, listRules } from "../../../plugins/lib/rules.ts";
import longOutput from "../../../plugins/tools/long-output.ts";
import rules from "../../../plugins/tools/rules/index.ts";
import { call } from "../../support/scripted.ts";
import { tracesOf } from "../../support/traces.ts";
import { openUndo } from "./open-tools.ts";

const SECRET = "violet-anchor-4471";
const sh = (command: string) => call("shell", { command });

describe("the tools, when a text is erased", () => {
  for (const visibility of ["private", "public"] as const) {
    it(`drop the copies and outputs that hold it in a ${visibility} session, and /undo takes back the rest`, async () => {
      const long = `${"line\n".repeat(9000)}${SECRET}\n${"line\n".repeat(9000)}`;
      const chat = await openUndo(
        { keys: `code ${SECRET}\n`, other: "old\n", long },
        { visibility, plugins: { longOutput } },
      );
      await chat.turn(sh("cat long"), sh("seq 20000"));
      await chat.turn(
        sh("rm keys long; echo new > other"),
        call("write", { path: `${SECRET}.txt`, content: "named\n" }),
      );
      const remembered = new RememberedRules(chat.host.home, chat.cwd);
      await remembered.change("shell", () => [`login ${SECRET}`, "npm test"]);
      writeFileSync(join(chat.home, "outputs", ".annal-left.tmp"), SECRET);
      expect(tracesOf(SECRET, chat.home).join())
        .to.match(/outputs\/[0-9a-f]{64}/)
        .and.match(/edits\//)
        .and.match(/journal k/);

      await chat.client.erase({ texts: [SECRET] });
      expect(tracesOf(SECRET, chat.home)).to.eql([]);
      expect(["snapshots", "outputs"].map((name) => readdirSync(join(chat.home, name)).length)).to.eql([0, 1]);
      expect(remembered.all()).to.eql({ shell: ["npm test"] });
      expect(await chat.diff())
        .to.contain("their copies were erased: keys, long, [erased].txt")
        .and.contain("+new");
      expect(await chat.run("undo"))
        .to.contain("Restored other.")
        .and.contain("copies were erased");
      await chat.turn(sh("echo newer > other"));
      await chat.run("undo");
      expect(chat.tree()).to.eql({ other: "old\n", [`${SECRET}.txt`]: "named\n" });
    });
  }

  it("keep their own data when the text is the name of one of its fields", async () => {
    const chat = await openUndo({ a: "old\n" }, { plugins: { rules } });
    await changeRules(chat.client, { text: "Keep the text short." });
    await chat.turn(call("write", { path: "b", content: "new\n" }));
    await chat.client.erase({ texts: ["text", "path"] });
    expect((await listRules(chat.client))!.map(({ text }) => text)).to.eql(["Keep the █ short."]);
    await chat.run("undo");
    expect(chat.tree()).to.eql({ a: "old\n" });
  });

  it("drop what an erased call wrote, and end the rule of an erased message", async () => {
    const chat = await openUndo({}, { plugins: { rules } });
    await chat.turn(call("write", { path: "diary", content: "I am looking for another job.\n" }));
    await chat.client.erase({ message: 1 });
    expect(tracesOf("another job", chat.home)).to.eql([]);

    for (const rule of ["Never mention my illness to anyone.", `The staging code is ${SECRET}.`]) {
      const text = `One more thing. ${rule}`;
      chat.model.will(call("remember", { text: rule }), "Kept.");
      await chat.client.result(await chat.client.submit({ text, typed: [[0, text.length]] }));
    }
    await chat.say("Go on.");
    await chat.client.erase({ message: 4, texts: [SECRET] });
    expect([...tracesOf("illness", chat.home), ...tracesOf(SECRET, chat.home)]).to.eql([]);
    expect((await listRules(chat.client))!.map(({ text }) => text)).to.eql(["The staging code is [erased]."]);
    await chat.say("And on.");
    expect(chat.model.last.system).to.contain("code is [erased]").and.not.contain("[message erased]");
  });
});
