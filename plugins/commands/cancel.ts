import type { LocalCommand } from "annal/plugin";

const NO_SUCH_TURN = "No such turn is running. `annal pending` lists the queued messages, with their ids.";

export const CANCEL_COMMAND: LocalCommand = {
  name: "cancel",
  harmless: true,
  description: "Cancel the turn, and take back the queued messages",
  cli: {
    usage: "[id]",
    description: "Cancel the turn, running or suspended, or take back a queued message",
    positionals: { id: { type: "string", describe: "A message's id from `annal submit`: only its turn is cancelled" } },
    example: ["annal cancel", "Queued messages stay, and start the next turn"],
  },
  async run(_, { client, flags, stopWork }) {
    if (stopWork) return (await stopWork()) ? undefined : "No turn is running.";
    const id = flags?.id as string | undefined;
    const wasQueued = id !== undefined && (await client.withdraw({ id })).text !== undefined;
    const { cancelled, withdrawn = [] } = wasQueued
      ? { cancelled: true }
      : await client.cancel({ input: id, queue: !flags });
    const lines = [...(cancelled ? ["Cancelled."] : []), ...withdrawn.map(({ text }) => `Not sent: ${text}`)];
    return { text: lines.join("\n") || (flags ? NO_SUCH_TURN : "No turn is running."), json: { cancelled } };
  },
};
