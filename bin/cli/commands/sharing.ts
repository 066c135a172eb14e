import { statSync } from "node:fs";
import { resolve } from "node:path";
import { AnnalError, type Client, plural, shortId } from "../../../core/index.ts";
import { staysBeside } from "../../services/stays-beside.ts";
import type { BundleKind } from "../../services/store/bundle.ts";
import type { ImportedSession } from "../../services/store/import-session.ts";
import { mirrorClosed } from "../../services/sync/mirror.ts";
import type { Invocation } from "../invocation.ts";
import { confirm, tell } from "../output.ts";
import { whileStoppable, withHostProgress } from "../progress.ts";
import type { CliCommand } from "./command.ts";

/** Only an earlier bundle of the same session and kind is replaced without asking, so that a nightly backup can run. */
async function checkReplacing({ flags }: Invocation, file: string, kind: BundleKind, session: string): Promise<void> {
  const existing = statSync(file, { throwIfNoEntry: false });
  if (!existing?.isFile() || existing.size === 0 || flags.yes) return;
  const { isBundleOf } = await import("../../services/store/bundle.ts");
  if (await isBundleOf(file, kind, session)) return;
  const problem = `${file} exists, and is not a ${kind} of this session`;
  if (process.stdin.isTTY && (await confirm(`${problem}. Replace it?`))) return;
  throw new AnnalError("input", `${problem}; name another file, or add --yes to replace it.`);
}

async function saveBundle(invocation: Invocation, client: Client, file: string, kind: BundleKind): Promise<void> {
  await checkReplacing(invocation, file, kind, client.session);
  const { askNewPassword } = await import("../password.ts");
  const request = { file: resolve(file), password: await askNewPassword(), kind };
  const saved = await withHostProgress(client, "Saving", () => client.bundle(request));
  const children = saved.children > 0 ? `, and ${plural(saved.children, "child session")},` : "";
  const summary = `Saved ${plural(saved.events, "event")} of session ${shortId(client.session)}${children} to ${file}.`;
  await invocation.print({ session: client.session, file, ...saved }, summary);
  for (const id of saved.damagedChildren.map(shortId)) {
    tell(
      `Child session ${id} is damaged, and is not saved whole; run \`annal repair --session ${id}\`, and back up again.`,
    );
    process.exitCode = 3;
  }
}

export const share: CliCommand<{ file: string }> = {
  usage: "share <file>",
  description: "Save the session under a password, for someone to read and fork",
  positionals: { file: { type: "string" } },
  example: ["annal share chat.annal", "They run `annal import chat.annal`"],
  async action(invocation, { file }) {
    const client = await invocation.openExisting();
    const { checkBorrowed, consentInShell } = await import("../borrowed-text.ts");
    await checkBorrowed(client, consentInShell(invocation), "shared");
    await saveBundle(invocation, client, file, "share");
    const hasReader = (await client.status()).visibility === "shared" && invocation.home.keysOf(client.session).reader;
    const later = hasReader ? ", and its reader key opens later events too" : "";
    tell(
      `With the password, anyone can read and fork the whole chat, with tool output and your personal instructions${later}.`,
    );
  },
};

export const backup: CliCommand<{ file: string }> = {
  usage: "backup <file>",
  description: "Save the session under a password, with the key that lets it go on",
  positionals: { file: { type: "string" } },
  example: ["annal backup chat.annal", "`annal import chat.annal` restores it on any machine"],
  async action(invocation, { file }) {
    const client = await invocation.openExisting();
    if (!invocation.home.keysOf(client.session).writer) {
      throw new AnnalError("read-only", "This session's writer key is not here; `annal share` saves it without one.");
    }
    await saveBundle(invocation, client, file, "backup");
    tell("It holds the writer key: with the password, anyone can write as this session.");
  },
};

function describeImported({ session, outcome, added, gainedWriter }: ImportedSession): string {
  const name = `session ${shortId(session)}`;
  const key = gainedWriter ? " Its writer key is now here." : "";
  if (outcome === "forked") return `Verified ${plural(added, "event")}, and made ${name} as a fork of them.`;
  if (outcome === "new") return `Verified and imported ${name}, ${plural(added, "event")}.`;
  if (outcome === "extended") return `Verified the file, and added ${plural(added, "event")} to ${name}.${key}`;
  return `Verified the file. All its events are in ${name} already.${key}`;
}

/** `annal import` of a bundle or an events file. */
export async function importSession(invocation: Invocation, file: string, asFork: boolean | undefined): Promise<void> {
  const { home, project, flags } = invocation;
  if (flags.session !== undefined) {
    throw new AnnalError("usage", `${file} holds a session of its own, and joins no other; leave out --session.`);
  }
  const { withReadProgress, withSessionFile } = await import("../../services/store/read-bundle.ts");
  const { importContents } = await import("../../services/store/import-session.ts");
  const { askPassword } = await import("../password.ts");
  const open = (id: string): Promise<Client> => invocation.open(id);
  const taken = await withSessionFile(file, askPassword, (contents) =>
    whileStoppable("The import was stopped; the same command reads the file again, and adds nothing twice.", (show) =>
      importContents(home, withReadProgress(contents, show), { project, asFork, open, onProblem: tell }),
    ),
  );
  const { session, outcome, gainedWriter, readOnly, children = [] } = taken;
  const becomesCurrent = gainedWriter || (outcome === "forked" && !home.current(project));
  for (const id of [...(outcome === "new" || outcome === "forked" ? [session] : []), ...children]) {
    await whileStoppable("The session is imported; its next opening finishes its mirror.", (show) => {
      show("Writing the mirror");
      return mirrorClosed(home, id, tell);
    });
  }

  if (becomesCurrent && !staysBeside(home, project, session)) {
    const { adoptChat } = await import("../adopt-chat.ts");
    // A script that restores a backup finds no chat in the project.
    await adoptChat(invocation, session, !home.current(project));
  }

  const named = `--session ${shortId(session)}`;
  const ways = readOnly
    ? `It is read-only: \`annal ${named}\` shows it, and \`annal fork ${named}\` makes a copy that can go on.`
    : `\`annal ${named}\` opens it.`;
  tell(
    `${describeImported(taken)} ${home.current(project) === session && !readOnly ? "It is this project's chat." : ways}`,
  );
  if (children.length > 0) tell(`Restored ${plural(children.length, "child session")}.`);
  if (taken.aside) tell(`What was left of it here is in ${taken.aside}`);
  await invocation.print(taken, session);
}
