// Opens worktrees and their sessions, and lists them.
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { AnnalError, type Client, type CommandOutput, plural } from "../../../core/index.ts";
import { table } from "../../../plugins/lib/format.ts";
import { carryModel } from "../../../tui/carry-model.ts";
import type { Worktree, WorktreeOptions } from "../../../plugins/lib/worktree-records.ts";
import { type NewWorktree, Worktrees } from "../../../plugins/lib/worktrees.ts";
import { WORKTREES_PLUGIN } from "../../services/config/layers.ts";
import type { WorktreeContext } from "../commands/worktrees.ts";
import type { Invocation } from "../invocation.ts";

export async function worktreesOf({ home, project, folders }: Invocation): Promise<Worktrees> {
  await home.projects.register(project);
  return Worktrees.of(home.path, project, folders);
}

async function optionsOf(invocation: Invocation): Promise<NewWorktree> {
  const { config } = (await invocation.setup()).configuration();
  return { copy: (config.pluginOptions[WORKTREES_PLUGIN] as WorktreeOptions | undefined)?.copy };
}

/** Git may reuse the key of a worktree that the user has removed, whose chat this one must not take up. */
async function begin({ home }: Invocation, { git }: Worktrees, worktree: Worktree): Promise<string> {
  const { name, start, into, copied, key } = worktree;
  await home.projects.remove(key!);
  const made = `Made the worktree ${name}${start ? ` from ${into ?? start.slice(0, 8)}` : ""}.`;
  const changed = [
    ...(await git.names("ls-files", "--modified", "--others", "--exclude-standard")),
    ...(await git.names("diff-index", "--cached", "--name-only", "HEAD")),
  ].filter((file) => !Object.hasOwn(copied, file));
  if (changed.length === 0) return made;
  return `${made} It lacks your uncommitted changes to ${plural(new Set(changed).size, "file")}.`;
}

/** Returns the worktree's root, and what to tell the user if it is new. */
async function openWorktree(invocation: Invocation, name: string): Promise<{ path: string; notice?: string }> {
  const trees = await worktreesOf(invocation);
  const known = trees.find(name);
  if (known?.ending) await (await import("./finish.ts")).cleanUp(trees, known, invocation);
  const { path, made } = await trees.open(name, await optionsOf(invocation));
  return { path, notice: made && (await begin(invocation, trees, made)) };
}

/** Moves the launch to the same folder of the worktree `name`. It returns what to tell the user, if anything. */
export async function enter(invocation: Invocation, name: string): Promise<string | undefined> {
  if (invocation.flags.session !== undefined) {
    throw new AnnalError("usage", "A worktree has its own session, so --worktree cannot go with --session.");
  }
  const { path, notice } = await openWorktree(invocation, name);
  const same = join(path, relative(invocation.project, invocation.cwd));
  await invocation.moveTo(existsSync(same) ? same : path);
  return notice;
}

export const openSessionIn = (invocation: Invocation, path: string): Promise<Client> =>
  invocation.openCurrentOf(path, { ...invocation.newLaunch(), cwd: path });

/** Puts the session in a split, or else in the place of this chat. */
export const show = (session: string, { openBeside, switchTo }: WorktreeContext): Promise<void> | undefined =>
  (openBeside ?? switchTo)?.(session);

export async function beside(task: string, context: WorktreeContext, invocation: Invocation): Promise<CommandOutput> {
  const { openBeside } = context;
  if (!openBeside) throw new AnnalError("usage", "/beside needs the full screen; use `annal run --worktree NAME`.");
  if (!task.trim()) throw new AnnalError("usage", "Write the task first, as in /beside Fix the login test.");
  const trees = await worktreesOf(invocation);
  const worktree = await trees.openFor((await invocation.mask())(task), await optionsOf(invocation));
  const notice = await begin(invocation, trees, worktree);
  const { saved } = await context.client.status();
  const client = await openSessionIn(invocation, worktree.path);
  try {
    // The new agent has this chat's model, mode and limits.
    if (Object.keys(saved).length > 0) await client.set(saved);
    await openBeside(client.session, task);
  } finally {
    await client.close();
  }
  return `${notice} /finish ${worktree.name} ends it.`;
}

async function open(name: string, context: WorktreeContext, invocation: Invocation): Promise<CommandOutput> {
  if (!context.switchTo) return `\`annal --worktree ${name}\` opens it.`;
  const { path, notice } = await openWorktree(invocation, name);
  const client = await openSessionIn(invocation, path);
  try {
    if ((await client.status()).messages === 0) await carryModel(await context.client.status(), client);
    await show(client.session, context);
  } finally {
    await client.close();
  }
  return notice;
}

function stateOf({ ending, conflicts, isReady, isChild, path }: Worktree): string {
  if (ending) return "half finished";
  if (!isReady) return "half made";
  if (!existsSync(path)) return "folder missing";
  if (conflicts?.length) return "conflict";
  return isChild ? "a child's" : "open";
}

export async function list(wanted: string, context: WorktreeContext, invocation: Invocation): Promise<CommandOutput> {
  if (wanted) return open(wanted, context, invocation);
  const { home } = invocation;
  const sessions = home.list();
  const json = (await worktreesOf(invocation)).records.all().map((worktree) => {
    const { name, path, into } = worktree;
    const { session } = home.projects.find(worktree.key ?? path) ?? {};
    const info = sessions.find((each) => each.session === session);
    const title = info?.title ?? info?.overview?.opening;
    return { name, state: stateOf(worktree), into, path, session, title };
  });
  const make = context.flags ? "`annal --worktree NAME`" : "/beside TASK or /worktrees NAME";
  if (json.length === 0) return { text: `This project has no unfinished worktree; ${make} makes one.`, json };
  if (context.pick && !context.flags && context.switchTo) {
    const options = json.map(({ name, state, title }) => ({
      label: name,
      details: [state, ...(title ? [title] : [])],
      run: () => open(name, context, invocation),
    }));
    return context.pick("Open a worktree", options);
  }
  const text = table(json.map(({ name, state, title = "", path }) => [name, state, title, path]));
  return { text, json, remark: "`annal --worktree NAME` resumes one, and `annal finish NAME` ends it." };
}
