import { expect } from "chai";
import { openChat } from "../../support/chat.ts";
import { scratch, until, writeFiles } from "../../support/scratch.ts";

const version = (word: string) => `export default (annal) => {
  annal.on("open", ({ notify }) => notify("${word} opens"));
  annal.on("close", ({ notify }) => notify("${word} closes"));
  annal.command({ name: "which", description: "", run: () => "${word}" });
};`;

describe("reloading plugins", () => {
  it("closes the old version, opens the new one, and names what does not load", async () => {
    const chat = await openChat({ home: scratch({ "plugins/own.ts": version("old") }) });
    writeFiles(chat.home, { "plugins/own.ts": version("new"), "plugins/torn.mjs": "export default (" });
    const { notices } = await chat.client.reload();
    expect(notices).to.have.length(1);
    expect(notices[0]).to.include("torn");
    expect(await chat.client.command({ name: "which", args: "" })).to.deep.equal({ text: "new" });
    await until(() => chat.notices().length === 3);
    expect(chat.notices()).to.deep.equal(["old opens", "old closes", "new opens"]);
  });

  it("keeps the old plugins when the configuration is broken", async () => {
    const chat = await openChat({ home: scratch({ "plugins/own.mjs": version("old") }) });
    writeFiles(chat.home, { "config.json": "{" });
    expect(await chat.client.reload().catch((error) => error.code)).to.equal("config");
    expect(await chat.client.command({ name: "which", args: "" })).to.deep.equal({ text: "old" });
  });
});
