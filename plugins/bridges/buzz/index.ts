// The Buzz bridge, which answers mentions in a team's channels.
import type { Plugin } from "annal/plugin";
import { ledgerCommand } from "./ledger.ts";

const buzz: Plugin = (annal, options) => {
  annal.command(ledgerCommand());
  annal.bridge({
    name: "buzz",
    description: "Answer mentions in Buzz channels, once they are configured",
    flags: { "--key": "Print this installation's public key, for the relay's admin, and exit" },
    example: ["annal buzz", "Listen until Ctrl+C; docs/use/team-chat.md shows how to list channels and authors"],
    run: async (args, context) => (await import("./run.ts")).runBuzz(annal, options, args, context),
  });
};

export default buzz;
