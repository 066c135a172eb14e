import { AnnalError } from "../errors.ts";
import { readLines } from "../files.ts";
import { canonical, digestOf, hashOf, isObject, type JournalEvent } from "./event.ts";
import { verifierOf } from "./keys.ts";

export interface Verified {
  session: string;
  events: number;
  head: string;
}

const matches = (pattern: RegExp) => (value: unknown) => typeof value === "string" && pattern.test(value);
const isHash = matches(/^[0-9a-f]{64}$/);

const FIELDS: Record<keyof JournalEvent, (value: unknown) => boolean> = {
  v: (value) => value === 1,
  session: isHash,
  seq: Number.isSafeInteger,
  prev: (value) => value === null || isHash(value),
  time: matches(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/),
  type: matches(/./),
  digest: isHash,
  sig: matches(/^[0-9a-f]{128}$/),
  salt: matches(/^[0-9a-f]{32}$/),
  body: isObject,
};

function bodyMatchesDigest(event: JournalEvent): boolean {
  try {
    return event.digest === digestOf(event.salt, canonical(event.body));
  } catch {
    return false;
  }
}

/** Takes events in order from 0, and throws at the first that is wrong, naming it. */
export class ChainVerifier {
  private session = "";
  private length = 0;
  private head: string | null = null;
  private sawKnownHead = false;
  private isSigned: (hash: string, signature: string) => boolean = () => false;

  /** `knownHead` is a hash known from elsewhere, which the chain must reach. */
  constructor(private readonly knownHead?: string) {}

  /** Takes the chain up to `event` on trust. */
  startAfter(event: JournalEvent): void {
    this.session = event.session;
    this.isSigned = verifierOf(event.session);
    this.length = event.seq + 1;
    this.head = hashOf(event);
  }

  add(value: unknown, place = ""): void {
    const fault = this.faultOfShape(value) ?? this.link(value as JournalEvent);
    if (fault) throw this.failure(fault, place);
  }

  failure(fault: string, place = ""): AnnalError {
    return new AnnalError("unverified", `Verification failed at event ${this.length}${place}: ${fault}.`);
  }

  finish(): Verified {
    if (this.head === null) throw this.failure("there are no events");
    if (this.knownHead !== undefined && !this.sawKnownHead) {
      throw this.failure(`the chain ends after event ${this.length - 1} and never reaches the head ${this.knownHead}`);
    }
    return { session: this.session, events: this.length, head: this.head };
  }

  private faultOfShape(value: unknown): string | undefined {
    if (!isObject(value)) return "it is not a JSON object";
    const malformed = Object.entries(FIELDS).find(([name, isValid]) => !isValid(value[name]));
    if (malformed) return `its "${malformed[0]}" is missing or malformed`;
    const extra = Object.keys(value).find((name) => !Object.hasOwn(FIELDS, name));
    return extra === undefined ? undefined : `it has a field "${extra}" that no signature covers`;
  }

  /** Extends the chain, or says why it cannot. */
  private link(event: JournalEvent): string | undefined {
    if (this.length === 0) {
      this.session = event.session;
      this.isSigned = verifierOf(event.session);
    }
    if (event.session !== this.session) return `it belongs to another session, ${event.session.slice(0, 8)}`;
    if (event.seq !== this.length) return `it is missing or out of order, and event ${event.seq} stands in its place`;
    if (event.seq === 0 && event.type !== "session.created") return "a journal begins with session.created";
    if (!bodyMatchesDigest(event)) return "its body was changed, and does not match its digest";
    const hash = hashOf(event);
    if (!this.isSigned(hash, event.sig)) return "its signature is wrong, so it was changed or forged";
    if (event.prev !== this.head) return "it does not follow the event before it";
    this.head = hash;
    this.length += 1;
    this.sawKnownHead ||= hash === this.knownHead;
    return undefined;
  }
}

/** Needs no home and no keys. */
export async function verifyEventsFile(path: string, knownHead?: string): Promise<Verified> {
  const chain = new ChainVerifier(knownHead);
  let place = "";
  try {
    for await (const line of readLines(path)) {
      place = ` (line ${line.number})`;
      chain.add(JSON.parse(line.text), place);
    }
  } catch (error) {
    if (error instanceof SyntaxError) throw chain.failure("it is not JSON, so it was cut or changed", place);
    if (error instanceof AnnalError && error.code === "input") throw chain.failure(error.message.replace(/\.$/, ""));
    throw error;
  }
  return chain.finish();
}
