// Calls the ledger through a hidden command, so that it works whichever process hosts the session.
import { type Client, codeOf } from "annal/plugin";
import { LEDGER, type LedgerMethods } from "./ledger.ts";

export function ledgerOf(client: Client): LedgerMethods {
  async function call<Result>(method: keyof LedgerMethods, input?: object): Promise<Result> {
    try {
      const { text } = await client.command({ name: LEDGER, args: JSON.stringify([method, input]) });
      return JSON.parse(text!) as Result;
    } catch (error) {
      // The host died during the call. Every ledger method is safe to repeat.
      if (codeOf(error) === "outcome-unknown") return call(method, input);
      throw error;
    }
  }
  return {
    begin: () => call("begin"),
    next: () => call("next"),
    take: (input) => call("take", input),
    queue: (input) => call("queue", input),
    confirm: (input) => call("confirm", input),
    drop: (input) => call("drop", input),
  };
}
