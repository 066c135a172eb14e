// Makes a call take effect once when it is sent again after a lost connection, even if the host has changed.
import { rowOf } from "../api/methods.ts";
import { openJson, sealJson } from "../journal/seal.ts";
import { Session } from "../session/session.ts";
import { AnnalError, CLOSED } from "../util/errors.ts";
import { isObject } from "../util/json.ts";

/** How many of each client's latest calls are remembered. */
const REMEMBERED = 16;

interface CallId {
  client: string;
  number: number;
}

interface CallRecord {
  number: number;
  done: boolean;
  result?: unknown;
}

/** Commands under way in this process, whose client may come back before they end. */
const running = new Map<string, Promise<unknown>>();

export const TICKET_PREFIX = "o";

const keyOf = (client: string, slot: number): string => `${TICKET_PREFIX}${client}.${slot}`;

function isCallId(value: unknown): value is CallId {
  return isObject(value) && /^[\w-]{1,64}$/.test(String(value.client)) && Number.isSafeInteger(value.number);
}

/** Sync may replace the session's store while the work waits or runs. */
async function runAndRecord(
  sessionOf: () => Session,
  key: string,
  number: number,
  work: () => Promise<unknown>,
): Promise<unknown> {
  async function save(record: CallRecord | undefined): Promise<void> {
    const { journal } = sessionOf();
    journal.store.put(key, record && sealJson(journal.sealer, record));
    await journal.synced();
  }
  // CLOSED is not passed on, or the client would send the call again.
  const unlessClosed = (error: unknown): void => {
    if (error !== CLOSED) throw error;
  };
  await save({ number, done: false });
  const result = await work().catch(async (error: unknown) => {
    await save(undefined).catch(unlessClosed);
    throw error;
  });
  await save({ number, done: true, result }).catch(unlessClosed);
  return result;
}

/** Runs `method` with `params`, less the call's id, which they may hold as `once`. */
export function runOnce(
  sessionOf: () => Session,
  name: string,
  method: (params: unknown) => Promise<unknown>,
  params: unknown,
): Promise<unknown> {
  if (!isObject(params) || !rowOf(name).once || !isCallId(params.once)) return method(params);
  const { once, ...rest } = params;
  const session = sessionOf();
  const key = keyOf(once.client, once.number % REMEMBERED);
  const id = `${session.id} ${once.client} ${once.number}`;
  if (running.has(id)) return running.get(id)!;

  const sealed = session.journal.store.get(key);
  const record = sealed && openJson<CallRecord>(session.journal.sealer, sealed);
  if (record?.number === once.number && record.done) return Promise.resolve(record.result);
  if (record?.number === once.number && rowOf(name).once !== "repeatable") {
    throw new AnnalError(
      "outcome-unknown",
      `The host ended in the middle of \`${name}\`; check whether it took effect.`,
    );
  }
  const work = runAndRecord(sessionOf, key, once.number, () => method(rest)).finally(() => running.delete(id));
  running.set(id, work);
  return work;
}

/** Deletes the records of a client that has left for good. */
export function forgetTickets({ journal }: Session, client: string): void {
  for (let slot = 0; slot < REMEMBERED; slot++) {
    if (journal.store.get(keyOf(client, slot))) journal.store.put(keyOf(client, slot), undefined);
  }
}
