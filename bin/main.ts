import { openChat } from "./cli/chat.ts";
import { exitWith, guardProcess } from "./cli/exit.ts";
import { Invocation } from "./cli/invocation.ts";
import { routeFetchThroughProxies } from "./services/network/fetch.ts";

async function main(args: string[]): Promise<void> {
  // The commonest launches have nothing to parse, and are spared loading the parser.
  if (args[0] === "run" && !args.some((arg) => arg.startsWith("-"))) {
    const { run } = await import("./cli/commands/run.ts");
    return Invocation.run({}, (invocation) => run.action(invocation, { prompt: args.slice(1), afterDashes: [] }));
  }
  if (args.length > 0) return (await import("./cli/parse.ts")).runCommandLine(args);
  return Invocation.run({}, (invocation) => openChat(invocation, {}));
}

guardProcess();
routeFetchThroughProxies();
void main(process.argv.slice(2)).then(() => exitWith(undefined), exitWith);
