import * as z from "zod/mini";
import english from "zod/v4/locales/en.js";
import type { AnthropicOptions } from "./index.ts";
import { EFFORTS, THINKING_STYLES } from "./models.ts";

const tokens = z.int().check(z.positive());
const amount = z.number().check(z.nonnegative());

const price = z.strictObject({
  input: amount,
  output: amount,
  cacheRead: amount,
  long: z.optional(z.strictObject({ above: tokens, times: amount })),
});

const model = z.strictObject({
  window: tokens,
  output: tokens,
  price,
  thinking: z.enum(THINKING_STYLES),
  efforts: z.array(z.enum(EFFORTS)),
});

const schema = z.strictObject({ models: z.optional(z.record(z.string(), z.partial(model))) });

export function parseOptions(options: unknown): AnthropicOptions {
  const result = z.safeParse(schema, options, { error: english().localeError });
  if (result.success) return result.data;
  const { path, message } = result.error.issues[0]!;
  throw new Error(`${["pluginOptions", "anthropic", ...path].join(".")}: ${message}`);
}
