// What the commands `blame` and `why` share.
import { AnnalError, type LocalContext, plural, shortId, statOf, resolvePath } from "annal/plugin";
import { wordsOf } from "../../lib/arguments.ts";
import { blame, type Blamed, type BlameInput, linesOf } from "../../lib/blame.ts";

export type Origin = Blamed["origins"][number];

/** In the chat a name may be quoted, or come from the completion of an `@` mention. */
export function nameIn(args: string, { flags, cwd }: LocalContext): string {
  if (flags || statOf(resolvePath(cwd, args))) return args;
  return wordsOf(args.replace(/^@/, "")).join(" ");
}

/** A project with no session yet has no line of the agent's. */
export async function blameHere(
  { client, flags }: LocalContext,
  input: BlameInput,
): Promise<Blamed & { asked?: string }> {
  const status = await client.status().catch((error: unknown) => {
    if (!(error instanceof AnnalError && error.code === "not-found" && flags && flags.session === undefined))
      throw error;
  });
  if (status) return { ...(await blame(client, input)), asked: status.session };
  return { origins: [], lines: linesOf(input.text).map(() => null), removed: [], unread: [] };
}

export const remarkOn = ({ unread }: Blamed): string | undefined =>
  unread.length === 0
    ? undefined
    : `${plural(unread.length, "session")} could not be read, and may have written some lines: ${unread.map(shortId).join(", ")}.`;

export const jsonOf = (line: number, origin: Origin | undefined): object => ({
  line,
  session: origin?.session ?? null,
  message: origin?.message ?? null,
  prompt: origin?.prompt ?? null,
});
