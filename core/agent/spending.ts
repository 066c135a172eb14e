// Holds a session, with its children, to its spending cap.
import { pluginStoreOf } from "../api/plugin-store.ts";
import type { PluginContext } from "../api/plugin-context.ts";
import type { Session } from "../session/session.ts";
import { sumUsage } from "../session/usage.ts";
import { AnnalError } from "../util/errors.ts";
import { settingsOf } from "./chat-settings.ts";
import type { Launch, Runtime } from "./runtime.ts";

const NAME = "annal.spending-cap";
/** The counts are local, so that no pulled journal can restart one. */
const KEYS = { session: "count", flag: "count of a flag" };
const STOP = "Stop";

/** The session's totals when the count began. A chat is endless, so a cap cannot count from its first message. */
interface Count {
  cost: number;
  unpriced: number;
  /** The user has agreed to go on with requests that cannot be counted. */
  allowsUnpriced?: boolean;
  /** For a flag's count, the turn that it was last used in. If that turn is resumed, the count goes on. */
  turn?: number;
}

const countsOfFlags = new WeakMap<Launch, Count>();
/** The latest check of each session. Children that reach the cap together wait for one answer. */
const checks = new WeakMap<Session, Promise<unknown>>();
/** The turn that the user has stopped at the cap, so that its other children and its own next step do not ask again. */
const stoppedTurns = new WeakMap<Session, string>();

const dollars = (amount: number): string => `$${amount < 0.1 ? Number(amount.toPrecision(2)) : amount.toFixed(2)}`;

function totalsOf({ state }: Session): Count {
  const { cost, unpriced } = sumUsage(Object.values(state.usage));
  return { cost, unpriced };
}

/** Call it when the user sets the cap. */
export function restartCount({ home, session }: Runtime): Promise<void> {
  return pluginStoreOf(home.path, session.journal, NAME).set(KEYS.session, { ...totalsOf(session) });
}

/** Call it before each request. It is false if the user chooses to stop, and throws if there is nobody to ask. */
export async function maySpend(host: Runtime, launch: Launch, signal: AbortSignal): Promise<boolean> {
  if (launch.maySpend) return launch.maySpend();
  if (settingsOf(host, launch).maxCost === undefined) return true;
  const next = (): Promise<boolean> => check(host, launch, host.contextFor(NAME, launch, signal));
  const checked = (checks.get(host.session) ?? Promise.resolve()).then(next, next);
  checks.set(host.session, checked);
  return checked;
}

async function check(host: Runtime, launch: Launch, context: PluginContext): Promise<boolean> {
  const { session } = host;
  const { store, turn, signal } = context;
  const { maxCost = Infinity } = settingsOf(host, launch);
  const started = session.state.turn?.started;
  signal.throwIfAborted();
  if (started !== undefined && stoppedTurns.get(session) === started) return false;

  const isOfFlag = launch.flags.maxCost !== undefined;
  const key = isOfFlag ? KEYS.flag : KEYS.session;
  const keep = (count: Count): Promise<void> => {
    if (isOfFlag) countsOfFlags.set(launch, { ...count, turn });
    return store.set(key, { ...count, ...(isOfFlag && { turn }) });
  };
  const stored = await store.get<Count>(key);
  const known = isOfFlag ? (countsOfFlags.get(launch) ?? (stored?.turn === turn ? stored : undefined)) : stored;
  const now = totalsOf(session);
  // A repair or another branch can lower the totals.
  const count = known && known.cost <= now.cost ? known : now;
  if (count !== known || (isOfFlag && count.turn !== turn)) await keep(count);

  const spent = now.cost - count.cost;
  const isReached = spent >= maxCost;
  if (!isReached && (now.unpriced <= count.unpriced || count.allowsUnpriced)) return true;
  const cap = dollars(maxCost);
  const [cause, goOn, remedy] = isReached
    ? [`${dollars(spent)} is spent, and the cap is ${cap}`, `Go on for another ${cap}`, "set max-cost again"]
    : [
        `A request's price is not known, so the cap of ${cap} cannot count it`,
        "Go on, and leave such requests uncounted",
        "give the model a price under `models` in the configuration, and set max-cost again",
      ];
  const answer = context.attended
    ? await context.ask({ title: `${cause}.`, choices: [goOn, STOP], grants: true })
    : undefined;
  if (!answer) throw new AnnalError("spending-cap", `Stopped at the spending cap. ${cause}; to go on, ${remedy}.`);
  if (answer.choice === STOP && started !== undefined) stoppedTurns.set(session, started);
  if (answer.choice === STOP) return false;
  await keep(isReached ? { ...count, cost: totalsOf(session).cost } : { ...count, allowsUnpriced: true });
  return true;
}
