// The providers for OpenRouter and for any other Chat Completions server. The SDK loads with the first request.
import type { Plugin } from "annal/plugin";
import { methodsFor } from "./catalogue.ts";
import { OPENROUTER_MODELS } from "./models.ts";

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
    webSearch: {},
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
