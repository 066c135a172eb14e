// Writes again the summaries that were erased with a whole message.
import { type Address, CompactorLineWriter, type Host, MESSAGE_ERASED, nameOf, readMark } from "../../../core/index.ts";

/** It finds them from the journal alone, so it also finishes the work after a crash. */
export async function rewriteErasedSummaries(host: Host, signal: AbortSignal): Promise<void> {
  const { session } = host;
  const lines = new Map<string, Address>();
  for (const seq of session.journal.erasures.seqs()) {
    const { type, body } = session.event(seq);
    if (type !== "summary" || !["", MESSAGE_ERASED].includes(readMark(body.text).body)) continue;
    if (session.summary(body.id, body.n)?.seq !== seq) continue;
    for (let { n } = body; n <= session.state.messages; n *= 2) {
      const address = { id: body.id - (body.id % n), n };
      lines.set(nameOf(address), address);
    }
  }
  if (lines.size === 0) return;
  const writer = new CompactorLineWriter(host, () => host.summaryLaunchFor(undefined));
  for (const address of [...lines.values()].sort((a, b) => a.n - b.n)) {
    if (session.hasSummary(address.id, address.n)) await writer.rewriteForFree(address, signal);
  }
  // The view shows each line as it stood at its last batch.
  session.append("view.merged", { spans: session.state.view.spans, reason: "asked" });
}
