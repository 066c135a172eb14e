// A command that is sent again after a lost connection takes effect once, even when the host has changed meanwhile.
import { rowOf } from "../api/methods.ts";
import { isObject } from "../journal/event.ts";
import { openJson, sealJson } from "../journal/seal.ts";
import { Session } from "../session/session.ts";
import { AnnalError, CLOSED } from "../util/errors.ts";

/** Of each client's commands, so many of the latest are remembered. */
const REMEMBERED = 16;

interface Ticket {
  client: string;
  number: number;
}

interface Stub {
  number: number;
  done: boolean;
  result?: unknown;
}

/** Commands under way in this process, whose client may come back before they end. */
const running = new Map<string, Promise<unknown>>();

const keyOf = (client: string, slot: number): string => `o${client}.${slot}`;

function isTicket(value: unknown): value is Ticket {
  return isObject(value) && /^[\w-]{1,64}$/.test(String(value.client)) && Number.isSafeInteger(value.number);
}

/** Sync may replace the session's store while the work waits or runs. */
async function runAndRecord(
  sessionOf: () => Session,
  key: string,
  number: number,
  work: () => Promise<unknown>,
): Promise<unknown> {
  async function save(stub: Stub | undefined): Promise<void> {
    const { journal } = sessionOf();
    journal.store.put(key, stub && sealJson(journal.sealer, stub));
    await journal.synced();
  }
  // Told that the host has closed, the client would send the command again.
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

/** Runs `method` with `params`, less the ticket that they may hold as `once`. */
export function runOnce(
  sessionOf: () => Session,
  name: string,
  method: (params: unknown) => Promise<unknown>,
  params: unknown,
): Promise<unknown> {
  if (!isObject(params) || !rowOf(name).once || !isTicket(params.once)) return method(params);
  const { once, ...rest } = params;
  const session = sessionOf();
  const key = keyOf(once.client, once.number % REMEMBERED);
  const id = `${session.id} ${once.client} ${once.number}`;
  if (running.has(id)) return running.get(id)!;

  const sealed = session.journal.store.get(key);
  const stub = sealed && openJson<Stub>(session.journal.sealer, sealed);
  if (stub?.number === once.number && stub.done) return Promise.resolve(stub.result);
  if (stub?.number === once.number && rowOf(name).once !== "repeatable") {
    throw new AnnalError(
      "outcome-unknown",
      `The host ended in the middle of \`${name}\`; check whether it took effect.`,
    );
  }
  const work = runAndRecord(sessionOf, key, once.number, () => method(rest)).finally(() => running.delete(id));
  running.set(id, work);
  return work;
}

/** When the client leaves for good. */
export function forgetTickets({ journal }: Session, client: string): void {
  for (let slot = 0; slot < REMEMBERED; slot++) {
    if (journal.store.get(keyOf(client, slot))) journal.store.put(keyOf(client, slot), undefined);
  }
}
