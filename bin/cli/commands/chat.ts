import type { CliCommand } from "./command.ts";

export const chat: CliCommand<{ plain?: boolean }> = {
  usage: "$0",
  description: "Open this project's chat",
  flags: { plain: { type: "boolean", describe: "Read and print lines, with no full screen" } },
  example: ["annal --mode approve", "Chat, and approve every edit and command"],
  action: async (invocation, flags) => (await import("../chat.ts")).openChat(invocation, flags),
};
