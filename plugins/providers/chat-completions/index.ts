// The providers for OpenRouter and for any other Chat Completions server. The SDK loads with the first request.
import type { Plugin, Provider } from "annal/plugin";
import { withReadableReasoning } from "../../lib/requests.ts";
import { Catalogue } from "./catalogue.ts";
import { OPENROUTER_MODELS } from "./models.ts";
import type { Dialect } from "./request.ts";

function methodsFor(dialect: Dialect): Pick<Provider, "describe" | "discover" | "respond"> {
  const catalogue = new Catalogue(dialect);
  return {
    describe: (model, account) => catalogue.describe(model, account),
    discover: (account, signal) => catalogue.discover(account, signal),
    async respond(request, stream, account) {
      const { respond } = await import("./respond.ts");
      return withReadableReasoning(request, (readable) => respond(dialect, readable, stream, account)).catch(
        (error: unknown) => {
          // The server may have been started again with another window.
          if (dialect === "compatible") catalogue.forget(account);
          throw error;
        },
      );
    },
  };
}

const chatCompletions: Plugin = (annal) => {
  annal.provider({
    name: "openrouter",
    title: "OpenRouter",
    defaults: { agent: "anthropic/claude-sonnet-5.6", compactor: "anthropic/claude-haiku-5.5" },
    access: {
      keyVariables: ["OPENROUTER_API_KEY"],
      keyPage: "https://openrouter.ai/settings/keys",
      endpoint: "https://openrouter.ai/api/v1",
      endpointVariable: "OPENROUTER_BASE_URL",
    },
    models: OPENROUTER_MODELS,
    ...methodsFor("openrouter"),
  });
  annal.provider({
    name: "compatible",
    title: "OpenAI-compatible server",
    // Not OPENAI_API_KEY, which would hand a real key to whatever server is named.
    access: {
      keyVariables: ["OPENAI_COMPATIBLE_API_KEY"],
      keyOptional: true,
      endpointVariable: "OPENAI_BASE_URL",
      usualPath: "/v1",
    },
    ready: ({ endpoint }) => endpoint !== "",
    ...methodsFor("compatible"),
  });
};

export default chatCompletions;
