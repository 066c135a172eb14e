export function percentile(values: number[], share: number) {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))]!;
}

export const median = (values: number[]) => percentile(values, 0.5);

export function report(name: string, value: number, unit: string, target = "") {
  const figure = `${value.toFixed(value < 10 ? 2 : 0)} ${unit}`;
  console.log(`${name.padEnd(58)}${figure.padEnd(18)}${target && `target: ${target}`}`.trimEnd());
}
