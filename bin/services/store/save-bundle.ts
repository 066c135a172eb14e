// The host's side of `annal share` and `annal backup`.
import type { BundleRequest, BundleResult, Host } from "../../../core/index.ts";
import { saveTo } from "../exporting.ts";
import { type Bundled, writeBundle } from "./bundle.ts";
import { childrenToBundle } from "./children.ts";

/** A share leaves the children out: their reports are in the chat, and their other steps are in no export of it. */
export async function saveBundle(
  { home, session, live }: Host,
  { file, password, kind }: BundleRequest,
): Promise<BundleResult> {
  const { keys } = session.journal;
  const shared = session.state.visibility === "shared" ? { reader: keys.reader } : {};
  const saved: BundleResult = { events: 0, head: "", children: 0, damagedChildren: [] };
  function* children(): Generator<Bundled> {
    if (kind !== "backup") return;
    for (const child of childrenToBundle(home, session.id, (id) => saved.damagedChildren.push(id))) {
      saved.children += 1;
      yield child;
    }
  }
  async function* chunks(): AsyncGenerator<Uint8Array> {
    // The chat may go on meanwhile, so the bundle ends at the current head.
    const { events, head } = session.state;
    Object.assign(saved, { events, head });
    yield* writeBundle(
      session,
      kind === "backup" ? keys : shared,
      password,
      live.reporter("Saving", events),
      children(),
    );
  }
  await saveTo(file, chunks(), { replace: true });
  return saved;
}
