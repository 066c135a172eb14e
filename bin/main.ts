import { exitWith, guardProcess } from "./exit.ts";
import { routeFetchThroughProxies } from "./network/fetch.ts";

async function main(args: string[]): Promise<void> {
  if (args.length > 0) return (await import("./cli.ts")).runCommandLine(args);
  // The commonest launch has nothing to parse, and is spared loading the parser.
  const [{ openChat }, { Invocation }] = await Promise.all([import("./chat.ts"), import("./invocation.ts")]);
  return Invocation.run({}, (invocation) => openChat(invocation, {}));
}

guardProcess();
routeFetchThroughProxies();
await main(process.argv.slice(2)).then(() => exitWith(undefined), exitWith);
