import { expect } from "chai";
import type { Plugin, SandboxDecision } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { afterCrash, latch } from "../../support/drive.ts";
import { setVariables } from "../../support/sandbox.ts";
import { afterTest } from "../../support/scratch.ts";
import { call, ScriptedModel } from "../../support/scripted.ts";

/** A tool that runs a command, and a sandbox that decides as it is told. A text is why it cannot start. */
function pluginWith(decision: SandboxDecision | string, run: () => string | Promise<string> = () => "ran"): Plugin {
  return (annal) => {
    annal.tool({ name: "act", description: "Acts", input: { type: "object" }, command: () => ({ line: "x" }), run });
    annal.sandbox({
      name: "box",
      problem: () => (typeof decision === "string" ? decision : undefined),
      describe: () => "Sandbox: a box.",
      decide: () => decision as SandboxDecision,
      wrap: (process) => process,
    });
  };
}

describe("a command that a sandbox decides on", () => {
  beforeEach(() => setVariables({ ANNAL_SANDBOX: undefined }));

  it("is retried after a crash with no more freedom than it had, unless the user agrees", async () => {
    for (const [now, outcome] of [
      [{ confinement: {} }, "done"],
      ["it is gone.", "denied"],
      [{}, "denied"],
    ] as const) {
      const [entered, released] = [latch(), latch<string>()];
      afterTest(() => released.open(""));
      const original = await openChat({
        plugins: { own: pluginWith({ confinement: {} }, () => (entered.open(), released.opened)) },
      });
      original.model.will(call("act"));
      await original.client.submit({ text: "go" });
      await entered.opened;
      const chat = await afterCrash(original, { plugins: { own: pluginWith(now) }, model: new ScriptedModel() });
      await chat.client.idle();
      await chat.client.resolve({ choice: "retry" });
      await chat.client.idle();
      expect((await chat.messages()).findLast(({ result }) => result)!.result).to.include({ outcome });
    }
  });

  it("is let out for the turn only for what was asked, and asks as before once the user turns the sandbox off", async () => {
    const decision: SandboxDecision = { confinement: { git: true }, ask: "It would commit." };
    const chat = await openChat({ plugins: { own: pluginWith(decision) }, attended: true });
    const widened = () => (Object.assign(decision, { confinement: undefined, ask: "It would leave." }), call("act"));
    chat.model.will(call("act"), call("act"), widened, "done");
    const turn = chat.say("go");
    await chat.client.answer({ question: (await chat.question()).id, choice: "turn" });
    const second = await chat.question();
    expect(second.title).to.equal("Allow act? It would leave.");
    await chat.client.answer({ question: second.id, choice: "no" });
    await turn;
    expect((await chat.events("approval")).map(({ body }) => body.by)).to.deep.equal(["user", "turn", "user"]);

    expect((await chat.client.tools())[0]).to.include({ permission: "runs", sandboxed: true });
    chat.host.config.permissions = { tools: {}, rules: {}, sandbox: false };
    expect((await chat.client.tools())[0]).to.include({ permission: "asks" });
    expect((await chat.client.status()).sandbox).to.equal("off");
  });
});
