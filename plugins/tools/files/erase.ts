// Drops the copies of files that hold an erased text. A copy with a mark in it would be no use to /undo.
import type { Erasing, PluginContext } from "annal/plugin";
import { titleOf } from "./commit.ts";
import { type FileChange, sidesOf } from "./content.ts";
import { History } from "./history.ts";
import { exclusively } from "./locks.ts";
import { eraseInRecords } from "./project-edits.ts";
import { recoverBatches } from "./recovery.ts";
import { Copies } from "./snapshots/copies.ts";
import { type Entry, placeOfTurn } from "./stacks.ts";

export async function eraseInCopies(context: PluginContext & { erasing: Erasing }): Promise<void> {
  const { erasing, messages, store } = context;
  const history = new History(context);
  const verdicts = new Map<string, boolean>();

  async function holdsText(change: FileChange): Promise<boolean> {
    if (sidesOf([change]).some(({ digest }) => !verdicts.has(digest))) {
      const loaded = await history.withBytes(change).catch(() => undefined);
      for (const { digest, bytes } of loaded ? sidesOf([loaded]) : []) verdicts.set(digest, erasing.holds(bytes));
    }
    return erasing.holds(change.path) || sidesOf([change]).some(({ digest }) => verdicts.get(digest) ?? true);
  }

  async function withoutText(entry: Entry): Promise<Entry> {
    const paths = new Set<string>();
    for (const change of entry.files)
      if (await holdsText(change)) for (const path of [change.path, change.from ?? change.path]) paths.add(path);
    const { generation, message } = placeOfTurn(entry);
    const isOfMessage =
      entry.turn >= 0 && !entry.byUser && generation === store.generation && message < messages.count();
    const request = isOfMessage ? messages.get(message) : undefined;
    return {
      ...entry,
      title: request?.erased ? titleOf(request.text) : entry.title,
      files: entry.files.filter(({ path, from = path }) => !paths.has(path) && !paths.has(from)),
      ...(paths.size > 0 && { erased: [...new Set([...(entry.erased ?? []), ...paths])] }),
    };
  }

  await recoverBatches(context);
  await exclusively(async () => {
    await history.rewrite(withoutText);
    await eraseInRecords(context, erasing);
    await new Copies(context.home).removeUnused();
  });
}
