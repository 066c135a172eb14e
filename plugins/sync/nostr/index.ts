import type { Plugin } from "../../../core/index.ts";
import type { Patience } from "./client.ts";

const nostr: Plugin<Partial<Patience>> = (annal, { timeoutSeconds = 15, rateLimitSeconds = 300 }) => {
  for (const [name, value] of Object.entries({ timeoutSeconds, rateLimitSeconds })) {
    if (typeof value !== "number" || value <= 0 || value > 86_400) {
      throw new Error(`its option ${name} must be a number of seconds, above 0 and up to 86400`);
    }
  }

  annal.transport({
    name: "nostr",
    schemes: ["ws", "wss"],
    address: async (secret) => (await import("./signing.ts")).publicKeyOf(secret),
    open: async (options) => (await import("./remote.ts")).openRemote(options, { timeoutSeconds, rateLimitSeconds }),
  });
};

export default nostr;
