// The schemas of parameters that several methods share.
import type * as Zod from "zod/mini";
import type { Address } from "../memory/tree.ts";
import type { JsonObject } from "../util/json.ts";
import type { Input } from "./types.ts";

export const count = (z: typeof Zod): Zod.ZodMiniInt => z.int().check(z.minimum(0));
export const text = (z: typeof Zod): Zod.ZodMiniOptional<Zod.ZodMiniString> => z.optional(z.string());
export const files = (z: typeof Zod): Zod.ZodMiniOptional<Zod.ZodMiniType<NonNullable<Input["attachments"]>>> =>
  z.optional(z.array(z.object({ name: z.string(), data: z.string() })));
export const flag = (z: typeof Zod): Zod.ZodMiniOptional<Zod.ZodMiniBoolean> => z.optional(z.boolean());
export const json = (z: typeof Zod): Zod.ZodMiniType<JsonObject> => z.record(z.string(), z.any());
export const line = (z: typeof Zod): Zod.ZodMiniType<Address> => z.object({ id: count(z), n: count(z) });
export const range = (z: typeof Zod): Zod.ZodMiniObject<{ from: Zod.ZodMiniInt; limit: Zod.ZodMiniInt }> =>
  z.object({ from: z.int(), limit: z.int() });
