import { exitWith, guardProcess } from "./cli/exit.ts";
import { routeFetchThroughProxies } from "./services/network/fetch.ts";

async function main(args: string[]): Promise<void> {
  if (args.length > 0) return (await import("./cli/parse.ts")).runCommandLine(args);
  // The commonest launch has nothing to parse, and is spared loading the parser.
  const [{ openChat }, { Invocation }] = await Promise.all([import("./cli/chat.ts"), import("./cli/invocation.ts")]);
  return Invocation.run({}, (invocation) => openChat(invocation, {}));
}

guardProcess();
routeFetchThroughProxies();
await main(process.argv.slice(2)).then(() => exitWith(undefined), exitWith);
