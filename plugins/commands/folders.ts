import { realpathSync } from "node:fs";
import { type LocalCommand, quietly, resolvePath } from "annal/plugin";
import { unquotePath } from "../lib/typed-path.ts";

export const ADD_DIR_COMMAND: LocalCommand = {
  name: "add-dir",
  harmless: "bare",
  usage: "[FOLDER]",
  description: "Let the agent work in another folder too, until you quit",
  async run(args, { client }) {
    if (args) {
      const { cwd } = await client.status();
      const path = resolvePath(cwd, unquotePath(cwd, args));
      await client.addFolder({ path: quietly(() => realpathSync(path)) ?? path });
    }
    return ["The agent can work in:", ...(await client.status()).folders].join("\n  ");
  },
};
