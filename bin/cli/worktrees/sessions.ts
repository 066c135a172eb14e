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

export async function endSessionsIn(
  worktree: Worktree,
  invocation: Invocation,
  context?: WorktreeContext,
): Promise<void> {
  const own = context?.switchTo && (await context.client.status()).session;
  for (const { session } of sessionsIn(worktree, invocation)) {
    const isLeft = context?.closeChat ? await context.closeChat(session) : session !== own;
    if (isLeft) continue;
    const main = await invocation.openCurrentOf(invocation.project, invocation.newLaunch());
    await context!.switchTo!(main.session).finally(() => main.close());
  }
}
