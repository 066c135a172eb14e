// Adds up the tokens that requests used.
import type { Usage } from "./model.ts";

export type Role = "agent" | "compactor" | "plugin" | "child";

export interface UsageTotal extends Required<Omit<Usage, "estimated">> {
  requests: number;
  /** Requests whose cost is not known, and so is missing from `cost`. */
  unpriced: number;
  /** Requests whose cost comes from a price list, not from the provider. */
  estimated: number;
}

/** The use of one model in one role on one day, in UTC. */
export interface UsageRow extends UsageTotal {
  day: string;
  role: Role;
  model: string;
}

export const NO_USAGE: UsageTotal = {
  requests: 0,
  unpriced: 0,
  estimated: 0,
  input: 0,
  output: 0,
  cacheRead: 0,
  cacheWrite: 0,
  cost: 0,
};

export function tokensOf(usage: Usage): number {
  return usage.input + usage.cacheRead + usage.cacheWrite + usage.output;
}

export function totalOf({ cost, estimated, ...tokens }: Usage): UsageTotal {
  return {
    ...tokens,
    requests: 1,
    unpriced: cost === undefined ? 1 : 0,
    estimated: estimated ? 1 : 0,
    cost: cost ?? 0,
  };
}

export function sumUsage(totals: UsageTotal[]): UsageTotal {
  const sum = { ...NO_USAGE };
  for (const total of totals) for (const name of Object.keys(sum) as (keyof UsageTotal)[]) sum[name] += total[name];
  return sum;
}

export function withRow(rows: UsageRow[], added: UsageRow): UsageRow[] {
  const same = rows.find(({ day, role, model }) => day === added.day && role === added.role && model === added.model);
  return same ? rows.with(rows.indexOf(same), { ...same, ...sumUsage([same, added]) }) : [...rows, added];
}
