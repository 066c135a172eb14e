// Runs the `turnEnd` hooks of one turn. A check that newly fails sends the model back to work, a few times at most.
import type { PluginContext } from "annal/plugin";
import { type Hook, nameOf, type Run, runHook } from "./hook.ts";
import { newIn, tellOfBroken, tellUser, toModel } from "./report.ts";

const SECONDS = 300;
const RETRIES = 2;

export class TurnEnd {
  private hasChanged = false;
  /** Files have changed since the checks last ran. */
  private isDue = false;
  private readonly sentBack = new Map<Hook, number>();
  private readonly failing = new Map<Hook, Run>();
  private readonly broken = new Set<Hook>();

  /** `known` holds what each check said when the session's last turn ended. */
  constructor(
    private readonly hooks: Hook[],
    private readonly known: Map<Hook, Run>,
  ) {}

  private get checks(): Hook[] {
    return this.hooks.filter((hook) => hook.check && !this.broken.has(hook));
  }

  /** Before the session's first edit, finds out what fails already. After a command's change it is too late for that. */
  async prepare(context: PluginContext): Promise<void> {
    for (const hook of this.hasChanged ? [] : this.checks.filter((each) => !this.known.has(each))) {
      const run = await this.run(hook, context);
      if (run) this.known.set(hook, run);
    }
  }

  noteChange(): void {
    this.hasChanged = this.isDue = true;
  }

  /** Returns what to tell the model. With nothing, the turn ends. */
  async afterAnswer(context: PluginContext): Promise<string[]> {
    const told: string[] = [];
    for (const hook of this.isDue ? this.checks : []) told.push(...(await this.check(hook, context)));
    this.isDue = false;
    if (told.length > 0) return told;
    for (const [hook, run] of this.failing) {
      tellUser(context, `${nameOf(hook)} still fails:`, run.output);
      this.known.set(hook, run);
    }
    for (const hook of this.hooks.filter(({ command }) => command)) {
      const { status, output } = await runHook(hook, context, { seconds: SECONDS });
      if (status !== 0) tellUser(context, `The hook ${nameOf(hook)} failed:`, output);
    }
    return [];
  }

  private async check(hook: Hook, context: PluginContext): Promise<string[]> {
    this.failing.delete(hook);
    const run = await this.run(hook, context);
    if (run?.status === 0) this.known.set(hook, run);
    if (!run?.status) return [];
    this.failing.set(hook, run);
    const before = this.known.get(hook);
    const complaints = before?.status ? newIn(run, [before]) : run.output;
    const [times, most] = [(this.sentBack.get(hook) ?? 0) + 1, hook.retries ?? RETRIES];
    if (!complaints || times > most) return [];
    this.sentBack.set(hook, times);
    tellUser(context, `${nameOf(hook)} fails, so the agent goes back to work (${times} of ${most}):`, complaints);
    const lead = `The user's check ${nameOf(hook)} fails. Mend what your work caused, or say why it should stay.`;
    return [toModel(lead, complaints)];
  }

  private async run(hook: Hook, context: PluginContext): Promise<Run | undefined> {
    const run = await runHook(hook, context, { seconds: SECONDS });
    if (run.status !== undefined) return run;
    this.broken.add(hook);
    tellOfBroken(context, hook, run);
    return undefined;
  }
}
