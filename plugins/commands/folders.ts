import { type LocalCommand, resolvePath } from "annal/plugin";
import { realPathOf } from "../lib/system.ts";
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
      await client.addFolder({ path: realPathOf(path) });
    }
    return ["The agent can work in:", ...(await client.status()).folders].join("\n  ");
  },
};
