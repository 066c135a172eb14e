// Keeps what the list of sessions shows of one. It is sealed into the head file, so listing opens no journal.
import type { Overview } from "../api/types.ts";
import type { SessionEvent } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import { sumUsage } from "../session/usage.ts";
import { codeOf, quietly } from "../util/errors.ts";
import { branchAt, projectRootOf } from "../api/repository.ts";
import { oneLine, startOf } from "../util/text.ts";

const TITLE_BYTES = 80;

export const overviewOf = (session: Session): Overview => (session.overview ?? {}) as Overview;

/** Whether the user wrote the message here, and it is no shell command. */
function isRequest(session: Session, id: number): boolean {
  const message = quietly(() => session.message(id));
  return message?.input !== undefined && !message.text.startsWith("!");
}

/** The message's first line, cut at a word. */
function titleFrom(session: Session, id: number): string {
  const line = oneLine(session.clean(session.message(id).text.trim().slice(0, 4000)).split("\n")[0]!);
  const start = startOf(line, TITLE_BYTES);
  return start === line ? line : `${start.replace(/ \S{0,20}$/, "")}…`;
}

/** Follows a session's events. `cwd` gives the folder of the running turn, and is undefined if none runs here. */
export function keepOverview(session: Session, cwd: () => string | undefined): void {
  const update = (changes: Overview): void => void (session.overview = { ...session.overview, ...changes });
  let isNamed = false;

  session.onAppend.add(({ type, body }: SessionEvent) => {
    if (type === "summary" || (type === "message" && body.imported)) return;
    const { turn, lastTurn, usage } = session.state;
    const known = overviewOf(session);
    const folder = turn && cwd();
    if (!isNamed && type === "message") {
      // The words are read again in each opening, so that they do not outlast their message.
      const first = known.first ?? [0, body.id].find((id) => isRequest(session, id));
      isNamed = first !== undefined;
      if (first !== undefined) update({ first, opening: quietly(() => titleFrom(session, first)) });
    }
    if (type === "message" && body.result?.lines) {
      const { added, removed } = body.result.lines;
      update({ added: (known.added ?? 0) + added, removed: (known.removed ?? 0) + removed });
    }
    if (folder && (type === "request" || type === "turn.started"))
      update({ branch: quietly(() => branchAt(projectRootOf(folder))) });
    const { cost, unpriced, estimated } = sumUsage(Object.values(usage));
    const isAsked = type === "question" || (known.state === "waiting" && type === "completion");
    const waits = isAsked || turn?.calls.some(({ phase }) => phase === "asked" || phase === "outcome-unknown");
    update({
      spent: { cost, unpriced, estimated },
      state: turn ? (waits ? "waiting" : "working") : lastTurn?.outcome,
      pid: folder ? process.pid : undefined,
    });
  });
}

/** Takes the first words again from their message, and an erased text out of the rest. */
export function eraseInOverview(session: Session, erase: (text: string) => string): void {
  const { first, branch } = overviewOf(session);
  const opening = first === undefined ? undefined : quietly(() => titleFrom(session, first));
  session.overview &&= { ...session.overview, opening, branch: branch && erase(branch) };
}

/** Call it as the session closes, since its process may go on with others. */
export async function closeOverview(session: Session): Promise<void> {
  if (overviewOf(session).pid === undefined) return;
  session.overview = { ...session.overview, pid: undefined };
  await session
    .durable()
    .then(() => session.recordHead())
    .catch(() => {});
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** A turn whose process has ended is suspended, whatever was last written of it. */
export function asListed(overview: Overview | undefined): Overview | undefined {
  if (overview?.state !== "working" && overview?.state !== "waiting") return overview;
  return overview.pid && isRunning(overview.pid) ? overview : { ...overview, state: "suspended" };
}
