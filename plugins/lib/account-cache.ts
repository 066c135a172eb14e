// Caches what a provider has learned from a server, by account, since terminals with different keys can share a host.
import QuickLRU from "quick-lru";
import { type Account, type ServerError, sha256 } from "annal/plugin";

/** Values are kept for an hour, for one endpoint, key and subject. */
export class AccountCache<Value> {
  private readonly entries = new QuickLRU<string, Value>({ maxSize: 1000, maxAge: 3_600_000 });

  get(account: Account, subject: string, make: () => Value): Value {
    const key = keyOf(account, subject);
    const value = this.entries.get(key) ?? make();
    if (!this.entries.has(key)) this.entries.set(key, value);
    return value;
  }

  forget(account: Account, subject: string): void {
    this.entries.delete(keyOf(account, subject));
  }
}

const keyOf = ({ name, endpoint, key }: Account, subject: string): string =>
  sha256(JSON.stringify([name, endpoint, key, subject]));

/**
 * Changes to a request that a server has asked for, remembered for each account and model. Some accounts and gateways
 * refuse a field that others need, and only their error message tells which.
 */
export class Adjustments<Name extends string> {
  private readonly learned = new AccountCache<Set<Name>>();

  /** Each pattern matches the code or message of the 400 or 422 that calls for the adjustment. */
  constructor(private readonly patterns: Record<Name, RegExp>) {}

  /** Sends the request again for each new adjustment. `send` must throw a ServerError for a refusal. */
  async apply<Result>(
    account: Account,
    model: string,
    send: (needed: ReadonlySet<Name>) => Promise<Result>,
  ): Promise<Result> {
    const learned = this.learned.get(account, model, () => new Set());
    const needed = new Set(learned);
    for (;;) {
      try {
        const result = await send(needed);
        for (const name of needed) learned.add(name);
        return result;
      } catch (error) {
        const { status, code, message } = error as Partial<ServerError>;
        const names = status === 400 || status === 422 ? (Object.keys(this.patterns) as Name[]) : [];
        const next = names.find((name) => !needed.has(name) && this.patterns[name].test(`${code} ${message}`));
        if (!next) throw error;
        needed.add(next);
      }
    }
  }
}
