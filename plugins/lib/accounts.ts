// The providers of this installation, as an interface sees them. No secret crosses this.
import type { LoginDialog, ModelInfo } from "annal/plugin";
import { table } from "./format.ts";
import { tokens } from "./usage.ts";

export interface AccountInfo {
  /** A provider's or a profile's. */
  name: string;
  provider: string;
  title: string;
  /** It has a credential, or needs none. */
  ready: boolean;
  /** Where its credential comes from. */
  source: "environment" | "stored" | "missing" | "not-needed";
  variable?: string;
  /** A login is stored, whether or not a variable outweighs it. */
  stored: boolean;
  label?: string;
  login: "key" | "browser" | "none";
  defaultModel?: string;
}

export interface ModelEntry extends Partial<Pick<ModelInfo, "window" | "price" | "reasoning">> {
  /** `PROVIDER/MODEL`. */
  model: string;
  provider: string;
  ready: boolean;
  credential: AccountInfo["source"];
}

export interface Accounts {
  list(): AccountInfo[];
  /** Those that are known with no network, the usable first. */
  models(): ModelEntry[];
  /** Asks a provider's server for its models, and remembers them. False if the provider has no way to ask. */
  discover(name: string): Promise<boolean>;
  /** Both return what to tell the user. */
  login(
    name: string,
    dialog: Omit<LoginDialog, "open"> & { address(url: string, opened: boolean): void },
  ): Promise<string>;
  logout(name: string): Promise<string>;
}

export type Dialog = Parameters<Accounts["login"]>[1];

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
