// Builds a tool's schema, and rewrites one into what the vendors accept, since one odd tool would fail every request.
import { isObject, type JsonObject, type ToolSpec } from "annal/plugin";

/** Anthropic refuses any other name for a parameter. */
export const PARAMETER_NAME = /^[\w.-]{1,64}$/;
const HOLDS_SCHEMAS = ["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not"];
const HOLDS_NAMED_SCHEMAS = ["properties", "$defs", "definitions"];

/** The schema of an object that may have only these properties. */
export function objectSchema(required: string[], properties: JsonObject): JsonObject {
  return { type: "object", properties, ...(required.length > 0 && { required }), additionalProperties: false };
}

/** What a vendor refuses at the schema's root moves into the description. Core still enforces the whole schema. */
export function portableTool({ name, description, input }: ToolSpec): ToolSpec {
  const { anyOf, oneOf, allOf, not, enum: choices, ...root } = input;
  const moved: Record<string, unknown> = { anyOf, oneOf, allOf, not, enum: choices };
  const parameters = Object.entries(isObject(root.properties) ? root.properties : {});
  const odd = parameters.filter(([key]) => !PARAMETER_NAME.test(key));
  const properties = Object.fromEntries(parameters.filter(([key]) => PARAMETER_NAME.test(key)));
  if (odd.length > 0) {
    Object.assign(moved, { properties: Object.fromEntries(odd), required: root.required });
    delete root.required;
    delete root.additionalProperties;
  }
  const rule = JSON.stringify(moved);
  return {
    name,
    description: rule === "{}" ? description : `${description}\nThe input must also match this JSON Schema: ${rule}`,
    input: withItems({ ...root, properties, type: "object" }) as JsonObject,
  };
}

/** OpenAI and Gemini refuse an array with no `items`. */
function withItems(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(withItems);
  if (!isObject(schema)) return schema;
  const copy = { ...schema };
  for (const key of HOLDS_SCHEMAS) if (key in copy) copy[key] = withItems(copy[key]);
  for (const key of HOLDS_NAMED_SCHEMAS) {
    const named = copy[key];
    if (!isObject(named)) continue;
    copy[key] = Object.fromEntries(Object.entries(named).map(([name, each]) => [name, withItems(each)]));
  }
  if ([copy.type].flat().includes("array")) copy.items ??= {};
  return copy;
}
