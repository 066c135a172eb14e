// Checks and ends the sessions that work in a worktree.
import { AnnalError, type SessionInfo } from "../../../core/index.ts";
import type { Worktree } from "../../../plugins/lib/worktree-records.ts";
import { readAddress } from "../../services/attach/address.ts";
import type { WorktreeContext } from "../commands/worktrees.ts";
import type { Invocation } from "../invocation.ts";

const sessionsIn = ({ path }: Worktree, { home }: Invocation): SessionInfo[] =>
  home.list().filter(({ project }) => project === path);

/** Throws if an agent is at work there. It returns the title of the latest session, which names the task. */
export async function requireIdle(worktree: Worktree, invocation: Invocation): Promise<string | undefined> {
  const sessions = await invocation.sessions();
  const there = sessionsIn(worktree, invocation);
  for (const { session } of there) {
    if (!sessions.hostOf(session) && !readAddress(invocation.home, session)) continue;
    const client = await invocation.open(session);
    const { activity } = await client.status().finally(() => client.close());
    if (activity.doing !== "nothing") {
      throw new AnnalError("usage", `An agent is still working in ${worktree.name}; wait for it, or stop it.`);
    }
  }
  const latest = there.find(({ parent }) => parent?.relation !== "child");
  return latest?.title ?? latest?.overview?.opening;
}

/** Tells the main chat how the work ended. A repeat after a crash adds nothing. */
export async function report(worktree: Worktree, outcome: string, invocation: Invocation): Promise<void> {
  const { commit, files } = worktree.ending!;
  const session = invocation.home.projects.find(worktree.key ?? worktree.path)?.session;
  if (!session || !invocation.home.has(session)) return;
  const client = await invocation.open(session);
  await client.report({ outcome, files, id: `${worktree.ending!.outcome} ${commit}` }).finally(() => client.close());
}

/** Takes the worktree's chats off the screen. If one is the first chat, the project's own takes its place. */
export async function leaveChats(worktree: Worktree, invocation: Invocation, context: WorktreeContext): Promise<void> {
  const { closeChat, switchTo } = context;
  if (!switchTo) return;
  const own = closeChat ? undefined : (await context.client.status()).session;
  for (const { session } of sessionsIn(worktree, invocation)) {
    if (closeChat ? await closeChat(session) : session !== own) continue;
    const main = await invocation.openCurrentOf(invocation.project, invocation.newLaunch());
    await switchTo(main.session).finally(() => main.close());
  }
}
