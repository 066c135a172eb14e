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

/** How long a message that a person typed waits for a server that it does not name, unless `waitSeconds` is set. */
const TYPED_WAIT_SECONDS = 2;

export type Limits = typeof DEFAULTS & { typedWaitSeconds: number };

export function limitsIn(options: JsonObject): Limits {
  const limits = { ...DEFAULTS };
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(DEFAULTS, name))
      throw new Error(`its options are servers, ${Object.keys(DEFAULTS).join(", ")}, not "${name}"`);
    if (typeof value !== "number" || value <= 0 || value > LARGEST) {
      throw new Error(`its option ${name} is a number above 0, and at most ${LARGEST}`);
    }
    limits[name as keyof typeof DEFAULTS] = value;
  }
  return { ...limits, typedWaitSeconds: "waitSeconds" in options ? limits.waitSeconds : TYPED_WAIT_SECONDS };
}
