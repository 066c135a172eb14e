// The types of JSON, and a way to copy it.

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
export type JsonObject = Record<string, Json>;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Copies a value as JSON would, without serialising it, and applies `change` to each string and key. */
export function copyJson<Value>(value: Value, change: (text: string, isKey?: true) => string = (text) => text): Value {
  function copy(given: unknown): unknown {
    const item = isObject(given) && typeof given.toJSON === "function" ? given.toJSON() : given;
    if (typeof item === "string") return change(item);
    if (Array.isArray(item)) return Array.from(item, (member) => copy(member) ?? null);
    if (!isObject(item)) return Number.isSafeInteger(item) && item !== 0 ? item : copyScalar(item);
    let members: Record<string, unknown> = {};
    for (const key of Object.keys(item)) {
      const member = copy(item[key]);
      // Assigning that name would set the prototype.
      if (member !== undefined && key === "__proto__") members = { ...members, [key]: member };
      else if (member !== undefined) members[change(key, true)] = member;
    }
    return members;
  }
  return copy(value) as Value;
}

function copyScalar(value: unknown): unknown {
  const json = JSON.stringify(value) as string | undefined;
  return json && JSON.parse(json);
}
