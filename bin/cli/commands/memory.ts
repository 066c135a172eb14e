import { formatCount, printZoomed } from "../../../core/index.ts";
import { printResult, tell } from "../output.ts";
import { type CliCommand, wholeNumber } from "./command.ts";

export const view: CliCommand<object> = {
  usage: "view",
  description: "Print the view: the whole chat in short, as the model gets it",
  example: ["annal view | tail", "The newest lines"],
  async action(invocation) {
    const client = await invocation.openExisting();
    const { text, lines } = await client.view();
    await printResult(invocation.flags.json, lines, () => text);
    const { unsummarized } = await client.status();
    if (unsummarized > 0)
      tell(`Not in the view yet: the last ${formatCount(unsummarized)} of the messages. Opening the chat catches up.`);
  },
};

export const zoom: CliCommand<{ id: string; n?: string }> = {
  usage: "zoom <id> [n]",
  description: "Open line ID+N into its halves, or with N = 1 print the message",
  positionals: {
    id: { type: "string", describe: "Or ID+N, as the view prints it" },
    n: { type: "string", describe: "1 by default" },
  },
  example: ["annal zoom 0 1", "The first message, word for word"],
  async action(invocation, flags) {
    const [, id = flags.id, n = "1"] =
      /^(.*)\+(.*)$/.exec(flags.n === undefined ? flags.id : `${flags.id}+${flags.n}`) ?? [];
    const line = { id: wholeNumber("ID", id), n: wholeNumber("N", n) };
    const zoomed = await (await invocation.openExisting()).zoom(line);
    await printResult(
      invocation.flags.json,
      "message" in zoomed ? zoomed.message : [...zoomed.lines, ...zoomed.rest],
      () => printZoomed(zoomed),
    );
  },
};

export const memory: CliCommand<{ action: "rebuild" }> = {
  usage: "memory <action>",
  description: "rebuild: have a model write the extractive lines of the memory again",
  positionals: { action: { type: "string", choices: ["rebuild"] } },
  example: ["annal memory rebuild", "Show the estimated cost, ask, and rewrite"],
  async action(invocation) {
    const { rebuildMemory } = await import("../import-history.ts");
    await rebuildMemory(invocation);
  },
};
