// Exports the signed journal, or a range of it with the bodies that could quote other messages withheld.
import {
  AnnalError,
  type Client,
  digestOfBody,
  type ExportOptions,
  type JournalEvent,
  paged,
  type Plugin,
  type SessionEvent,
} from "annal/plugin";

/**
 * A range runs from the event of its first message to that of its last.
 * Event 0 holds no message, so no verifier takes a range for a whole chain, even one from message 0.
 */
async function boundsOf(client: Client, { from, to, whole }: ExportOptions): Promise<[from: number, until: number]> {
  if (whole) return [0, (await client.status()).events];
  const seqOf = async (id: number): Promise<number> => (await client.messages({ from: id, limit: 1 }))[0]!.seq;
  return [await seqOf(from), (await seqOf(to)) + 1];
}

/** Any other event may quote messages outside a range: a summary, a queued input, a reviewer's reason, a plugin's plan. */
const KEPT_IN_A_RANGE =
  /^(message|turn\.(started|ended)|request|response|call\.(started|outcome-unknown|resolved)|input\.withdrawn|view\.merged|settings)$/;

/** The signed fields stay, so the links can be checked. Without its salt, the digest gives nothing away. */
function inRange(event: JournalEvent): object {
  return KEPT_IN_A_RANGE.test(event.type) ? event : { ...event, salt: undefined, body: {}, withheld: true };
}

/** Keeps, by seq, the stand-ins that the events so far do not make valid. */
class UnnamedStandIns {
  private readonly digests = new Map<number, string>();
  readonly seqs = new Set<number>();

  take(event: JournalEvent): void {
    const { type, body, seq } = event as SessionEvent;
    if (event.erased) this.digests.set(seq, digestOfBody(event));
    if (event.erased) this.seqs.add(seq);
    if (type !== "erasure") return;
    for (const named of body.events)
      this.seqs[this.digests.get(named.seq) === named.digest ? "delete" : "add"](named.seq);
  }
}

const CUT_BEFORE_ERASURE =
  "This copy ends before the erasure that makes its erased events valid, so an events file of it would not verify; " +
  "pull the rest first, or save it with `annal share` or `annal backup`.";

const events: Plugin = (annal) => {
  annal.exporter({
    name: "events",
    description: "the signed journal, one event a line",
    endings: [".events"],
    async *export(client, options) {
      const unnamed = new UnnamedStandIns();
      for await (const page of paged(client.events, ...(await boundsOf(client, options)))) {
        for (const event of page) unnamed.take(event);
        yield page.map((event) => `${JSON.stringify(options.whole ? event : inRange(event))}\n`).join("");
      }
      if (options.whole && unnamed.seqs.size > 0) throw new AnnalError("unverified", CUT_BEFORE_ERASURE);
    },
  });
};

export default events;
