import { expect } from "chai";
import type { Plugin } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";

describe("getting ready for a message", () => {
  it("preloads the chosen provider alone, and neither sends, journals nor fails", async () => {
    const called: string[] = [];
    const providers: Plugin = (annal) => {
      for (const name of ["chosen", "other"]) {
        annal.provider({
          name,
          describe: () => (called.push("describe"), { window: 100_000 }),
          preload: async () => Promise.reject(new Error(`${called.push(name)}`)),
          respond: async () => (called.push("respond"), { text: "Hello.", calls: [], stop: "end" }),
        });
      }
      for (const when of ["system", "context", "step"]) annal.on(when as "system", () => void called.push(when));
    };
    const chat = await openChat({ plugins: { providers } });
    await chat.client.set({ model: "chosen/any" });
    const { events } = await chat.client.status();
    called.length = 0;

    await chat.client.prepare();
    expect(called).to.deep.equal(["chosen"]);
    expect(await chat.client.status()).to.include({ events });
    expect((await chat.say("hi")).text).to.equal("Hello.");
  });
});
