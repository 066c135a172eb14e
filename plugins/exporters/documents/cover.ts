// Verifies the journal, and collects the facts for a document's header.
import { type Client, type ExportOptions, formatCount, oneLine, plural, shortId } from "annal/plugin";
import { leavesMessagesOut } from "./excerpt.ts";
import { periodOf } from "./format.ts";

export interface Cover {
  title: string;
  session: string;
  /** The range of messages, and their dates. */
  extent: string;
  head: string;
  /** The event whose hash is `head`. */
  headSeq: number;
  /** What was verified, as a sentence. */
  proof: string;
}

/** Verifies the journal, and throws if it is damaged. For a range, that is from its first message up to the head. */
export async function verifiedCover(client: Client, range: ExportOptions): Promise<Cover> {
  const { from, to, whole } = range;
  const { title, messages } = await client.status();
  const [first] = await client.messages({ from, limit: Math.min(1, to + 1) });
  const [last] = first ? await client.messages({ from: to, limit: 1 }) : [];
  const firstChecked = whole ? 0 : first!.seq;
  const { session, head, events, erased } = await client.verify({ from: firstChecked });

  const span = from === to ? `message ${from}` : `messages ${from} to ${to}`;
  const count = whole ? plural(to + 1, "message") : `An excerpt: ${span} of ${formatCount(messages)}`;
  const checked = whole ? `all ${plural(events, "event")}` : `events ${firstChecked} to ${events - 1}`;
  const standIns = erased
    ? ` Text, or a digest of it, was erased from ${plural(erased.events, "event")}, and each such message says so.`
    : "";
  // A title may be the text of a message: a child's is its task.
  const shownTitle = (await leavesMessagesOut(client, range)) ? "" : oneLine(title ?? "").trim();
  return {
    title: shownTitle || `Session ${shortId(session)}`,
    session,
    extent: first && last ? `${count} · ${periodOf([first.date, last.date])}` : count,
    head,
    headSeq: events - 1,
    proof: `The signatures and links of ${events === 1 ? "its one event" : checked} were verified at export.${standIns}`,
  };
}
