import type { JsonObject } from "annal/plugin";

const DEFAULTS = {
  waitSeconds: 10,
  startSeconds: 120,
  callSeconds: 120,
  retrySeconds: 30,
  maxTools: 100,
  listKilobytes: 20,
};
const LARGEST = 3600;

export type Limits = typeof DEFAULTS;

export function limitsIn(options: JsonObject): Limits {
  const limits = { ...DEFAULTS };
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(DEFAULTS, name))
      throw new Error(`its options are servers, ${Object.keys(DEFAULTS).join(", ")}, not "${name}"`);
    if (typeof value !== "number" || value <= 0 || value > LARGEST) {
      throw new Error(`its option ${name} is a number above 0, and at most ${LARGEST}`);
    }
    limits[name as keyof Limits] = value;
  }
  return limits;
}
