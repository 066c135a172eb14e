import { expect } from "chai";
import type { Plugin, PluginApi } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { scratchHome, until, writeFiles } from "../../support/scratch.ts";
import { setVariables } from "../../support/wires/loopback.ts";

const version = (word: string) => `export default (annal) => {
  annal.on("open", ({ notify }) => notify("${word} opens"));
  annal.on("close", ({ notify }) => notify("${word} closes"));
  annal.command({ name: "which", description: "", run: () => "${word}" });
};`;

describe("reloading plugins", () => {
  it("closes the old version, opens the new one, and names what does not load", async () => {
    const chat = await openChat({ home: scratchHome({ "plugins/own.ts": version("old") }) });
    writeFiles(chat.home, { "plugins/own.ts": version("new"), "plugins/torn.mjs": "export default (" });
    const { notices } = await chat.client.reload();
    expect(notices).to.have.length(1);
    expect(notices[0]).to.include("torn");
    expect(await chat.client.command({ name: "which", args: "" })).to.deep.equal({ text: "new" });
    await until(() => chat.notices().length === 3);
    expect(chat.notices()).to.deep.equal(["old opens", "old closes", "new opens"]);
  });

  it("forgets no secret: a dropped provider's key, a late mask, or a token that the new version replaced", async () => {
    setVariables({ ACME_KEY: "made-up-acme-key" });
    const apis: PluginApi[] = [];
    const acme: Plugin = (annal) => {
      if (apis.push(annal) > 1) return;
      const access = { keyVariables: ["ACME_KEY"] };
      annal.provider({ name: "acme", access, describe: () => ({ window: 1 }), respond: () => Promise.reject() });
    };
    const chat = await openChat({ plugins: { acme } });
    await chat.client.reload();
    apis[0]!.mask("made-up-late-secret");
    for (const token of ["made-up-old-token", "made-up-new-token"]) {
      await apis[1]!.credentials.update("login", () => ({ secrets: { token } }));
    }
    await chat.say("made-up-acme-key made-up-late-secret made-up-old-token made-up-new-token");
    expect(JSON.stringify(await chat.events())).not.to.include("made-up");
  });

  it("keeps the old plugins when the configuration is broken", async () => {
    const chat = await openChat({ home: scratchHome({ "plugins/own.mjs": version("old") }) });
    writeFiles(chat.home, { "config.json": "{" });
    expect(await chat.client.reload().catch((error) => error.code)).to.equal("config");
    expect(await chat.client.command({ name: "which", args: "" })).to.deep.equal({ text: "old" });
  });
});
