// Works out what a request cost.
import type { Price } from "../api/provider.ts";
import type { Usage } from "../session/model.ts";
import { tokensOf } from "../session/usage.ts";

const isAmount = (value: unknown): boolean => typeof value === "number" && Math.abs(value) < 1e15;

/** Adds a cost to the usage. The fold's sums are permanent, so anything but a number counts as unknown. */
export function priced(usage: Usage | undefined, price: Price | undefined): Usage | undefined {
  if (!usage) return undefined;
  const count = (value: number): number => (isAmount(value) ? Math.max(0, value) : 0);
  const tokens = {
    input: count(usage.input),
    output: count(usage.output),
    cacheRead: count(usage.cacheRead),
    cacheWrite: count(usage.cacheWrite),
  };
  if (isAmount(usage.cost)) return { ...tokens, cost: usage.cost };
  // Zero tokens mean that the server did not count them, so the cost is unknown.
  const cost = price && tokensOf(tokens) > 0 ? costOf(tokens, price) : undefined;
  return isAmount(cost) ? { ...tokens, cost, estimated: true } : tokens;
}

function costOf({ input, output, cacheRead, cacheWrite }: Usage, price: Price): number {
  const long = price.long && input + cacheRead + cacheWrite > price.long.above ? price.long : { input: 1, output: 1 };
  const cached = cacheRead * (price.cacheRead ?? price.input) + cacheWrite * (price.cacheWrite ?? price.input);
  return ((input * price.input + cached) * long.input + output * price.output * long.output) / 1e6;
}
