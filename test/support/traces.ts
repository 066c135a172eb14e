// Looks for a text in every file under some folders, however it is sealed, packed or compressed, and in dead records too.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { inflateRawSync, inflateSync } from "node:zlib";
import { salvageWrites } from "../../bin/services/store/salvage.ts";
import { quietly, realWorld, sealerOf, sha256 } from "../../core/index.ts";
import { unseal } from "../../plugins/tools/files/home-key.ts";

const filesUnder = (folder: string) =>
  (existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : []).flatMap((entry) =>
    entry.isFile() ? join(entry.parentPath, entry.name) : [],
  );

/** Every key in the homes' `keys/`, and those that Annal derives from them. */
function sealersIn(folders: string[]) {
  const texts = folders.flatMap((folder) => filesUnder(join(folder, "keys"))).map((path) => readFileSync(path, "utf8"));
  const keys = new Set(texts.join().match(/\b[0-9a-f]{64}\b/g));
  return [...keys].flatMap((key) => [
    ...[key, sha256(`annal writer's cache ${key}`), sha256(`annal senders ${key}`)].map((each) =>
      sealerOf(each, realWorld),
    ),
    { open: (sealed: Buffer) => unseal(Buffer.from(key, "hex"), sealed) },
  ]);
}

/** Where sealed or deflated bytes begin: in a value, a pack of either version, and a record with or without a stand-in. */
const SEALED_AT = [0, 1, 2, 104];
const DEFLATED_AT = [0, 17, 49, 121, 153];

/** The files, and the keys of LevelDB records, that hold `text` in any letter case. Pass the homes and the remotes together. */
export function tracesOf(text: string, ...folders: string[]): string[] {
  const sealers = sealersIn(folders);
  const wanted = text.toLowerCase();
  function holds(bytes: Buffer | undefined, depth = 4): boolean {
    if (!bytes) return false;
    const clear = bytes.toString();
    if (clear.toLowerCase().includes(wanted)) return true;
    if (depth === 0) return false;
    const inner = [
      ...DEFLATED_AT.map((at) => quietly(() => inflateRawSync(bytes.subarray(at)))),
      quietly(() => inflateSync(bytes)),
      ...Array.from(clear.matchAll(/"((?![0-9a-f]+")[\w+/-]{40,}=*)"/g), ([, encoded]) =>
        Buffer.from(encoded!, "base64"),
      ),
    ];
    if (inner.some((each) => each?.length && holds(each, depth - 1))) return true;
    for (const at of /^[[{]/.test(clear) && !clear.includes("\ufffd") ? [] : SEALED_AT) {
      for (const [index, sealer] of sealers.entries()) {
        const opened = quietly(() => sealer.open(bytes.subarray(at)));
        if (!opened) continue;
        // The next value is most likely sealed with the same key.
        sealers.unshift(...sealers.splice(index, 1));
        return holds(opened, depth - 1);
      }
    }
    return false;
  }

  return folders.flatMap(filesUnder).flatMap((path) => {
    const found = holds(readFileSync(path), /\.(ldb|log)$/.test(path) ? 0 : undefined) ? [path] : [];
    if (!path.endsWith("/CURRENT")) return found;
    const writes = [...salvageWrites(dirname(path))];
    return writes.flatMap(({ key, value }) =>
      holds(Buffer.from(key), 0) || holds(value) ? `${dirname(path)} ${key}` : [],
    );
  });
}
