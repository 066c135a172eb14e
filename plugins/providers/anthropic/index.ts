// The provider for Anthropic's Messages API. The SDK loads with the first request.
import type { Account, ModelInfo, Plugin, ServerError } from "annal/plugin";
import { AccountCache } from "../../lib/account-cache.ts";
import { MODELS, UNKNOWN_MODEL } from "./models.ts";

const anthropic: Plugin = (annal) => {
  const described = new AccountCache<Promise<ModelInfo>>();

  /** Never fails: if the server is in trouble, the request itself finds out, and is retried and journaled. */
  async function lookUp(model: string, account: Account): Promise<ModelInfo> {
    try {
      return await (await import("./discover.ts")).describe(model, account);
    } catch (error) {
      // Many gateways have no Models API, and need not be asked again.
      if ((error as Partial<ServerError>).status !== 404) described.forget(account, model);
      return UNKNOWN_MODEL;
    }
  }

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
    webSearch: { price: 0.01 },
    discover: async (account, signal) => (await import("./discover.ts")).discover(account, signal),
    describe: (model, account) =>
      Object.hasOwn(MODELS, model) ? MODELS[model]! : described.get(account, model, () => lookUp(model, account)),
    preload: () => import("./client.ts"),
    respond: async (request, stream, account) => (await import("./client.ts")).respond(request, stream, account),
  });
};

export default anthropic;
