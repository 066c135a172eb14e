// Works out which thread first wrote each record of a forked Codex session. A fork's file holds its own header, a copy
// of its parent's records with new times, and then its own turns. Nothing marks where the copy ends.
import { type Fields, stringOf } from "./fields.ts";

/** The copy is written in one go, so a longer pause ends it. */
const LONGEST_PAUSE_MS = 1000;

/** Threads and turns have UUIDs of version 7, which start with the time when they were made. */
function timeIn(id: unknown): number | undefined {
  const [, high, low] = /^([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-/i.exec(stringOf(id)) ?? [];
  return high === undefined ? undefined : Number.parseInt(high + low!, 16);
}

export class Lineage {
  /** The file's own thread, its parent, and so on, each with the time when it began. */
  private readonly threads: { id: string; began?: number }[] = [];
  private inCopy = false;
  private turnBegan: number | undefined;
  /** Each turn's first record has its id, so pauses need not be trusted. */
  private turnsAreMarked = false;
  private latest = -Infinity;

  follow(type: string, payload: Fields, date: string | undefined): void {
    const time = Date.parse(date ?? "");
    if (type === "session_meta") this.addHeader(payload, time);
    if (!this.inCopy) return;
    const began = this.threads[0]!.began!;
    const startsTurn = type === "task_started" || type === "turn_started";
    const turnBegan = startsTurn || type === "turn_context" ? timeIn(payload.turn_id) : undefined;
    if (turnBegan !== undefined) {
      this.turnBegan = turnBegan;
      this.turnsAreMarked ||= startsTurn;
      this.inCopy = turnBegan < began;
    } else if (!this.turnsAreMarked && this.latest > 0 && time - this.latest > LONGEST_PAUSE_MS) this.inCopy = false;
    if (time > this.latest) this.latest = time;
  }

  /** The thread that first had the current record, and then the others under which it may have been imported. */
  owners(): string[] {
    const ids = this.threads.map(({ id }) => id);
    if (!this.inCopy) return ids.slice(0, 1);
    const at = this.threads.findIndex(({ began }) => began! <= this.turnBegan!);
    return at > 0 ? [ids[at]!, ...ids.slice(0, at)] : [...ids.slice(1), ids[0]!];
  }

  private addHeader({ id, forked_from_id: parent }: Fields, time: number): void {
    if (this.threads.length === 0) {
      this.threads.push({ id: stringOf(id), began: timeIn(id) ?? time });
      this.inCopy = stringOf(parent) !== "";
    } else if (id === this.threads[0]!.id) this.inCopy = false;
    const isNew = stringOf(parent) && this.threads.every((thread) => thread.id !== parent);
    if (this.inCopy && isNew) this.threads.push({ id: stringOf(parent), began: timeIn(parent) });
  }
}
