import { join } from "node:path";
import { type Annal, ROOT } from "../support/cli.ts";

export const RELEASES = join(ROOT, "test", "fixtures", "releases");
export const PASSWORD = "made-up for the fixture";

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
    view: await annal.ok("view", "--session", id),
    usage: (await annal.json("usage", "--session", id)).total,
  };
}
