import type { CliCommand } from "./command.ts";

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
