// Lists the sessions that a plugin may read beside its own, and runs its queries there.
import { settingsOf } from "../agent/chat-settings.ts";
import { chosenModel } from "../agent/choice.ts";
import type { Launch, Runtime } from "../agent/runtime.ts";
import type { OtherSession } from "../api/other-sessions.ts";
import { projectKeyOf, projectRootOf } from "../api/repository.ts";
import { quietly } from "../util/errors.ts";
import type { Home, SessionInfo } from "./home.ts";
import { backedUpIn, type Visitor } from "./main-chat-access.ts";
import { canBeMainChat, memoryRootOf } from "./main-chat.ts";
import { visitorFor } from "./side-reports.ts";

/** A removed worktree has no folder any more, so its sessions are known by their key. */
function isInProject(home: Home, { session, project }: SessionInfo, root: string, key: string): boolean {
  if (project === root) return true;
  const { projectKey } = quietly(() => home.namesOf(session)) ?? {};
  return key.startsWith("git:") && projectKey?.split("/")[0] === key;
}

export function otherSessionsFor(
  host: Runtime & { home: Home },
  visit: Visitor,
  { plugin, launch, signal }: { plugin: string; launch: Launch; signal: AbortSignal },
  forModel: boolean,
): OtherSession[] {
  const { home, session: own } = host;
  if (launch.outsider || (forModel && memoryRootOf(home, own, launch) === undefined)) return [];
  const root = quietly(() => projectRootOf(launch.cwd)) ?? launch.cwd;
  const key = projectKeyOf(root);
  const all = home.list();
  const isAllowed = (info: SessionInfo): boolean =>
    isInProject(home, info, root, key) && (!forModel || canBeMainChat(home, info.session));
  const chosen = new Set([own.id, ...all.filter(isAllowed).map(({ session }) => session)]);
  // A pulled child is read-only, and belongs where its parent does.
  const children = all.filter(({ parent }) => parent?.relation === "child");
  for (const id of chosen) for (const { session, parent } of children) if (parent!.session === id) chosen.add(session);

  const model = forModel ? chosenModel(host, settingsOf(host, launch)).name : undefined;
  return all
    .filter(({ session }) => session !== own.id && chosen.has(session))
    .map(({ session, parent, messages = 0 }) => ({
      session,
      parent,
      messages,
      async query(name, input, until = signal) {
        const asked = { session, launch: visitorFor(launch), writes: false, signal: until };
        return (await visit(asked, (client) => client.query({ name, input, forModel: model }))).result as never;
      },
      backedUp: (name) => quietly(() => backedUpIn(home, session, plugin, name)),
    }));
}
