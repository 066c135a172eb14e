// Turns the arguments that a model wrote into input that fits the tool's schema, or says why they do not fit.
import { type Schema, Validator } from "@cfworker/json-schema";
import type { Tool } from "../api/tool.ts";
import { messageOf } from "../util/errors.ts";
import { copyJson, isObject, type JsonObject } from "../util/json.ts";

/** Limits how deep references are followed, since a schema may refer to itself. */
const MAX_REFERENCES = 8;

export function parseInput(tool: Tool, written: string): JsonObject {
  let input: unknown;
  try {
    input = parse(written.trim() || "{}");
  } catch (error) {
    throw new Error(`The arguments of ${tool.name} are not valid JSON (${messageOf(error)}).`, { cause: error });
  }
  // The validator writes into the schema that it is given.
  const schema = copyJson(tool.input, (text) => text.toWellFormed()) as Schema;
  const validator = new Validator(schema, "2020-12", true);
  if (validator.validate(input).valid) return input as JsonObject;
  const fixed = repaired(input, schema, schema);
  const { valid, errors } = validator.validate(fixed);
  if (valid) return fixed as JsonObject;
  // A missing field helps the model most. Otherwise take the innermost error, skipping those of `false` schemas.
  const { instanceLocation, error } =
    errors.find(({ keywordLocation }) => keywordLocation === "#/required") ??
    errors.findLast(({ keyword }) => keyword !== "false") ??
    errors[0]!;
  const place = instanceLocation === "#" ? "" : ` at "${decodeURI(instanceLocation.slice(2))}"`;
  throw new Error(`The arguments of ${tool.name} do not fit its schema${place}: ${error}`);
}

function parse(json: string): unknown {
  return JSON.parse(json, (key, value: unknown) => {
    if (key.isWellFormed() && (typeof value !== "string" || value.isWellFormed())) return value;
    throw new Error("a string holds half of a surrogate pair");
  });
}

/** Repairs two unambiguous mistakes: a quoted value where no string fits, and null for an omitted field. */
function repaired(given: unknown, schema: unknown, root: Schema): unknown {
  const forms = formsOf(schema, root);
  const value = typeof given === "string" && !allows(forms, "string") ? unquoted(given, forms) : given;
  if (Array.isArray(value)) {
    const items = forms.find((form) => form.items)?.items;
    return value.map((item) => repaired(item, items, root));
  }
  const [form, other] = forms.filter(({ properties }) => properties);
  if (!isObject(value) || !form || other) return value;
  const members = Object.entries(value).flatMap(([key, member]) => {
    const property = form.properties![key];
    const isUnset = member === null && !form.required?.includes(key) && !allows(formsOf(property, root), "null");
    return isUnset ? [] : [[key, repaired(member, property, root)]];
  });
  return Object.fromEntries(members);
}

/** The alternatives that a schema offers, with local references followed. */
function formsOf(schema: unknown, root: Schema, depth = 0): Schema[] {
  if (!isObject(schema) || depth > MAX_REFERENCES) return [{}];
  const { $ref, anyOf, oneOf, type } = schema as Schema;
  const step = (parent: unknown, key: string): unknown => (isObject(parent) ? parent[key] : undefined);
  const inner = $ref?.startsWith("#") ? [$ref.split("/").slice(1).reduce(step, root)] : (anyOf ?? oneOf);
  return inner && !type ? inner.flatMap((each) => formsOf(each, root, depth + 1)) : [schema];
}

const allows = (forms: Schema[], wanted: string): boolean =>
  forms.some(({ type }) => type === undefined || [type].flat().some((each) => each === wanted));

function unquoted(text: string, forms: Schema[]): unknown {
  try {
    const value = parse(/^(True|False)$/.test(text) ? text.toLowerCase() : text);
    // An id of many digits would lose some as a number.
    if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : text;
    return value !== null && allows(forms, Array.isArray(value) ? "array" : typeof value) ? value : text;
  } catch {
    return text;
  }
}
