// The provider for Ollama's own API, which unlike its compatible one can set the window. The SDK loads on first use.
import type { Account, ModelInfo, Plugin } from "annal/plugin";
import { AccountCache } from "../../lib/account-cache.ts";

const ollama: Plugin = (annal) => {
  /** A failure drops its entry, since the model may be pulled or replaced meanwhile. */
  const described = new AccountCache<Promise<ModelInfo>>();
  const forgetting =
    (account: Account, model: string) =>
    (error: unknown): never => {
      described.forget(account, model);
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
      const ask = async (): Promise<ModelInfo> => (await import("./models.ts")).describe(model, account);
      return described.get(account, model, () => ask().catch(forgetting(account, model)));
    },
    preload: () => import("./respond.ts"),
    async respond(request, stream, account) {
      const { respond } = await import("./respond.ts");
      return respond(request, stream, account).catch(forgetting(account, request.model));
    },
  });
};

export default ollama;
