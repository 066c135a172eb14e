// Verifies events: each one's shape, digest and signature, and the links of the chain.
import { createReadStream } from "node:fs";
import { AnnalError, quietly } from "../util/errors.ts";
import { isObject } from "../util/json.ts";
import { linesOf } from "../util/lines.ts";
import { shortId } from "../util/text.ts";
import { type Erasure, type Erasures, isErasure } from "./erasures.ts";
import { canonical, digestOf, digestOfBody, hashOf, type JournalEvent } from "./event.ts";
import { verifierOf } from "./keys.ts";
import { faultOfReview, OTHER_CALL, type Review } from "./review.ts";

export interface Verified {
  session: string;
  events: number;
  head: string;
  /** Each reviewer that signed a verdict, if any did. `erased` counts the verdicts that lost their signature with their reason. */
  reviewers?: { by: string; key: string; verdicts: number; erased?: number }[];
  /** How many events are stand-ins, and when each erasure was signed. */
  erased?: { events: number; times: string[] };
}

const matches = (pattern: RegExp) => (value: unknown) => typeof value === "string" && pattern.test(value);
const isHash = matches(/^[0-9a-f]{64}$/);

const FIELDS: Record<keyof JournalEvent, (value: unknown) => boolean> = {
  v: (value) => value === 1,
  session: isHash,
  seq: (value) => Number.isSafeInteger(value) && Number(value) >= 0,
  prev: (value) => value === null || isHash(value),
  time: matches(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/),
  type: matches(/./),
  digest: isHash,
  sig: matches(/^[0-9a-f]{128}$/),
  salt: matches(/^[0-9a-f]{32}$/),
  body: isObject,
  erased: (value) => value === undefined || value === true,
};

const BATCH_EVENTS = 128;

export const outOfOrder = (seq: number): string =>
  `it is missing or out of order, and event ${seq} stands in its place`;

export function verificationFailure(seq: number, fault: string, location = ""): AnnalError {
  return new AnnalError("unverified", `Verification failed at event ${seq}${location}: ${fault}.`);
}

/** An event with a valid signature. Its position in the chain is not checked yet. */
export interface Signed {
  event: JournalEvent;
  hash: string;
  canonicalBody: string;
}

export type Examined = Signed | { fault: string };

function faultOfShape(value: unknown): string | undefined {
  if (!isObject(value)) return "it is not a JSON object";
  if (typeof value.v === "number" && value.v > 1) return `it is in format ${value.v}, which needs a newer Annal`;
  const malformed = Object.entries(FIELDS).find(([name, isValid]) => !isValid(value[name]));
  if (malformed) return `its "${malformed[0]}" is missing or malformed`;
  const extra = Object.keys(value).find((name) => !Object.hasOwn(FIELDS, name));
  return extra === undefined ? undefined : `it has a field "${extra.slice(0, 40)}" that no signature covers`;
}

function faultOfErasure({ seq, body, erased }: Erasure): string | undefined {
  if (erased) return "an erasure cannot be erased";
  const isEarlier = (entry: unknown): boolean =>
    isObject(entry) && FIELDS.seq(entry.seq) && Number(entry.seq) < seq && isHash(entry.digest);
  return Array.isArray(body.events) && body.events.every(isEarlier)
    ? undefined
    : "it does not name earlier events to erase";
}

export const UNNAMED_STAND_IN = "it is marked as erased, and no erasure gives the digest of its body";
export const namesOriginal = (seq: number): string => `it erases event ${seq}, which is not erased`;

/** Checks all that can be checked of each value alone, many at once. None of the promises rejects. */
export function examine(values: unknown[], session: string): Promise<Examined>[] {
  const isSigned = isHash(session) ? verifierOf(session) : undefined;
  return values.map(async (value) => {
    const fault = faultOfShape(value);
    if (fault) return { fault };
    const event = value as JournalEvent;
    if (event.session !== session) return { fault: `it belongs to another session, ${shortId(event.session)}` };
    const canonicalBody = quietly(() => canonical(event.body));
    if (!canonicalBody || (!event.erased && event.digest !== digestOf(event.salt, canonicalBody))) {
      return { fault: "its body was changed, and does not match its digest" };
    }
    const hash = hashOf(event);
    if (!(await isSigned?.(hash, event.sig))) return { fault: "its signature is wrong, so it was changed or forged" };
    if (event.seq === 0 && (event.type !== "session.created" || event.prev !== null)) {
      return { fault: "a journal begins with session.created" };
    }
    const faultOfBody = isErasure(event) ? faultOfErasure(event) : await faultOfReview(event);
    return faultOfBody ? { fault: faultOfBody } : { event, hash, canonicalBody };
  });
}

/** Groups items. If the source throws, the items before are yielded first, so that faults are found in order. */
export async function* batchesOf<Item>(items: Iterable<Item> | AsyncIterable<Item>): AsyncGenerator<Item[], void> {
  const batch: Item[] = [];
  let since = performance.now();
  try {
    for await (const item of items) {
      // Large events take long to read, so the time limit also bounds the memory of a batch.
      if (batch.push(item) < BATCH_EVENTS && performance.now() - since < 20) continue;
      yield batch.splice(0);
      since = performance.now();
    }
  } catch (error) {
    if (batch.length > 0) yield batch;
    throw error;
  }
  if (batch.length > 0) yield batch;
}

/** Takes events in order from 0, and throws at the first that is wrong, naming it. */
export class ChainVerifier {
  private session: string | undefined;
  private length = 0;
  private head: string | null = null;
  private sawKnownHead = false;
  /** The hash of each `tool` message of the turn, by its id. Undefined when the chain's start is taken on trust. */
  private calls: Map<unknown, string> | undefined = new Map();
  private readonly reviewers = new Map<string, NonNullable<Verified["reviewers"]>[number]>();

  /** For each stand-in: the digest of its body, and the one that the latest erasure gives. */
  private readonly standIns = new Map<number, { digest: string; named?: string }>();
  private readonly erasureTimes: string[] = [];
  private lastErasure: number | undefined;
  private start = 0;

  /** `knownHead` is a hash that the chain must reach. `erasures` are a store's, which may lie beyond the chain. */
  constructor(
    private readonly knownHead?: string,
    private readonly erasures?: Erasures,
  ) {}

  /** Takes the chain up to `event` on trust. */
  startAfter(event: JournalEvent): void {
    this.session = event.session;
    this.start = this.length = event.seq + 1;
    this.head = hashOf(event);
    this.calls = undefined;
  }

  /** `locationOf` says where the value at an index stands in its source. */
  async add(values: unknown[], locationOf: (index: number) => string = () => ""): Promise<void> {
    this.session ??= String((values[0] as Partial<JournalEvent> | null | undefined)?.session);
    for (const [index, pending] of examine(values, this.session).entries()) {
      const examined = await pending;
      const fault = "fault" in examined ? examined.fault : this.link(examined);
      if (fault) throw this.failure(fault, locationOf(index));
    }
  }

  failure(fault: string, location = ""): AnnalError {
    return verificationFailure(this.length, fault, location);
  }

  finish(): Verified {
    if (this.head === null) throw this.failure("there are no events");
    if (this.knownHead !== undefined && !this.sawKnownHead) {
      throw this.failure(`the chain ends after event ${this.length - 1} and never reaches the head ${this.knownHead}`);
    }
    for (const [seq, { digest, named }] of this.standIns) {
      if (digest !== named && !this.erasures?.signingOutside(seq, digest))
        throw verificationFailure(seq, UNNAMED_STAND_IN);
    }
    return {
      session: this.session!,
      events: this.length,
      head: this.head,
      ...(this.reviewers.size > 0 && { reviewers: [...this.reviewers.values()] }),
      ...(this.standIns.size > 0 && { erased: { events: this.standIns.size, times: this.erasureTimes } }),
    };
  }

  /** Extends the chain, or says why it cannot. */
  private link({ event, hash }: Signed): string | undefined {
    if (event.seq !== this.length) return outOfOrder(event.seq);
    if (event.prev !== this.head) return "it does not follow the event before it";
    if (!this.takeReview(event, hash)) return OTHER_CALL;
    if (event.erased) this.standIns.set(event.seq, { digest: digestOfBody(event) });
    const fault = isErasure(event) ? this.takeErasure(event) : undefined;
    if (fault) return fault;
    this.head = hash;
    this.length += 1;
    this.sawKnownHead ||= hash === this.knownHead;
    return undefined;
  }

  private takeErasure({ seq: at, time, body }: Erasure): string | undefined {
    for (const { seq, digest } of body.events.filter((entry) => entry.seq >= this.start)) {
      const standIn = this.standIns.get(seq);
      if (!standIn) return namesOriginal(seq);
      standIn.named = digest;
    }
    // A large erasure is signed as several events in a row.
    if (this.lastErasure !== at - 1) this.erasureTimes.push(time);
    this.lastErasure = at;
    return undefined;
  }

  /** False for a reviewer's verdict that is not over the call which its approval names. */
  private takeReview({ type, body }: JournalEvent, hash: string): boolean {
    const { id, kind, call, review } = body as { id?: unknown; kind?: unknown; call?: unknown; review?: Review };
    if (type === "message" && kind === "tool") this.calls?.set(id, hash);
    if (type === "turn.ended") this.calls?.clear();
    if (type !== "approval" || !review) return true;
    const { by, key } = review;
    const tally = this.reviewers.get(key + by) ?? { by, key, verdicts: 0 };
    if (review.sig) tally.verdicts += 1;
    else tally.erased = (tally.erased ?? 0) + 1;
    this.reviewers.set(key + by, tally);
    return !this.calls || this.calls.get(call) === review.event;
  }
}

/** Needs no home and no keys. `chunks` is for a caller that reads the file itself. */
export async function verifyEventsFile(
  path: string,
  knownHead?: string,
  chunks: AsyncIterable<Uint8Array> = createReadStream(path),
): Promise<Verified> {
  const chain = new ChainVerifier(knownHead);
  let location = "";
  async function* parsedLines(): AsyncGenerator<{ value: unknown; location: string }> {
    for await (const { number, text } of linesOf(chunks, path)) {
      location = ` (line ${number})`;
      yield { value: JSON.parse(text), location };
    }
  }
  try {
    for await (const lines of batchesOf(parsedLines())) {
      await chain.add(
        lines.map(({ value }) => value),
        (index) => lines[index]!.location,
      );
    }
  } catch (error) {
    if (error instanceof SyntaxError) throw chain.failure("it is not JSON, so it was cut or changed", location);
    if (error instanceof AnnalError && error.code === "input") throw chain.failure(error.message.replace(/\.$/, ""));
    throw error;
  }
  return chain.finish();
}
