import { type Client, oneLine, plural, type SessionInfo, shortId } from "../core/index.ts";
import { localTime, table } from "../plugins/lib/format.ts";

export const READ_ONLY_NOTICE = "This session is read-only: its writer key is not here. /fork goes on in a copy.";

export const describeFork = (parent: string): string => `This is a fork. /session ${shortId(parent)} goes back.`;

export const relationOf = ({ relation, session }: NonNullable<SessionInfo["parent"]>): string =>
  `(${relation} of ${shortId(session)})`;

export function describeSessions(sessions: SessionInfo[], current: string | undefined, query: string): string {
  if (sessions.length === 0) return query ? `No session matches "${query}".` : "There are no sessions yet.";
  const nameOf = ({ title, overview, parent, side, project }: SessionInfo): string =>
    [title || overview?.opening, parent && relationOf(parent), side && "(side)", project].filter(Boolean).join("  ");
  const rows = sessions.map((info) => [
    `${info.session === current ? "*" : " "} ${shortId(info.session)}`,
    info.updated ? localTime(info.updated) : "",
    plural(info.messages ?? 0, "message"),
    info.visibility ?? "",
    info.problem ?? oneLine(nameOf(info)),
  ]);
  return table(rows);
}

/** A line on the unfinished plan, if there is one and a plugin keeps plans. */
export async function planOf(client: Client): Promise<string | undefined> {
  const { result } = await client.query({ name: "progress" }).catch(() => ({ result: undefined }));
  return typeof result === "string" ? result : undefined;
}
