import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { MASKED } from "../../../core/index.ts";
import { openTools } from "../../plugins/tools/open-tools.ts";
import { openChat } from "../../support/chat.ts";
import { results, tools } from "../../support/drive.ts";
import { TOKENS } from "../../support/made-up-keys.ts";
import { scratch, until } from "../../support/scratch.ts";
import { call, textOf } from "../../support/scripted.ts";

describe("a secret", () => {
  it("goes to the model as typed when the user hands it over, unless it is Annal's own", async () => {
    const chat = await openChat();
    chat.model.mask("own-credential");
    await chat.client.result(await chat.client.submit({ text: `Use ${TOKENS.github}`, keepSecrets: true }));
    expect([textOf(chat.model.last).includes(TOKENS.github), chat.notices()]).to.eql([true, []]);
    await chat.client.result(await chat.client.submit({ text: "Use own-credential", keepSecrets: true }));
    expect(JSON.stringify([await chat.events(), chat.model.requests])).not.to.include("own-credential");
  });

  it("in the user's own command is run as typed and stored masked", async () => {
    const chat = await openTools();
    const command = `echo ${TOKENS.github} > a`;
    await chat.client.result(
      await chat.client.submit({ text: `!${command}`, call: { name: "shell", input: { command } } }),
    );
    expect(readFileSync(join(chat.cwd, "a"), "utf8")).to.equal(`${TOKENS.github}\n`);
    expect(JSON.stringify(await chat.events())).not.to.include(TOKENS.github);
  });

  it("is masked in a tool's progress, description and diff", async () => {
    const show = tools({
      show: {
        description: "Uses made-up-value.",
        run: (_, { progress }) => (progress("at made-up-value"), { text: "done", diff: "+made-up-value\n" }),
      },
    });
    const chat = await openChat({
      plugins: { show },
      flags: { mode: "auto" },
      cwd: scratch({ ".env": "A_KEY=made-up-value" }),
    });
    chat.model.will(call("show"));
    await chat.say("go");
    const everything = JSON.stringify([chat.notifications, chat.model.requests]);
    expect(everything).to.include(`at ${MASKED}`).and.include(`+${MASKED}`).and.not.include("made-up-value");
  });

  it("that was masked in a waiting call is gone after a restart, so the call does not run", async () => {
    const first = await openTools({}, { flags: { mode: "approve" }, attended: true });
    first.model.will(call("write", { path: "a", content: TOKENS.github }));
    await first.client.submit({ text: "go" });
    await first.question();
    await first.client.close();
    const second = await openChat(first.options);
    expect((await until(async () => (await results(second))[0]))!.text).to.include("did not run");
  });
});
