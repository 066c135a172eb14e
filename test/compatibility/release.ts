import { join } from "node:path";
import { Home, type Line, treeOf } from "../../core/index.ts";
import { printView } from "../../core/memory/view.ts";
import { type Annal, ROOT } from "../support/cli.ts";

export const RELEASES = join(ROOT, "test", "fixtures", "releases");
export const PASSWORD = "made-up for the fixture";

/** The view's lines as the journal holds them, since how they are shown may change between releases. */
async function storedView(annal: Annal, id: string) {
  const shown: Line[] = await annal.json("view", "--session", id);
  const session = await new Home(annal.home).open(id);
  const stored = shown.map((line) => treeOf(session).stored.line(line, session.state.view.asOf)!);
  await session.close();
  return `${printView(stored)}\n`;
}

/** All that a user can see of a session. The projection hash is left out, since it has versions of its own. */
export async function contentOf(annal: Annal, id: string) {
  const { session, title = null, visibility, events, head } = await annal.json("status", "--session", id);
  return {
    session,
    title,
    visibility,
    events,
    head,
    messages: await annal.exported("jsonl", "--session", id),
    view: await storedView(annal, id),
    usage: (await annal.json("usage", "--session", id)).total,
  };
}
