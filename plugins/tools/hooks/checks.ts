// Follows what each turn changes, for the hooks that run after an edit and at a turn's end.
import {
  type Advice,
  type CheckedCall,
  isInside,
  type PluginContext,
  resolvePath,
  type ToolResult,
} from "annal/plugin";
import { resolveLinks } from "../../lib/links.ts";
import { AfterEdit } from "./after-edit.ts";
import { type Hook, isUsersOwn, rootOf, type Run } from "./hook.ts";
import { TurnEnd } from "./turn-end.ts";

interface Turn {
  id: number | undefined;
  edits: AfterEdit;
  end: TurnEnd;
  /** It is handed on from turn to turn. */
  known: Map<Hook, Run>;
}

const topOf = (context: PluginContext): PluginContext => (context.parent ? topOf(context.parent) : context);
const adviceOf = (told: string[]): Advice | undefined => (told.length > 0 ? { tell: told.join("\n\n") } : undefined);

export class Checks {
  /** Each session's latest turn. */
  private readonly turns = new Map<string, Turn>();

  constructor(
    private readonly afterEdit: Hook[],
    private readonly turnEnd: Hook[],
  ) {}

  async around(call: CheckedCall, run: () => Promise<ToolResult>, context: PluginContext): Promise<ToolResult> {
    if (call.byPlugin || isUsersOwn(context)) return run();
    const { edits } = this.turnOf(context);
    // A child's changes are checked when the turn that it works for ends.
    const { end } = this.turnOf(topOf(context));
    const given = (call.changes ?? []).map((path) => resolvePath(context.cwd, path));
    const real = await Promise.all(given.map((path) => resolveLinks(path).catch(() => path)));
    // Another added folder is another project, with a style of its own.
    const paths = real.filter((path) => isInside(rootOf(context), path));
    if (paths.length > 0) {
      await end.prepare(context);
      await edits.prepare(paths, context);
    }
    const result = await run();
    const isEdit = paths.length > 0 && !result.failed;
    if (call.effect !== "edit" || isEdit) edits.noteChange(isEdit ? paths : []);
    if (isEdit || result.diff) end.noteChange();
    return result;
  }

  async afterStep(context: PluginContext): Promise<Advice | undefined> {
    return adviceOf(await this.turnOf(context).edits.finishStep(context));
  }

  async afterAnswer(context: PluginContext): Promise<Advice | undefined> {
    return context.parent ? undefined : adviceOf(await this.turnOf(context).end.afterAnswer(context));
  }

  forget(session: string): void {
    this.turns.delete(session);
  }

  private turnOf({ session, turn: id }: PluginContext): Turn {
    const last = this.turns.get(session);
    if (last && last.id === id) return last;
    const known = last?.known ?? new Map<Hook, Run>();
    const turn = { id, edits: new AfterEdit(this.afterEdit), end: new TurnEnd(this.turnEnd, known), known };
    this.turns.set(session, turn);
    return turn;
  }
}
