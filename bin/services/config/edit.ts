// Changes the user's configuration file.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import {
  AnnalError,
  behindLink,
  withFileLock,
  decodeText,
  isObject,
  messageOf,
  writeAtomically,
} from "../../../core/index.ts";
import { configFilesIn, USER_FILE_NAMES } from "./files.ts";
import { checkConfig, type Config } from "./layers.ts";

type Values = Record<string, unknown>;

/** A model's name may contain dots, so its key cannot simply be split. */
const MODEL_KEY = /^models\.(.+?)((?:\.(?:window|output|bytesPerToken|cacheSeconds|price|reasoning|options)\b.*)?)$/;

/** Splits a key such as `ui.theme`. The first part may be written like its flag, as in `max-turns`. */
export function pathOf(key: string): string[] {
  const [, model, rest] = MODEL_KEY.exec(key) ?? [];
  const [first, ...parts] = model ? ["models", model, ...rest!.split(".").slice(1)] : key.split(".");
  const path = [first!.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase()), ...parts];
  if (path.every((step) => step !== "" && step !== "__proto__")) return path;
  throw new AnnalError("usage", `"${key}" is not a setting's name; \`annal config\` lists them.`);
}

export function valueAt(values: unknown, path: string[]): unknown {
  return path.reduce(
    (inner, step) => (isObject(inner) && Object.hasOwn(inner, step) ? inner[step] : undefined),
    values,
  );
}

/** Returns a copy with the value set. Undefined removes the key, and any object that this leaves empty. */
export function withValue(values: unknown, [step, ...rest]: string[], value: unknown): Values {
  const inner = rest.length === 0 ? value : withValue(valueAt(values, [step!]), rest, value);
  const isGone = inner === undefined || (rest.length > 0 && Object.keys(inner as Values).length === 0);
  const changed = { ...(isObject(values) ? values : {}), [step!]: inner };
  if (isGone) delete changed[step!];
  return changed;
}

async function readValues(path: string): Promise<Values> {
  const { parseJson } = await import("./parse-json.ts");
  try {
    const values: unknown = existsSync(path) ? parseJson(decodeText(readFileSync(path), "it").trim() || "{}") : {};
    if (isObject(values)) return values;
    throw new Error("it is not an object");
  } catch (error) {
    throw new AnnalError("config", `${path} cannot be changed (${messageOf(error)}); correct it by hand.`);
  }
}

/** Writes nothing unless the result is a valid configuration that `accept` takes too. Returns the file. */
export async function editConfig(
  home: string,
  change: (values: Values) => Values,
  accept: (config: Config) => Promise<void> = async () => {},
): Promise<string> {
  const [path = join(home, "config.json")] = configFilesIn(home, USER_FILE_NAMES);
  if (!path.endsWith(".json")) throw new AnnalError("config", `Annal rewrites only config.json; edit ${path} by hand.`);
  await withFileLock(join(home, "config"), async () => {
    const values = change(await readValues(path));
    const { $import: _imported, ...own } = values;
    const config = await checkConfig(own).catch((error: unknown) => {
      throw new AnnalError(
        "usage",
        `Nothing was changed, since this would be wrong: ${messageOf(error).replace(/\.$/, "")}.`,
      );
    });
    await accept(config);
    await writeAtomically(behindLink(path), `${JSON.stringify(values, null, 2)}\n`, { mode: 0o600 });
  });
  return path;
}
