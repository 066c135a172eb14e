import { expect } from "chai";
import anthropic from "../../../plugins/providers/anthropic/index.ts";
import chatCompletions from "../../../plugins/providers/chat-completions/index.ts";
import openai from "../../../plugins/providers/openai/index.ts";
import { openChat } from "../../support/chat.ts";
import { afterTest } from "../../support/scratch.ts";
import { loopback, setVariables } from "../../support/wires/loopback.ts";

/** What Node's fetch throws after ten seconds, which a loopback server cannot bring about. */
function timeOutEveryConnection() {
  const real = globalThis.fetch;
  const cause = Object.assign(new Error("Connect Timeout Error"), { code: "UND_ERR_CONNECT_TIMEOUT" });
  globalThis.fetch = () => Promise.reject(new TypeError("fetch failed", { cause }));
  afterTest(() => (globalThis.fetch = real));
}

describe("a connection that times out", () => {
  for (const provider of ["anthropic", "openai", "openrouter", "compatible"]) {
    it(`is a passing fault of ${provider}, and is called that`, async () => {
      const { url } = await loopback({});
      for (const vendor of ["ANTHROPIC", "OPENAI", "OPENROUTER"])
        setVariables({ [`${vendor}_API_KEY`]: "made-up", [`${vendor}_BASE_URL`]: url });
      timeOutEveryConnection();
      const chat = await openChat({
        plugins: { anthropic, chatCompletions, openai },
        flags: { model: `${provider}/any`, compactor: "extractive" },
        config: { retries: 0 },
      });
      expect((await chat.say("hello")).error).to.match(/connection to .* timed out/);
      expect((await chat.events("response")).map(({ body }) => body.fault)).to.deep.equal(["passing"]);
    });
  }
});
