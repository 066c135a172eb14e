// The parameter with which a call asks the sandbox for more.
import type { JsonObject } from "annal/plugin";
import { objectSchema } from "../../lib/tool-schema.ts";

const TEXTS = { type: "array", items: { type: "string" } };

/** Its schema is in every request, so only `shell` describes it. */
export const needsSchema = (description: string): JsonObject => ({
  ...objectSchema([], { hosts: TEXTS, write: TEXTS, git: { type: "boolean" }, outside: { type: "boolean" } }),
  description,
});
