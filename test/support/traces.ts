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

/** The packs that a relay's records make when their parts are joined, since a part of a sealed pack does not open. */
function packsOfRelay(values: (Buffer | undefined)[]) {
  const parts = new Map<string, Buffer[]>();
  for (const value of values.filter((each) => each?.includes('"kind":4817'))) {
    const { tags = [], content } = quietly(() => JSON.parse(value!.toString())) ?? {};
    const [name, ...fields] = tags[0] ?? [];
    const [digest, , index = 0] = name === "pack" ? [fields.at(-1)] : String(fields[0]).split(":");
    if (name) parts.set(digest, Object.assign(parts.get(digest) ?? [], { [index]: Buffer.from(content, "base64") }));
  }
  return [...parts].map(([key, each]) => ({ key, value: Buffer.concat(each.filter(Boolean)) }));
}

/** The files, and the keys of LevelDB records, that hold `text`, or one of several, in any letter case. Pass the homes and the remotes together. */
export function tracesOf(text: string | string[], ...folders: string[]): string[] {
  const sealers = sealersIn(folders);
  const wanted = [text].flat().map((each) => each.toLowerCase());
  function holds(bytes: Buffer | undefined, depth = 4): boolean {
    if (!bytes) return false;
    const clear = bytes.toString();
    const lowered = clear.toLowerCase();
    if (wanted.some((each) => lowered.includes(each))) return true;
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
    const packs = packsOfRelay(writes.map(({ value }) => value));
    return [...writes, ...packs].flatMap(({ key, value }) =>
      holds(Buffer.from(key), 0) || holds(value) ? `${dirname(path)} ${key}` : [],
    );
  });
}
