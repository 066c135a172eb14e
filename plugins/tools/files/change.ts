// What write, edit and patch share: the preview, the saving, and the result after a crash.
import { MAX_DIFF_CHARACTERS, messageOf, type Tool, type ToolContext, type ToolResult } from "annal/plugin";
import { diffOfChanges } from "./diff.ts";
import { Draft, type DraftFile } from "./draft.ts";
import { saveCall } from "./commit.ts";
import { exclusively } from "./locks.ts";
import { recoverCall } from "./recovery.ts";
import { noteSeen } from "./seen.ts";

/** Makes a call's changes in the draft, and returns what the model is told once they are saved. */
type Planner<Input> = (input: Input, draft: Draft) => Promise<string>;

/** Both `preview` and `run` plan from the files as they are then, since they may change while the user is asked. */
export function changingTool<Input>(
  plan: Planner<Input>,
): Pick<Tool<Input>, "effect" | "restoresMasks" | "preview" | "run" | "recover"> {
  async function run(input: Input, context: ToolContext): Promise<ToolResult> {
    const draft = new Draft(context);
    const text = [await plan(input, draft), ...draft.files.flatMap(notesOn)].join("\n");
    const lines = { added: 0, removed: 0 };
    const diff = await diffOfChanges(draft.changes, context.cwd, lines);
    if (diff) await saveCall(context, draft.changes, text);
    // The call's own text has every line of a new file, but does not say which lines of a replaced one are new.
    if (diff.length > MAX_DIFF_CHARACTERS && draft.changes.some(({ before }) => before))
      await context.events.append("long-diff", { diff });
    // An edit keeps the changes of others, but the agent has still not seen them.
    const noted = draft.files.map(({ path, after, seen, stale }) =>
      noteSeen(context, path, stale ? seen : after?.digest),
    );
    await Promise.all(noted);
    return { text, diff: diff || undefined, lines };
  }

  return {
    effect: "edit",
    restoresMasks: true,
    async preview(input, context) {
      const draft = new Draft(context);
      await plan(input, draft);
      // The user approves this diff, so a change that is made while they think must not be overwritten.
      const unseen = draft.files.filter(({ before, seen }) => before && !seen);
      await Promise.all(unseen.map(({ path, before }) => noteSeen(context, path, before!.digest)));
      const absent = draft.files.filter(({ before }) => !before);
      await Promise.all(absent.map(({ path }) => noteSeen(context, path, "absent")));
      return { text: (await diffOfChanges(draft.changes, context.cwd)) || "No file would change.", format: "diff" };
    },
    run: (input, context) =>
      exclusively(() => run(input, context)).catch((error: unknown) => {
        // An error thrown after a cancel is journaled as an unknown outcome, but this outcome is known.
        if (context.signal.aborted) return { text: messageOf(error), failed: true };
        throw error;
      }),
    recover: recoverCall,
  };
}

function notesOn({ name, stale, isLinked, before, after }: DraftFile): string[] {
  // Writing through the link could change a file outside the project, such as one in a package store.
  const isSplit = isLinked && after && after.digest !== before?.digest;
  return [
    ...(stale ? [`[${name} has other changes since you last read it, which were kept.]`] : []),
    ...(isSplit ? [`[${name} was a hard link, which is now split: its other names keep the old content.]`] : []),
  ];
}
