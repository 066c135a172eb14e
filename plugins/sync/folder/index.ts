// The transport for a folder on a shared or synced drive.
import { stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Plugin, type Remote, type RemoteOptions, sha256 } from "annal/plugin";
import { listFrom, makeFolder, readPacks, writePack } from "../../lib/pack-files.ts";
import { undefinedIfMissing } from "../../lib/system.ts";
import { emptyMountPoint } from "./mount-point.ts";
import { removePacks } from "./remove.ts";

const FOLDER_PACK_BYTES = 256 * 1024;

const GONE = "this session's folder is gone, so the drive may not be mounted";
const REFILL = "mount it, or fill a wiped one afresh with `annal sync forget URL` and then `annal sync push URL`";

async function open({ url, address, secret, expected }: RemoteOptions): Promise<Remote> {
  const root = fileURLToPath(url);
  const path = join(root, address);
  const drive = dirname(root);
  if (!(await stat(drive).catch(() => undefined))?.isDirectory()) {
    throw new Error(`there is no folder ${drive}, so the drive may not be mounted`);
  }
  /** Set once the session's folder should exist. It is never made twice: an empty mount point would take it. */
  let made = expected ? Promise.resolve() : undefined;
  // New files and folders get the permissions of the folder that the user named.
  const mode = async (): Promise<number> => (await stat(root)).mode & 0o2777;

  async function make(): Promise<void> {
    await makeFolder(root);
    await makeFolder(path, await mode());
  }
  async function requireFolder(): Promise<void> {
    await made;
    if (!(await stat(path).catch(undefinedIfMissing))) throw new Error(secret ? `${GONE}; ${REFILL}` : GONE);
  }

  return {
    packBytes: FOLDER_PACK_BYTES,
    async put(pack) {
      made ??= make();
      await requireFolder();
      await writePack(path, pack, await mode());
    },
    async *read(from) {
      yield* readPacks(path, from);
      // This is checked last, since the drive may be unmounted during the read.
      if (made) await requireFolder();
    },
    list: (from) => listFrom(path, from),
    async remove(packs) {
      await requireFolder();
      await removePacks(path, packs);
      return true;
    },
    close() {},
  };
}

async function checkFirstPush(url: string, used: string[]): Promise<string | undefined> {
  const paths = used.map((each) => fileURLToPath(each));
  const empty = await emptyMountPoint(fileURLToPath(url), paths);
  return empty && `${empty} is empty, so its drive may not be mounted, and the session would stay on this machine.`;
}

const folder: Plugin = (annal) => {
  annal.transport({
    name: "folder",
    schemes: ["file"],
    address: (secret) => sha256(secret).slice(0, 32),
    checkFirstPush,
    open,
  });
};

export default folder;
