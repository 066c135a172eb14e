// Anthropic's Messages API. The SDK loads with the first request.
import type { Plugin } from "../../../core/index.ts";
import { MODELS, UNKNOWN_MODEL } from "./models.ts";

const anthropic: Plugin = (annal) => {
  annal.provider({
    name: "anthropic",
    title: "Anthropic",
    defaults: { agent: "claude-sonnet-5-6", compactor: "claude-haiku-5-5" },
    access: {
      keyVariables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
      keyPage: "https://platform.claude.com/settings/keys",
      endpoint: "https://api.anthropic.com",
      endpointVariable: "ANTHROPIC_BASE_URL",
    },
    models: MODELS,
    discover: async (account, signal) => (await import("./discover.ts")).discover(account, signal),
    describe: (model) => (Object.hasOwn(MODELS, model) ? MODELS[model]! : UNKNOWN_MODEL),
    respond: async (request, stream, account) => (await import("./respond.ts")).respond(request, stream, account),
  });
};

export default anthropic;
