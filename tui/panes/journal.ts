import { formatCount, messageOf, plural, type SessionEvent } from "../../core/index.ts";
import type { Feed } from "../chat/feed.ts";
import { localTime } from "../../plugins/lib/format.ts";
import type { Action, Scope } from "../keys.ts";
import { describeEvent } from "../../plugins/lib/reports.ts";
import { standInNote } from "../../plugins/lib/stand-ins.ts";
import { fit, type Row, span } from "../text/rows.ts";
import { type Hint, type Pane, dimUnlessFocused, type Rendered, titleRow, type Ui } from "./pane.ts";
import { selectedRow, Selection } from "./selection.ts";

const HEADER_ROWS = 3;
const MAX_CACHED = 2000;
/** A longer journal is verified whole only when the user asks. */
const VERIFIED_AT_ONCE = 3000;

/** Lists the signed events as they are written, and shows how much of the chain has been verified. */
export class JournalPane implements Pane {
  readonly scopes: Scope[] = ["journal", "list"];
  private readonly listed = new Map<number, { time: string; type: string; summary: string }>();
  private readonly selection = new Selection();
  private following = true;
  private loading = false;
  /** The signatures and links of the events from `from` up to `until` have been checked. */
  private verified: { from: number; until: number } | undefined;
  private verifying = false;
  private failure: string | undefined;

  constructor(
    private readonly ui: Ui,
    private readonly feed: Feed,
  ) {}

  render(width: number, height: number, focused: boolean): Rendered {
    const { events, head } = this.feed.status;
    const { theme } = this.ui.look;
    if ((this.verified?.until ?? 0) < events)
      this.verify(this.verified?.until ?? (events > VERIFIED_AT_ONCE ? events - 100 : 0));
    if (this.following) this.selection.index = events - 1;
    const seqs = this.selection.window(events, height - HEADER_ROWS);
    const missing = seqs.find((seq) => !this.listed.has(seq));
    if (missing !== undefined && !this.loading) this.ui.attempt(this.load(missing, seqs.length));

    const rows = seqs.map((seq) => {
      const { time = "", type = "", summary = "" } = this.listed.get(seq) ?? {};
      const when = width >= 70 && time ? `${localTime(time)} ` : "";
      const row = [
        span(`${String(seq).padStart(String(events).length)} ${when}`, theme.muted),
        span(type),
        span(` ${summary}`, theme.muted),
      ];
      return selectedRow(row, width, focused && seq === this.selection.index, theme);
    });
    const title = titleRow("Journal", [span(plural(events, "event"), theme.muted)], width, focused, theme);
    return {
      rows: [
        title,
        fit([span("head ", theme.muted), span(head, theme.code)], width),
        fit(this.verificationRow(), width),
        ...dimUnlessFocused(rows, focused, theme),
      ],
    };
  }

  act(action: Action): boolean {
    const { events } = this.feed.status;
    if (action === "open") this.ui.attempt(this.show(this.selection.index));
    else if (action === "verify") this.verify(0, true);
    else if (!this.selection.act(action, events)) return false;
    this.following = this.selection.index === events - 1;
    return true;
  }

  scroll(rows: number): void {
    this.selection.move(rows, this.feed.status.events);
    this.following = this.selection.index === this.feed.status.events - 1;
  }

  hints(): Hint[] {
    return [
      { key: "↑↓", does: "move" },
      ["open", "show whole"],
      ["verify", "verify all"],
      ["back", "chat"],
      ["maximise", "maximise"],
      ["journal", "hide"],
    ];
  }

  private verificationRow(): Row {
    const { theme } = this.ui.look;
    if (this.failure) return [span(`✗ ${this.failure}`, theme.bad)];
    if (!this.verified) return [span("● ", theme.user), span("verifying…", theme.muted)];
    const { from, until } = this.verified;
    const extent = from === 0 ? "verified from event 0" : `last ${formatCount(until - from)} verified`;
    return [span("✓ ", theme.good), span(extent, theme.muted)];
  }

  private verify(from: number, afresh = false): void {
    if (this.verifying || (this.failure && !afresh)) return;
    this.verifying = true;
    this.failure = undefined;
    if (afresh) this.verified = undefined;
    const checked = this.feed.client.verify({ from }).then(
      ({ events }) => (this.verified = { from: this.verified?.from ?? from, until: events }),
      (error: unknown) => {
        this.failure = messageOf(error);
        throw error;
      },
    );
    this.ui.attempt(checked.finally(() => (this.verifying = false)));
  }

  /** After a failure `loading` stays set, so that damage is reported once. */
  private async load(from: number, limit: number): Promise<void> {
    this.loading = true;
    const events = await this.feed.client.events({ from, limit });
    if (this.listed.size > MAX_CACHED) this.listed.clear();
    for (const event of events)
      this.listed.set(event.seq, { time: event.time, type: event.type, summary: describeEvent(event) });
    this.loading = false;
  }

  private async show(seq: number): Promise<void> {
    const [event] = (await this.feed.client.events({ from: seq, limit: 1 })) as [SessionEvent];
    // The hashes alone fill a small screen, so what happened comes first.
    const { type, time, body, ...envelope } = event;
    this.ui.showText(
      `Event ${seq}, ${type}${standInNote(event)}`,
      JSON.stringify({ type, time, body, ...envelope }, null, 2),
    );
  }
}
