// Ollama's own API, which unlike its compatible one lets a request set the window. The SDK loads on first use.
import type { ModelInfo, Plugin } from "../../../core/index.ts";

const ollama: Plugin = (annal) => {
  /** By endpoint and model. A failure drops its entry, since the model may be pulled or replaced meanwhile. */
  const described = new Map<string, Promise<ModelInfo>>();
  const forgetting =
    (key: string) =>
    (error: unknown): never => {
      described.delete(key);
      throw error;
    };

  annal.provider({
    name: "ollama",
    title: "Ollama",
    access: {
      keyVariables: ["OLLAMA_API_KEY"],
      keyOptional: true,
      endpoint: "http://127.0.0.1:11434",
      endpointVariable: "OLLAMA_HOST",
    },
    ready: () => true,
    discover: async (account, signal) => (await import("./models.ts")).discover(account, signal),
    describe(model, account) {
      const key = `${account.endpoint} ${model}`;
      const ask = async (): Promise<ModelInfo> => (await import("./models.ts")).describe(model, account);
      if (!described.has(key)) described.set(key, ask().catch(forgetting(key)));
      return described.get(key)!;
    },
    async respond(request, stream, account) {
      const { respond } = await import("./respond.ts");
      return respond(request, stream, account).catch(forgetting(`${account.endpoint} ${request.model}`));
    },
  });
};

export default ollama;
