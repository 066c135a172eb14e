// The providers for OpenAI's Responses API, by API key or ChatGPT plan. The SDK and OAuth library load on first use.
import type { Plugin } from "annal/plugin";
import { describe, describeOnPlan, MODELS, PLAN_MODELS } from "./models.ts";

const ENDPOINT = "https://api.openai.com/v1";
const DEFAULTS = { agent: "gpt-6.2-sol", compactor: "gpt-6-luna" };

const openai: Plugin = (annal) => {
  annal.provider({
    name: "openai",
    title: "OpenAI",
    defaults: DEFAULTS,
    access: {
      keyVariables: ["OPENAI_API_KEY"],
      keyPage: "https://platform.openai.com/api-keys",
      endpoint: ENDPOINT,
      endpointVariable: "OPENAI_BASE_URL",
    },
    models: MODELS,
    webSearch: { price: 0.01 },
    describe,
    discover: async (account, signal) => (await import("./by-key.ts")).discover(account, signal),
    preload: () => import("./by-key.ts"),
    respond: async (request, stream, account) => (await import("./by-key.ts")).respond(request, stream, account),
  });

  // With no `keyVariables` it is never given an API key, and OPENAI_BASE_URL cannot redirect its tokens.
  annal.provider({
    name: "chatgpt",
    title: "ChatGPT",
    defaults: DEFAULTS,
    access: { endpoint: ENDPOINT, endpointVariable: "ANNAL_CHATGPT_BASE_URL" },
    models: PLAN_MODELS,
    webSearch: { price: 0 },
    describe: describeOnPlan,
    discover: async (account, signal) => (await import("./by-plan.ts")).discover(account, signal),
    preload: () => import("./by-plan.ts"),
    respond: async (request, stream, account) => (await import("./by-plan.ts")).respond(request, stream, account),
    login: async (account, dialog) => (await import("./login.ts")).login(account, dialog),
    logout: async (account) => (await import("./issuer.ts")).revoke(account),
  });
};

export default openai;
