// A provider that refuses one tool's schema refuses the whole request. So a server's schema is rebuilt from keywords
// that all of them take. It only ever gets looser, and the server still checks its own input.
import { byteLength, isObject, type Json, type JsonObject } from "annal/plugin";
import { PARAMETER_NAME } from "../../lib/tool-schema.ts";

const MAX_BYTES = 32_000;
/** What a schema costs beside its plain keywords, roughly. */
const NODE_BYTES = 16;
const MAX_DEFAULT_CHARACTERS = 200;
const MAX_DEPTH = 30;

const TYPES: Json[] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];
const COUNTS = ["minLength", "maxLength", "minItems", "maxItems"];
/** The model reads these, but Annal does not check them: dialects differ, and a pattern can take for ever. */
const HINTS = ["format", "pattern"];

const isFilled = (value: Json | undefined): value is Json[] => Array.isArray(value) && value.length > 0;
const isScalar = (value: Json): boolean => value === null || typeof value !== "object";

function plainKeywords(source: JsonObject): JsonObject {
  const schema: JsonObject = {};
  const orNull = <Item>(item: Item): Item[] => (source.nullable === true ? [item] : []);
  const types = [...new Set([source.type ?? "any", ...orNull("null")].flat())];
  if (isFilled(types) && types.every((type) => TYPES.includes(type)))
    schema.type = types.length > 1 ? types : types[0]!;
  const choices = source.const === undefined ? source.enum : [source.const];
  if (isFilled(choices) && choices.every(isScalar)) schema.enum = [...new Set([...choices, ...orNull(null)])];
  if (source.default !== undefined && JSON.stringify(source.default).length <= MAX_DEFAULT_CHARACTERS)
    schema.default = source.default;
  for (const [keyword, value] of Object.entries(source)) {
    if (typeof value !== "number" || !Number.isFinite(value)) continue;
    if (BOUNDS.includes(keyword) || (COUNTS.includes(keyword) && Number.isInteger(value) && value >= 0))
      schema[keyword] = value;
  }
  if (isFilled(source.required))
    schema.required = [...new Set(source.required.filter((name) => typeof name === "string"))];
  const hints = HINTS.flatMap((hint) => (typeof source[hint] === "string" ? [`(${hint}: ${source[hint]})`] : []));
  const words = [source.description, ...hints].filter((text): text is string => typeof text === "string");
  if (words.length > 0) schema.description = words.join(" ");
  return schema;
}

function follow(root: JsonObject, reference: string): Json | undefined {
  const [start, ...steps] = reference.split("/");
  let target: Json | undefined = start === "#" ? root : undefined;
  for (const step of steps.map((each) => each.replaceAll("~1", "/").replaceAll("~0", "~"))) {
    target =
      typeof target === "object" && target && Object.hasOwn(target, step) ? (target as JsonObject)[step] : undefined;
  }
  return target;
}

/** Throws the reason if the tool cannot be offered. */
export function portableSchema(given: Json | undefined): JsonObject {
  const root = isObject(given) ? given : {};
  let bytes = 0;

  /** `within` are the schemas around this one. A reference to one of them, or to nothing, allows any value. */
  function rebuild(source: Json | undefined, within: Json[]): JsonObject {
    const plain = isObject(source) ? plainKeywords(source) : {};
    // The size is counted while rebuilding, since references can multiply without end.
    bytes += NODE_BYTES + byteLength(JSON.stringify(plain));
    if (bytes > MAX_BYTES) throw new Error("its schema is too big");
    if (!isObject(source) || within.includes(source) || within.length > MAX_DEPTH) return {};
    const inner = (part: Json | undefined): JsonObject => rebuild(part, [...within, source]);
    const referred = typeof source.$ref === "string" ? inner(follow(root, source.$ref)) : {};
    const schema = { ...referred, ...plain };

    if (isObject(source.properties)) {
      const own = Object.entries(source.properties).map(([name, part]) => [name, inner(part)] as const);
      schema.properties = { ...(referred.properties as JsonObject | undefined), ...Object.fromEntries(own) };
    }
    if (source.additionalProperties !== undefined && !source.patternProperties) {
      const { additionalProperties: others } = source;
      schema.additionalProperties = typeof others === "boolean" ? others : inner(others);
    }
    if (source.items !== undefined) schema.items = source.prefixItems ? {} : inner(source.items);
    if ([schema.type].flat().includes("array")) schema.items ??= {};
    // Loosened branches may overlap, which `oneOf` would refuse.
    const branches = source.anyOf ?? source.oneOf;
    if (isFilled(branches)) schema.anyOf = branches.map(inner);
    if (isFilled(source.allOf)) schema.allOf = source.allOf.map(inner);
    return schema;
  }

  const { type = "object", enum: _choices, items: _items, ...schema } = rebuild(root, []);
  if (![type].flat().includes("object")) throw new Error("its input is not an object");
  const odd = Object.keys((schema.properties as JsonObject | undefined) ?? {}).find(
    (name) => !PARAMETER_NAME.test(name),
  );
  if (odd !== undefined) throw new Error(`providers refuse a parameter named ${JSON.stringify(odd.slice(0, 70))}`);
  if (byteLength(JSON.stringify(schema)) > MAX_BYTES) throw new Error("its schema is too big");
  return { type: "object", properties: {}, ...schema };
}
