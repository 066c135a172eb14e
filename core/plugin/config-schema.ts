// Apart from config.ts so that zod loads only when there is a file to check.
import * as z from "zod/mini";
import english from "zod/v4/locales/en.js";
import { MODES, REASONING_LEVELS } from "../session/settings.ts";

const wholeNumber = (least: number): z.ZodMiniInt => z.int().check(z.minimum(least));
const name = z.string().check(z.minLength(1));
const options = z.record(z.string(), z.unknown());

const schema = z.partial(
  z.strictObject({
    $schema: z.string(),
    mode: z.enum(MODES),
    model: name,
    compactor: name,
    reasoning: z.enum(REASONING_LEVELS),
    compactorReasoning: z.enum(REASONING_LEVELS),
    maxTurns: wholeNumber(1),
    view: z.partial(z.strictObject({ high: wholeNumber(2000), low: wholeNumber(1000) })),
    retries: wholeNumber(0),
    idleSeconds: z.number().check(z.positive(), z.maximum(86_400)),
    reviewer: name,
    plugins: z.array(z.union([name, z.tuple([name, options])], "expected a path or name, or [name, options]")),
    ui: z.partial(
      z.strictObject({
        theme: z.enum(["auto", "dark", "light", "none"]),
        keys: z.record(z.string(), z.union([name, z.array(name)], "expected a key, or a list of keys")),
        mouse: z.boolean(),
      }),
    ),
    pluginOptions: z.record(z.string(), options),
  }),
);

export type ConfigFile = z.infer<typeof schema>;

export function parseConfig(value: unknown): ConfigFile {
  const result = z.safeParse(schema, value, { error: english().localeError });
  if (result.success) return result.data;
  const { path, message } = result.error.issues[0]!;
  throw new Error(path.length > 0 ? `${path.join(".")}: ${message}` : message);
}
