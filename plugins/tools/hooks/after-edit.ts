// Runs the `afterEdit` hooks of one turn. They run once a step's edits are all made, so that a formatter does not move
// the text that the next edit looks for, and a check does not complain of work that is half done.
import { readFileSync } from "node:fs";
import { relative } from "node:path";
import picomatch from "picomatch";
import { type PluginContext, plural, quietly, sha256, statOf } from "annal/plugin";
import { type Hook, lineOf, nameOf, rootOf, type Run, runHook } from "./hook.ts";
import { newIn, tellOfBroken, tellUser, toModel } from "./report.ts";

const SECONDS = 60;
/** Once a step's reports take this much, further ones are only counted. */
const STEP_CHARACTERS = 20_000;

const isFile = (path: string): boolean => statOf(path)?.isFile() === true;
const stampOf = (path: string): string | undefined =>
  quietly(() => (isFile(path) ? sha256(readFileSync(path)) : undefined));

/** A pattern with no slash matches a name at any depth, and one that starts with `!` leaves files out. */
function filesFor({ files: patterns = [] }: Hook, paths: string[], context: PluginContext): string[] {
  const globOf = (pattern: string): string =>
    pattern.includes("/") ? pattern.replace(/^\.?\//, "").replace(/\/$/, "/**") : `**/${pattern}`;
  const wanted = patterns.filter((each) => !each.startsWith("!")).map(globOf);
  const ignore = patterns.filter((each) => each.startsWith("!")).map((each) => globOf(each.slice(1)));
  const matches = picomatch(wanted.length > 0 ? wanted : "**", { dot: true, ignore });
  return paths.filter((path) => matches(relative(rootOf(context), path)));
}

/** The files of each run: `"$@"` takes them all, `"$1"` one at a time, and any other command is about the whole project. */
function runsOf(hook: Hook, files: string[]): string[][] {
  const existing = files.filter(isFile);
  if (/\$\{?[@*]/.test(lineOf(hook))) return existing.length > 0 ? [existing] : [];
  return /\$\{?1/.test(lineOf(hook)) ? existing.map((path) => [path]) : [[]];
}

const keyOf = (hook: Hook, files: string[]): string => JSON.stringify([lineOf(hook), files]);

export class AfterEdit {
  /** The files that this step has edited, and those that it was about to. */
  private readonly edited = new Set<string>();
  private readonly prepared = new Set<string>();
  /** What each check said before this step's edits, by its files. */
  private readonly before = new Map<Hook, Map<string, Run>>();
  /** The last step's results. They serve as the next step's `before`, unless something else has changed files since. */
  private readonly latest = new Map<string, Run>();
  private readonly lastFailures = new Map<Hook, Run>();
  private readonly broken = new Set<Hook>();

  constructor(private readonly hooks: Hook[]) {}

  async prepare(paths: string[], context: PluginContext): Promise<void> {
    const fresh = paths.filter((path) => !this.prepared.has(path));
    for (const path of fresh) this.prepared.add(path);
    for (const hook of this.hooks.filter(({ check }) => check)) {
      const own = filesFor(hook, fresh, context);
      const runs = this.before.get(hook) ?? new Map<string, Run>();
      this.before.set(hook, runs);
      for (const files of own.length > 0 ? runsOf(hook, own) : []) {
        const key = keyOf(hook, files);
        const run = runs.get(key) ?? this.latest.get(key) ?? (await this.run(hook, files, context));
        if (run) runs.set(key, run);
      }
    }
  }

  noteChange(edited: string[] = []): void {
    for (const path of edited) this.edited.add(path);
    this.latest.clear();
  }

  /** Returns what to tell the model. Formatters run first, so that the checks see the files as they will stay. */
  async finishStep(context: PluginContext): Promise<string[]> {
    const told: string[] = [];
    let untold = 0;
    const ordered = [...this.hooks.filter(({ format }) => format), ...this.hooks.filter(({ check }) => check)];
    for (const hook of ordered) {
      const own = filesFor(hook, [...this.edited], context);
      for (const files of own.length > 0 ? runsOf(hook, own) : []) {
        const formatted = hook.format ? (files.length > 0 ? files : own) : [];
        const stamps = formatted.map(stampOf);
        const run = await this.run(hook, files, context, hook.format ? own : files);
        // There is no diff where no snapshot covers the files.
        if (!run?.diff && formatted.some((path, at) => stampOf(path) !== stamps[at])) {
          told.push(`[Annal] The formatter ${nameOf(hook)} rewrote your edit. Read the file before you edit it again.`);
        }
        if (run && told.join("").length < STEP_CHARACTERS) told.push(...this.report(hook, run, context));
        else if (run && (run.status !== 0 || run.diff)) untold += 1;
        if (run && hook.check) this.latest.set(keyOf(hook, files), run);
      }
    }
    for (const each of [this.edited, this.prepared, this.before]) each.clear();
    if (untold > 0) {
      const more = `${plural(untold, "further run")} of the hooks failed or rewrote a file, too many to show.`;
      context.notify(more);
      told.push(`[Annal] ${more} Run the checks yourself, and read a file before you edit it again.`);
    }
    return told;
  }

  private report(hook: Hook, run: Run, context: PluginContext): string[] {
    const told: string[] = [];
    if (hook.format && run.diff) {
      told.push(
        toModel(`The formatter ${nameOf(hook)} rewrote your edit. The files now read as below.`, run.diff, "diff"),
      );
    }
    // A formatter would rewrite the file under the edit if it ran beforehand, so its last failure is all that is known.
    const before = hook.format
      ? [this.lastFailures.get(hook) ?? []].flat()
      : [...(this.before.get(hook)?.values() ?? [])];
    if (hook.format) this.lastFailures.set(hook, run);
    const complaints = newIn(run, before);
    if (!complaints) return told;
    tellUser(context, `${nameOf(hook)} has new complaints, which the agent is told:`, complaints);
    return [...told, toModel(`After your edit, ${nameOf(hook)} has new complaints:`, complaints)];
  }

  /** Undefined if the hook is broken. */
  private async run(hook: Hook, files: string[], context: PluginContext, about = files): Promise<Run | undefined> {
    if (this.broken.has(hook)) return undefined;
    const run = await runHook(hook, context, { seconds: SECONDS, files, changes: hook.format ? about : undefined });
    if (run.status !== undefined) return run;
    this.broken.add(hook);
    tellOfBroken(context, hook, run);
    return undefined;
  }
}
