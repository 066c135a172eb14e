// The diff of what a command changed, for its card and the journal.
import { formatCount, plural, type ToolContext } from "annal/plugin";
import { mayHoldSecrets } from "../../../lib/prompt-files.ts";
import { isBinary } from "../binary.ts";
import type { FileChange, Version } from "../content.ts";
import { headerOf, hunksOf, type LineCounts, pairMoves, textOf } from "../diff.ts";

/** Both together stay under what a result keeps, so that the diff is never cut inside a file. */
const MAX_CHARACTERS = { hunks: 45_000, names: 10_000 };
/** What is kept for blame of the files that a result has only the names of. */
const MAX_LONG_CHARACTERS = 1_000_000;
const MAX_COMPARED_BYTES = 1_000_000;
const MAX_COMPARE_MS = 1000;
/** A name such as `password-form.tsx` says what the code is about, not that it holds one. */
const SOURCE_CODE = /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|swift|cs|php|[ch](pp)?|vue|svelte|html|css)$/;

const holdsSecrets = (path: string): boolean => mayHoldSecrets(path) && !SOURCE_CODE.test(path);

export interface Source {
  bytesOf(this: void, version: Version): Buffer;
  /** Before the change or after it, since a command may delete the rules along with the file. */
  isIgnored(this: void, path: string): boolean;
}

/** Grows with each look at the tree, until it is taken. */
export class CommandDiff {
  private text = "";
  private lines: LineCounts = { added: 0, removed: 0 };
  private room = { ...MAX_CHARACTERS };
  private unnamed = 0;
  private long = "";

  constructor(private readonly context: Pick<ToolContext, "cwd" | "secrets">) {}

  async add(changes: FileChange[], source: Source): Promise<void> {
    const deadline = performance.now() + MAX_COMPARE_MS;
    for (const change of pairMoves(changes.filter(({ path }) => !path.includes("/.git/")))) {
      const header = headerOf(change, this.context.cwd);
      const body = this.room.names > 0 || this.room.hunks > 0 ? await this.bodyOf(change, source, deadline) : "";
      const part = body.startsWith("@@") ? "hunks" : "names";
      if (this.room[part] < header.length + body.length) {
        this.unnamed++;
        this.room.names = this.room.hunks = 0;
        continue;
      }
      this.room[part] -= header.length + body.length;
      this.text += header + body;
    }
  }

  take(): { diff: string; lines: LineCounts } | undefined {
    const diff = this.text + (this.unnamed > 0 ? `[and ${plural(this.unnamed, "more file")}]\n` : "");
    const { lines } = this;
    [this.text, this.lines, this.room, this.unnamed] = ["", { added: 0, removed: 0 }, { ...MAX_CHARACTERS }, 0];
    return diff ? { diff, lines } : undefined;
  }

  /** The diffs that were too long for `take`. */
  takeLong(): string {
    const { long } = this;
    this.long = "";
    return long;
  }

  private async bodyOf(change: FileChange, source: Source, deadline: number): Promise<string> {
    const { path, from = path, before, after } = change;
    if (before?.digest === after?.digest) return "";
    // What stays out of the repository stays out of the journal too, which may be synced or shared.
    if ([path, from].some(holdsSecrets)) {
      // The command may have put the same new secret in a file that is shown.
      if (after && after.size <= MAX_COMPARED_BYTES) this.context.secrets.learn(path, source.bytesOf(after).toString());
      return "[a file of secrets, not shown]\n";
    }
    if (source.isIgnored(path)) return "[an ignored file, not shown]\n";
    const tooLong = "[not shown, as the diff would be too long]\n";
    const isLarge = [before, after].some((side) => side && (side.kind === "unread" || side.size > MAX_COMPARED_BYTES));
    if (isLarge || performance.now() > deadline) return tooLong;
    const sides = [before, after].map((side) => side && { ...side, bytes: source.bytesOf(side) });
    if (sides.some((side) => side && isBinary(side.bytes)))
      return `[binary, ${formatCount((after ?? before)!.size)} bytes]\n`;

    const [old, now] = sides.map(textOf);
    // The diff may show any part of the file, so the masker must know all of its secrets.
    for (const text of [old!, now!]) this.context.secrets.learn(path, text);
    const hunks = await hunksOf(old!, now!, this.lines);
    const whole = headerOf(change, this.context.cwd) + hunks;
    if (whole.length <= this.room.hunks) return hunks;
    if (this.long.length + whole.length <= MAX_LONG_CHARACTERS) this.long += whole;
    return tooLong;
  }
}
