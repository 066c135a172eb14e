// Exports the signed journal, or a range of it with the bodies that could quote other messages withheld.
import { type Client, type ExportOptions, type JournalEvent, paged, type Plugin } from "annal/plugin";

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

const events: Plugin = (annal) => {
  annal.exporter({
    name: "events",
    description: "the signed journal, one event a line",
    endings: [".events"],
    async *export(client, options) {
      for await (const page of paged(client.events, ...(await boundsOf(client, options)))) {
        yield page.map((event) => `${JSON.stringify(options.whole ? event : inRange(event))}\n`).join("");
      }
    },
  });
};

export default events;
