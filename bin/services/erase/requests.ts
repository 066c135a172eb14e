// Works out which requests were built from changed events. Their digests would let a short secret be guessed.
import {
  type Address,
  addressesOf,
  type Bodies,
  nameOf,
  type Session,
  type SessionEvent,
  treeOf,
} from "../../../core/index.ts";

/** It takes a session's events in order, before any of them is replaced. */
export class AffectedRequests {
  /** The events that show other text now: the changed ones, and those whose lines are made from them. */
  private readonly events = new Set<number>();
  private readonly messages = new Set<number>();
  /** The lines that hold one of those messages or summaries. */
  private readonly lines = new Set<string>();
  private readonly contexts = new Set<number>();
  private context = -1;

  constructor(private readonly session: Session) {}

  /** Takes the next event, and returns whether its own digest may cover erased text. */
  take(event: SessionEvent, isChanged: boolean): boolean {
    const { type, body, seq } = event;
    if (type === "context") this.context = seq;
    if (!isChanged && this.events.size === 0) return false;
    if (type === "request") return this.contexts.has(body.context);
    // What a compactor or a plugin sent is not recorded, so it may have held anything that came before.
    if (type === "completion") return body.role !== "child";
    if (!isChanged && !this.showsChanges(event)) return false;
    this.events.add(seq);
    if (type === "message") this.messages.add(body.id);
    if (type === "message" || type === "summary") this.addLines({ id: body.id, n: type === "summary" ? body.n : 1 });
    if (["context", "context.continued", "message", "nudge"].includes(type)) this.contexts.add(this.context);
    return false;
  }

  private showsChanges({ type, body }: SessionEvent): boolean {
    const { events, messages } = this;
    switch (type) {
      case "message":
        return messages.has(body.result?.call ?? -1) || (body.attachments ?? []).some(({ seq }) => events.has(seq));
      case "summary":
        return body.n === 1 && messages.has(body.id);
      case "borrowed":
        return body.lines.some((line) => Array.isArray(line) && events.has(line[0]));
      case "context.continued":
        return [...body.whole, ...body.words].some((id) => messages.has(id));
      case "context":
        return (
          [body.prompt, body.instructions, body.borrowed].some((seq) => events.has(seq ?? -1)) ||
          [...body.whole, ...body.words].some((id) => messages.has(id)) ||
          [...addressesOf(body.view.spans), ...body.lines.map((id) => ({ id, n: 1 }))].some((line) =>
            this.isChanged(line, body),
          )
        );
      default:
        return false;
    }
  }

  private isChanged(line: Address, { view, leftOut = [] }: Bodies["context"]): boolean {
    if (!this.lines.has(nameOf(line))) return false;
    // A line with messages that are left out is built again from the lines below it.
    if (leftOut.some(({ from, to = Infinity }) => from < line.id + line.n && line.id < to)) return true;
    return (
      treeOf(this.session)
        .stored.line(line, view.asOf)
        ?.sources.some((seq) => this.events.has(seq)) ?? true
    );
  }

  private addLines({ id, n: least }: Address): void {
    for (let n = least; n <= this.session.state.messages; n *= 2) this.lines.add(nameOf({ id: id - (id % n), n }));
  }
}
