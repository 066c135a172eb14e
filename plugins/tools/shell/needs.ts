// The parameter with which a call asks the sandbox for more.
import type { JsonObject } from "annal/plugin";
import { objectSchema } from "../../lib/tool-schema.ts";

const texts = (description: string): JsonObject => ({
  type: "array",
  items: { type: "string", minLength: 1 },
  maxItems: 20,
  description,
});

export const NEEDS = {
  ...objectSchema([], {
    hosts: texts("Such as example.org, or localhost:5432 for a server of the user's"),
    write: texts("Paths that the sandbox keeps read-only"),
    git: { type: "boolean", description: "To change git's index or history" },
    outside: { type: "boolean", description: "To run with no sandbox, as a last resort" },
  }),
  description: "What it needs beyond the sandbox, if there is one. The user is asked",
};
