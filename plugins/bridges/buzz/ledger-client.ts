// The bridge's way to its ledger, wherever the session's host is.
import { type Client, codeOf } from "annal/plugin";
import { LEDGER, type LedgerMethods } from "./ledger.ts";

export function ledgerOf(client: Client): LedgerMethods {
  async function call<Result>(method: keyof LedgerMethods, input?: object): Promise<Result> {
    try {
      const { text } = await client.command({ name: LEDGER, args: JSON.stringify([method, input]) });
      return JSON.parse(text!) as Result;
    } catch (error) {
      // The host died in the middle of it.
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
