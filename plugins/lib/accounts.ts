// Formats providers and models as plain text.
import type { AccountInfo, ModelEntry } from "annal/plugin";
import { table } from "./format.ts";
import { tokens } from "./usage.ts";

export function credentialOf({ source, variable, stored, label, login }: AccountInfo): string {
  if (source === "environment") return `key in ${variable}${stored ? ", over a stored one" : ""}`;
  if (source === "stored") return login === "key" ? "stored key" : `signed in${label ? ` as ${label}` : ""}`;
  if (source === "not-needed") return "needs no key";
  return login === "key" ? `no key${variable ? ` (${variable})` : ""}` : "not signed in";
}

export function describeAccounts(accounts: AccountInfo[]): string {
  return table(accounts.map((account) => [account.name, account.title, credentialOf(account)]));
}

const CREDENTIALS = {
  environment: "key set",
  stored: "signed in",
  missing: "no credential",
  "not-needed": "needs no key",
};

export function modelFacts({
  window,
  price,
  credential,
}: ModelEntry): [window: string, price: string, credential: string] {
  const dollars = (amount: number): string => `$${Number(amount.toFixed(3))}`;
  const cost = price ? `${dollars(price.input)} in, ${dollars(price.output)} out` : "";
  return [window ? tokens(window) : "", cost, CREDENTIALS[credential]];
}

export function describeModels(models: ModelEntry[]): string {
  if (models.length === 0) return "No known model matches. Any other works too, as PROVIDER/MODEL.";
  const rows = models.map((entry) => [entry.model, ...modelFacts(entry)]);
  return table([["MODEL", "WINDOW", "PER MILLION TOKENS", "CREDENTIAL"], ...rows]);
}

export function filterModels(models: ModelEntry[], filter: string): ModelEntry[] {
  const words = filter.toLowerCase().split(/\s+/);
  return models.filter(({ model }) => words.every((word) => model.toLowerCase().includes(word)));
}
