import { AnnalError, type InterfaceContext, type LocalCommand } from "../../core/index.ts";
import { accountsOf } from "./accounts/accounts.ts";
import type { LoadedSetup } from "./setup/load.ts";

/** The plugins' local commands, ready for an interface to run. */
export function localCommandsOf(setup: LoadedSetup): LocalCommand<InterfaceContext>[] {
  const accounts = accountsOf(setup);
  return setup.registry.all("localCommand").map(({ plugin, item }) => ({
    ...item,
    async run(args, context) {
      try {
        return await item.run(args, { ...context, accounts });
      } catch (error) {
        if (error instanceof AnnalError) throw error;
        throw setup.registry.blameUnlessBuiltIn(plugin, `command /${item.name}`, error);
      }
    },
  }));
}
