// What write and edit share: the checks, the preview and the saving of a file's new bytes.
import { access, constants, mkdir, readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { formatCount, type Tool, writeAtomically } from "../../../core/index.ts";
import { isBinary } from "./binary.ts";
import { unifiedDiff } from "./diff.ts";
import { atPlace, type Place, regularFile, statIfThere } from "./place.ts";

const MAX_FILE_BYTES = 10_000_000;

/** What core shows the model in place of a real key. */
export const MASK = "[masked credential]";

export interface Change {
  after: Buffer;
  /** What the model is told once it is saved. */
  report: string;
}

/** Works out a change and touches nothing. `before` is undefined for a new file. */
export type Planner<Input> = (input: Input, place: Place, before: Buffer | undefined) => Change;

/** Both plan from the file as it is then, since it may change while the user is being asked. */
export function changingTool<Input extends { path: string }>(
  plan: Planner<Input>,
): Pick<Tool<Input>, "effect" | "changes" | "preview" | "run"> {
  async function prepare(input: Input, place: Place): Promise<Change & { before?: Buffer }> {
    const before = await readWritable(place);
    const change = plan(input, place, before);
    checkSize(place, change.after.length);
    if (change.after.includes(MASK) && !before?.includes(MASK)) {
      throw new Error(
        `The new text holds "${MASK}", which only stands for a secret that you are not shown, and saving it would ` +
          `destroy the secret. Use edit on the text around it.`,
      );
    }
    return { ...change, before };
  }

  return {
    effect: "edit",
    changes: ({ path }) => [path],
    preview: (input, context) =>
      atPlace(input.path, context, async (place) => {
        const { before, after } = await prepare(input, place);
        return { text: await diffOf(place, before, after), format: "diff" };
      }),
    run: (input, context) =>
      atPlace(input.path, context, async (place) => {
        const { before, after, report } = await prepare(input, place);
        await save(place, after);
        return { text: report, diff: await diffOf(place, before, after) };
      }),
  };
}

export function checkSize({ name }: Place, bytes: number): void {
  if (bytes <= MAX_FILE_BYTES) return;
  throw new Error(
    `write and edit take files of up to ${formatCount(MAX_FILE_BYTES)} bytes, and ${name} comes to ` +
      `${formatCount(bytes)}; change it with shell.`,
  );
}

/** JSON can carry half of a surrogate pair, which has no UTF-8 form. */
export function encode(text: string): Buffer {
  return Buffer.from(text);
}

async function readWritable(place: Place): Promise<Buffer | undefined> {
  let folder = dirname(place.path);
  if (!place.stats) {
    while (!(await statIfThere(folder))) folder = dirname(folder);
    await access(folder, constants.W_OK);
    return undefined;
  }
  const { mode, size } = regularFile(place);
  // A rename would replace it whatever its mode, and `access` lets root do anything.
  if ((mode & 0o222) === 0) throw new Error(`${place.name} is read-only; ask the user before making it writable.`);
  await Promise.all([access(place.path, constants.W_OK), access(folder, constants.W_OK)]);
  checkSize(place, size);
  return readFile(place.path);
}

async function save({ path, stats }: Place, bytes: Buffer): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const kept = stats && { mode: stats.mode & 0o7777, owner: { uid: stats.uid, gid: stats.gid } };
  await writeAtomically(path, bytes, kept ?? {});
}

function diffOf({ name }: Place, before: Buffer | undefined, after: Buffer): Promise<string> {
  const textOf = (bytes: Buffer): string =>
    isBinary(bytes) ? `[${formatCount(bytes.length)} bytes of binary data]\n` : bytes.toString();
  return unifiedDiff(name, before && textOf(before), textOf(after));
}
