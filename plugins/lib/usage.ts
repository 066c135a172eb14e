// Sums and formats a session's tokens and cost, for `annal usage`, /usage and the status line.
import { formatCount, type Methods, type Role, sumUsage, type UsageRow, type UsageTotal } from "annal/plugin";
import { groupBy } from "./collections.ts";

interface UsageSum extends UsageTotal {
  /** Of all input, the part that was read from the cache: 0 to 1. */
  cacheShare: number;
}

interface UsageReport {
  session: string;
  total: UsageSum;
  byRole: Record<Role, UsageSum>;
  byModel: (UsageSum & Pick<UsageRow, "model" | "role">)[];
  byDay: (UsageSum & Pick<UsageRow, "day" | "role">)[];
  /** The tokens of the last request and its reply, and its model's window. */
  context: { tokens: number; window?: number };
}

export function tokens(count: number): string {
  if (count >= 1_000_000) return `${Number((count / 1_000_000).toFixed(2))}M`;
  return count >= 1000 ? `${Number((count / 1000).toFixed(count < 10_000 ? 1 : 0))}k` : String(count);
}

export function sumOf(totals: UsageTotal[]): UsageSum {
  const sum = sumUsage(totals);
  return { ...sum, cacheShare: sum.cacheRead / (sum.input + sum.cacheRead + sum.cacheWrite) || 0 };
}

/** The cost starts with `~` if it is an estimate, and with `over` if some requests have no price. */
export function costOf({ cost, unpriced, estimated }: Pick<UsageTotal, "cost" | "unpriced" | "estimated">): string {
  if (cost === 0) return unpriced > 0 ? "unknown" : "$0";
  const digits = cost < 0.001 ? 4 : cost < 0.1 ? 3 : 2;
  return `${unpriced > 0 ? "over " : ""}${estimated > 0 ? "~" : ""}$${cost.toFixed(digits)}`;
}

export const percent = (share: number): string => `${Math.floor(100 * share)}%`;

function grouped(rows: UsageRow[], field: "model" | "day"): [first: UsageRow, sum: UsageSum][] {
  const groups = groupBy(rows, (row) => `${row[field]} ${row.role}`);
  return [...groups.keys()].sort().map((key) => [groups.get(key)![0]!, sumOf(groups.get(key)!)]);
}

export async function usageReport(client: Methods): Promise<UsageReport> {
  const [rows, { session, usage, contextTokens, contextWindow }] = await Promise.all([client.usage(), client.status()]);
  const byRole = Object.fromEntries(Object.entries(usage).map(([role, total]) => [role, sumOf([total])]));
  return {
    session,
    total: sumOf(Object.values(usage)),
    byRole: byRole as UsageReport["byRole"],
    byModel: grouped(rows, "model").map(([{ model, role }, sum]) => ({ model, role, ...sum })),
    byDay: grouped(rows, "day").map(([{ day, role }, sum]) => ({ day, role, ...sum })),
    context: { tokens: contextTokens, window: contextWindow },
  };
}

const HEADINGS = ["CALLS", "INPUT", "OUTPUT", "READ", "WRITE", "CACHED", "COST"];

function figuresOf(sum: UsageSum): string[] {
  const counts = [sum.input, sum.output, sum.cacheRead, sum.cacheWrite].map(tokens);
  return [formatCount(sum.requests), ...counts, percent(sum.cacheShare), costOf(sum)];
}

/** To fit 72 columns, each model and each day is a heading, with a row for each role under it. */
export function describeUsage({ total, byRole, byModel, byDay, context }: UsageReport): string {
  if (total.requests === 0) return "No model has reported any usage in this session yet.";
  const line = (label: string, cells: string[]): string =>
    label.padEnd(12) + cells.map((cell, at) => ` ${cell.padStart(at === cells.length - 1 ? 10 : 7)}`).join("");
  const under = <Row extends UsageSum & { role: Role }>(rows: Row[], headingOf: (row: Row) => string): string[] =>
    [...groupBy(rows, headingOf)].flatMap(([heading, group]) => [
      heading,
      ...group.map((row) => line(`  ${row.role}`, figuresOf(row))),
    ]);
  const roles = Object.entries(byRole).filter(([, sum]) => sum.requests > 0);
  const { window = 0 } = context;
  return [
    line("", HEADINGS),
    ...roles.map(([role, sum]) => line(role, figuresOf(sum))),
    ...(roles.length > 1 ? [line("total", figuresOf(total))] : []),
    "",
    ...under(byModel, ({ model }) => model),
    "",
    ...under(byDay, ({ day }) => `${day} (UTC)`),
    "",
    ...(window > 0 && context.tokens > 0
      ? [`The last request used ${tokens(context.tokens)} of a window of ${tokens(window)} tokens.`]
      : []),
    "READ and WRITE are the cache's; INPUT is the rest.",
    ...(total.estimated > 0 ? ["~ marks an estimate from a price list; other costs are the provider's."] : []),
    ...(total.unpriced > 0 ? [`Calls with no known price, or no usage reported: ${formatCount(total.unpriced)}.`] : []),
  ].join("\n");
}
