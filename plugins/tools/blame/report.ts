// Gives a side session's report the edits behind it, since another device has the main chat but not that session.
import { byteLength, clipMiddle, copyJson, type JsonObject, type OtherSession, type PluginContext } from "annal/plugin";
import { EDIT_EVENTS } from "../../lib/edit-events.ts";
import { printDiff, type ReportedEdit } from "./edit.ts";
import { bareName } from "./keys.ts";
import { ProjectEdits } from "./project-edits.ts";

/** Past this, the oldest edits are left out. */
const MOST_BYTES = 4_000_000;
const MOST_MS = 20_000;
const TEXT_CHARACTERS = 8000;

function descendantsOf(session: string, all: OtherSession[]): OtherSession[] {
  const children = all.filter(({ parent }) => parent?.relation === "child" && parent.session === session);
  return children.flatMap((child) => [
    child,
    ...descendantsOf(
      child.session,
      all.filter((each) => each !== child),
    ),
  ]);
}

export async function eventsToReport(
  context: PluginContext,
  from: number,
): Promise<{ type: string; body: JsonObject }[] | undefined> {
  const { session } = context;
  // A session reports as it closes, when its own signal has aborted.
  const project = new ProjectEdits(
    { ...context, signal: AbortSignal.timeout(MOST_MS) },
    descendantsOf(session, context.otherSessions({ forModel: false })),
  );
  const found = await project.find({ from }, { from: 0 });
  const edits = found.filter(({ request, copy }) => !copy && request?.session === session && request.message >= from);
  const details = await project.detailsOf(edits);
  let room = MOST_BYTES;
  const reported = edits
    .sort((a, b) => Date.parse(b.date) - Date.parse(a.date))
    .map((edit): ReportedEdit => {
      const { date, call, result, folder, isTargeted, request, files, dropped } = edit;
      const { reply, ...rest } = details.get(edit)!;
      const standing = files.filter(({ to, from: old }) => !dropped.map(bareName).includes(bareName(to ?? old ?? "")));
      return {
        date,
        call,
        result,
        folder,
        isTargeted,
        request: { ...request!, prompt: clipMiddle(request!.prompt, TEXT_CHARACTERS) },
        details: { ...rest, reply: reply && clipMiddle(reply, TEXT_CHARACTERS) },
        diff: printDiff(standing),
      };
    })
    .filter((edit) => edit.diff && (room -= byteLength(JSON.stringify(edit))) >= 0);
  return reported.length > 0 ? [{ type: EDIT_EVENTS.reported, body: copyJson({ edits: reported }) }] : undefined;
}
