// Loaded on demand, so that zod loads only when there is a file to check.
import * as z from "zod/mini";
import english from "zod/v4/locales/en.js";
import { MODES, REASONING_LEVELS } from "../../../core/index.ts";
import { parseRemapped } from "../../../tui/keys.ts";
import { plainUrl } from "../accounts/route.ts";

const inAnyCase = <const Words extends readonly string[]>(words: Words): z.ZodMiniType<Words[number]> =>
  z.pipe(z.string().check(z.trim(), z.toLowerCase()), z.enum(words));

const wholeNumber = (least: number): z.ZodMiniInt => z.int().check(z.minimum(least));
const name = z.string().check(z.minLength(1));
const options = z.record(z.string(), z.unknown());

const amount = z.number().check(z.nonnegative());
const matching = (pattern: RegExp, expected: string): z.ZodMiniString => z.string().check(z.regex(pattern, expected));

const profile = z.strictObject({
  provider: name,
  model: name,
  compactor: name,
  endpoint: z.string().check(z.refine((url) => plainUrl(url), "expected an http or https URL with a host and a path")),
  credential: matching(/^(env:\w+|[\w-]{1,24})$/, "expected env:VARIABLE or a login's name, not the key itself"),
});

const price = z.strictObject({
  input: amount,
  output: amount,
  cacheRead: z.optional(amount),
  cacheWrite: z.optional(amount),
  long: z.optional(z.strictObject({ above: wholeNumber(1), input: amount, output: amount })),
});

const model = z.strictObject({
  window: wholeNumber(1),
  output: wholeNumber(1),
  bytesPerToken: z.number().check(z.positive()),
  cacheSeconds: amount,
  price,
  reasoning: z.array(z.enum(REASONING_LEVELS)),
  options,
});

const permissions = z.strictObject({
  tools: z.record(
    matching(/^(?:[\w-]{1,64}|[\w-]{0,64}\*)$/, "expected a tool's name, or the start of one and *"),
    z.enum(["allow", "ask", "deny"]),
  ),
  rules: z.record(matching(/^[\w-]{1,64}$/, "expected a tool's name"), z.array(name)),
});

export const schema = z.partial(
  z.strictObject({
    $schema: z.string(),
    mode: inAnyCase(MODES),
    model: name,
    compactor: name,
    reasoning: inAnyCase(REASONING_LEVELS),
    compactorReasoning: inAnyCase(REASONING_LEVELS),
    maxTurns: wholeNumber(1),
    view: z.partial(z.strictObject({ high: wholeNumber(2000), low: wholeNumber(1000) })),
    retries: wholeNumber(0),
    // Node's fetch gives up after five silent minutes.
    idleSeconds: z.number().check(z.positive(), z.maximum(300)),
    reviewer: name,
    permissions: z.partial(permissions),
    profiles: z.record(matching(/^[\w-]{1,32}$/, "expected up to 32 letters, digits, _ or -"), z.partial(profile)),
    models: z.record(matching(/^[\w-]+\/./, "expected PROVIDER/MODEL"), z.partial(model)),
    credentialsFile: name,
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
  if (result.success) {
    // It throws at what the chat would refuse.
    parseRemapped(result.data.ui?.keys ?? {});
    return result.data;
  }
  const issue = result.error.issues[0]!;
  const { path } = issue;
  const { message } = issue.code === "invalid_key" ? issue.issues[0]! : issue;
  throw new Error(path.length > 0 ? `${path.join(".")}: ${message}` : message);
}
