// Sync through a shared or synced drive.
import { stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Plugin, sha256 } from "../../../core/index.ts";
import { makeFolder, readPacks, writePack } from "./files.ts";

const FOLDER_PACK_BYTES = 256 * 1024;

const folder: Plugin = (annal) => {
  annal.transport({
    name: "folder",
    schemes: ["file"],
    address: (secret) => sha256(secret).slice(0, 32),
    async open({ url, address }) {
      const root = fileURLToPath(url);
      const path = join(root, address);
      const drive = dirname(root);
      if (!(await stat(drive).catch(() => undefined))?.isDirectory()) {
        throw new Error(`there is no folder ${drive}, so the drive may not be mounted`);
      }
      return {
        packBytes: FOLDER_PACK_BYTES,
        async put(pack) {
          await makeFolder(root);
          // What is written is as open as the folder that the user named.
          await writePack(path, pack, (await stat(root)).mode & 0o2777);
        },
        read: (from) => readPacks(path, from),
        close() {},
      };
    },
  });
};

export default folder;
