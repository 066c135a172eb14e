// The Nostr transport, and the `annal relay` command.
import type { Plugin } from "annal/plugin";
import type { Timeouts } from "./client.ts";

async function signing(): Promise<typeof import("./signing.ts")> {
  const module = await import("./signing.ts");
  await module.signingReady;
  return module;
}

const nostr: Plugin<Partial<Timeouts>> = (annal, { timeoutSeconds = 15, rateLimitSeconds = 300 }) => {
  for (const [name, value] of Object.entries({ timeoutSeconds, rateLimitSeconds })) {
    if (typeof value !== "number" || value <= 0 || value > 86_400) {
      throw new Error(`its option ${name} must be a number of seconds, above 0 and up to 86400`);
    }
  }

  annal.transport({
    name: "nostr",
    schemes: ["ws", "wss"],
    address: async (secret) => (await signing()).publicKeyOf(secret),
    open: async (options) => (await import("./remote.ts")).openRemote(options, { timeoutSeconds, rateLimitSeconds }),
  });

  annal.bridge({
    name: "relay",
    description: "Run a Nostr relay to sync through",
    flags: {
      "--port N": "The port, or 0 for any free one (default: 4817)",
      "--host ADDRESS": "The address to listen on (default: 127.0.0.1, this machine alone)",
      "--allow KEY": "Another installation's key that may read and write; give it once for each",
      "--name HOST": "Another host name under which clients reach it, such as a proxy's",
      "--open": "Let in anyone who can reach it, without a login",
      "--rate N": "The most messages a second on one connection (default: 1000)",
      "--data DIR": "Where its events are kept (default: relay/ in Annal's home)",
      "--key": "Print this installation's key, for another relay's --allow, and exit",
    },
    example: ["annal relay --port 4817", "Then `annal sync push ws://127.0.0.1:4817` sends a session to it"],
    run: async (args, context) => (await import("./relay-command.ts")).runRelay(args, context),
  });
};

export default nostr;
