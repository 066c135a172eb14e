// Holds the draft's text, cursor and undo history. It does no I/O.
import type { TextRange } from "../../core/index.ts";
import type { Action } from "../keys.ts";
import { graphemesOf } from "../text/cells.ts";

interface Snapshot {
  text: string;
  cursor: number;
  origins: string;
}

/** A folded paste is one private-use character in the text, so every edit treats it as a whole. */
const FIRST_FOLD = 0x10f000;
const FOLD_SLOTS = 0xffd;
const FOLDS = /[\u{10f000}-\u{10fffd}]/gu;

const FOLD_FROM_LINES = 8;
const FOLD_FROM_CHARACTERS = 800;
const MAX_UNDO_STEPS = 200;

/** This many characters around the cursor are enough to find the edge of any real grapheme. */
const GRAPHEME_REACH = 64;

const WORD = /[\p{L}\p{N}\p{Co}]/u;

export class Editor {
  text = "";
  /** An index into `text`, always between graphemes. */
  cursor = 0;
  /** For each code unit of `text`, "t" if it was typed, and "-" if it was pasted, recalled or completed. */
  private origins = "";
  private folds = new Map<string, string>();
  private foldCount = 0;
  private undone: Snapshot[] = [];
  private done: Snapshot[] = [];
  private cutText = "";
  private lastEdit: "typing" | "cutting" | undefined;

  /** The draft with its folded pastes expanded. */
  get value(): string {
    return this.expanded(this.text);
  }

  /** The parts of `value` that were typed. */
  get typedRanges(): TextRange[] {
    const indexInValue = (at: number): number => this.expanded(this.text.slice(0, at)).length;
    return Array.from(this.origins.matchAll(/t+/g), ({ 0: run, index }) => [
      indexInValue(index),
      indexInValue(index + run.length),
    ]);
  }

  /** Returns the pasted text, if the grapheme is a folded paste. */
  folded(grapheme: string): string | undefined {
    return this.folds.get(grapheme);
  }

  type(text: string): void {
    if (text.length >= FOLD_FROM_CHARACTERS || text.search(FOLDS) >= 0) return this.paste(text);
    // A word and the space after it are one step of undo.
    const continues = this.lastEdit === "typing" && !/\s/.test(this.text[this.cursor - 1] ?? " ");
    this.replace(this.cursor, this.cursor, text, continues, "t");
    this.lastEdit = "typing";
  }

  paste(text: string): void {
    this.replace(this.cursor, this.cursor, this.foldIfLong(text));
  }

  /** Replaces the draft, as one undo step. Only text that is too long to edit in place is folded. */
  set(value: string): void {
    const isHuge = value.length > 10 * FOLD_FROM_CHARACTERS || value.search(FOLDS) >= 0;
    this.replace(0, this.text.length, isHuge ? this.foldIfLong(value) : value);
  }

  reset(): void {
    Object.assign(this, { text: "", origins: "", cursor: 0, done: [], undone: [], lastEdit: undefined });
    this.folds = new Map([...this.folds].filter(([fold]) => this.cutText.includes(fold)));
  }

  /** Nothing that has left the draft can be brought back afterwards. */
  forgetSteps(): void {
    Object.assign(this, { done: [], undone: [], cutText: "" });
  }

  replace(from: number, until: number, text: string, sameStep = false, origin = "-"): void {
    this.lastEdit = undefined;
    if (this.text.slice(from, until) !== text && !sameStep) {
      this.done = [...this.done.slice(1 - MAX_UNDO_STEPS), this.snapshot];
      this.undone = [];
    }
    this.text = this.text.slice(0, from) + text + this.text.slice(until);
    this.origins = this.origins.slice(0, from) + origin.repeat(text.length) + this.origins.slice(until);
    this.cursor = from + text.length;
  }

  moveTo(cursor: number): void {
    this.cursor = cursor;
    this.lastEdit = undefined;
  }

  act(action: Action): boolean {
    const edits: Partial<Record<Action, () => void>> = {
      left: () => this.moveTo(this.graphemeBefore()),
      right: () => this.moveTo(this.graphemeAfter()),
      "word-left": () => this.moveTo(this.wordBefore()),
      "word-right": () => this.moveTo(this.wordAfter()),
      "line-start": () => this.moveTo(this.lineStart()),
      "line-end": () => this.moveTo(this.lineEnd()),
      backspace: () => this.replace(this.graphemeBefore(), this.cursor, ""),
      delete: () => this.replace(this.cursor, this.graphemeAfter(), ""),
      "cut-to-space": () => this.cut(this.wordBefore(/\S/), this.cursor),
      "cut-word-left": () => this.cut(this.wordBefore(), this.cursor),
      "cut-word-right": () => this.cut(this.cursor, this.wordAfter()),
      "cut-to-start": () => this.cut(Math.min(this.lineStart(), this.graphemeBefore()), this.cursor),
      "cut-to-end": () => this.cut(this.cursor, Math.max(this.lineEnd(), this.graphemeAfter())),
      yank: () => this.replace(this.cursor, this.cursor, this.cutText),
      transpose: () => this.transpose(),
      undo: () => this.restoreFrom(this.done, this.undone),
      redo: () => this.restoreFrom(this.undone, this.done),
    };
    edits[action]?.();
    return action in edits;
  }

  private expanded(text: string): string {
    return text.replace(FOLDS, (fold) => this.folds.get(fold) ?? fold);
  }

  private get snapshot(): Snapshot {
    return { text: this.text, cursor: this.cursor, origins: this.origins };
  }

  private foldIfLong(text: string): string {
    const isShort = text.length < FOLD_FROM_CHARACTERS && text.split("\n").length < FOLD_FROM_LINES;
    if (isShort && text.search(FOLDS) < 0) return text;
    const fold = String.fromCodePoint(FIRST_FOLD + (this.foldCount++ % FOLD_SLOTS));
    this.folds.set(fold, text);
    return fold;
  }

  private graphemeBefore(at = this.cursor): number {
    const from = Math.max(this.text.lastIndexOf("\n", at - 2) + 1, at - 16 * GRAPHEME_REACH, 0);
    return at - (graphemesOf(this.text.slice(Math.min(from, Math.max(0, at - 1)), at)).at(-1)?.length ?? 0);
  }

  private graphemeAfter(at = this.cursor): number {
    return at + (graphemesOf(this.text.slice(at, at + GRAPHEME_REACH))[0]?.length ?? 0);
  }

  private lineStart(): number {
    return this.cursor === 0 ? 0 : this.text.lastIndexOf("\n", this.cursor - 1) + 1;
  }

  private lineEnd(): number {
    const end = this.text.indexOf("\n", this.cursor);
    return end < 0 ? this.text.length : end;
  }

  private wordAfter(): number {
    return this.cursor + lengthOfWord(graphemesOf(this.text.slice(this.cursor)), WORD);
  }

  private wordBefore(word = WORD): number {
    return this.cursor - lengthOfWord(graphemesOf(this.text.slice(0, this.cursor)).reverse(), word);
  }

  /** Consecutive cuts are joined, so that one yank restores them all. */
  private cut(from: number, until: number): void {
    if (from === until) return;
    const piece = this.text.slice(from, until);
    const earlier = this.lastEdit === "cutting" ? this.cutText : "";
    this.cutText = from < this.cursor ? piece + earlier : earlier + piece;
    this.replace(from, until, "");
    this.lastEdit = "cutting";
  }

  private transpose(): void {
    const middle = this.cursor === this.lineEnd() ? this.graphemeBefore() : this.cursor;
    if (middle <= this.lineStart()) return;
    const [from, until] = [this.graphemeBefore(middle), this.graphemeAfter(middle)];
    const origin = this.origins.slice(from, until).includes("-") ? "-" : "t";
    this.replace(from, until, this.text.slice(middle, until) + this.text.slice(from, middle), false, origin);
  }

  private restoreFrom(from: Snapshot[], to: Snapshot[]): void {
    const snapshot = from.pop();
    if (!snapshot) return;
    to.push(this.snapshot);
    Object.assign(this, snapshot, { lastEdit: undefined });
  }
}

/** The length of whatever precedes the first word, and of that word. */
function lengthOfWord(graphemes: string[], word: RegExp): number {
  const start = graphemes.findIndex((each) => word.test(each));
  const end = graphemes.findIndex((each, at) => start >= 0 && at > start && !word.test(each));
  return graphemes.slice(0, end < 0 ? undefined : end).join("").length;
}
