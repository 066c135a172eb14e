// Takes a snapshot before each call that may run anything, and records afterwards what it changed.
import { type CheckedCall, isInside, messageOf, type PluginApi, type PluginContext, statOf } from "annal/plugin";
import type { ToolContext, ToolResult, Unregister } from "annal/plugin";
import { rootOf, turnOf } from "../commit.ts";
import { exclusively } from "../locks.ts";
import { annalPathsOf } from "../resolve-path.ts";
import { openTrees } from "./open-trees.ts";
import { RunningCommand } from "./running-command.ts";
import { WorkingTree } from "./working-tree.ts";

/** The guard's snapshot serves the command too, unless a question or anything else has come between them. */
const FRESH_MS = 100;

/** By the paths of the home and the folder. Every session and every load of the plugin shares them. */
const trees = new Map<string, WorkingTree>();
/** The commands that outlive their calls, by what tells of their end. They stay until their changes are reported. */
const background = new Map<Promise<unknown>, RunningCommand>();
/** By session: when the guard last took a snapshot. */
const checkedAt = new Map<string, number>();
/** What the user has been told, by session. */
const toldProblems = new Map<string, string>();
let stopListening: Unregister | undefined;

async function treesOf(context: PluginContext): Promise<WorkingTree[]> {
  const { folders, home } = context;
  const annalPaths = await annalPathsOf(context);
  const existing = [...new Set(folders)].filter((folder) => statOf(folder)?.isDirectory() && !isInside(home, folder));
  const outermost = existing.filter((folder) => !existing.some((other) => other !== folder && isInside(other, folder)));
  return outermost.map((folder) => {
    const key = `${home}\0${folder}`;
    const tree = trees.get(key) ?? new WorkingTree(folder, home, new Set(annalPaths));
    trees.set(key, tree);
    openTrees.add(tree);
    tree.sessions.add(rootOf(context).session);
    return tree;
  });
}

/** Tells the sandbox what no snapshot could bring back. */
export function limitsOfUndo(context: PluginContext): Promise<{ readOnly: string[]; askToWrite?: string }> {
  return exclusively(async () => {
    const all = await treesOf(context);
    for (const tree of all) await tree.refresh(context.signal);
    checkedAt.set(context.session, performance.now());
    const problem = all.find((tree) => tree.problem)?.problem;
    // The sandbox has its own rules for git's folders.
    const readOnly = all.flatMap((tree) => [...tree.uncovered]).filter((path) => !/\/\.git(\/|$)/.test(path));
    return { readOnly, askToWrite: problem && `${problem}, so /undo cannot take back what a command changes.` };
  });
}

export async function aroundCommand(
  annal: PluginApi,
  call: CheckedCall & { id: number },
  run: () => Promise<ToolResult>,
  context: ToolContext,
): Promise<ToolResult> {
  // A command that removes the project also removes what its turn is worked out from.
  if (!statOf(context.cwd)) return run();
  const command = new RunningCommand(context, call);
  let result: ToolResult | undefined;
  try {
    await exclusively(() => begin(command));
    command.startedAt = Date.now();
    result = await run();
  } finally {
    command.endedAt = Date.now();
    // The changes of a call that threw, or was abandoned after a cancel, can be undone too.
    await exclusively(() => end(annal, command, result?.running));
    if (!result) await command.report("event").catch(() => {});
  }
  const shown = await command.report(result.diff ? "event" : "card");
  return result.diff ? result : { ...result, ...shown };
}

async function begin(command: RunningCommand): Promise<void> {
  const { context, root } = command;
  const isFresh = performance.now() - (checkedAt.get(context.session) ?? -Infinity) < FRESH_MS;
  const wasChecked = checkedAt.delete(context.session);
  for (const tree of await treesOf(context)) {
    const wasCovered = !tree.problem;
    if (!isFresh || !tree.hasSnapshot) await tree.refresh(context.signal);
    if (!tree.problem) await tree.begin(command);
    // The sandbox was told that the tree is covered, and the user may not have been asked.
    else if (wasChecked && wasCovered) throw new Error(`${tree.problem}; try again.`);
    else if (toldProblems.get(root.session) !== tree.problem) {
      toldProblems.set(root.session, tree.problem);
      root.notify(`${tree.problem}, so /undo does not cover what commands change there.`);
    }
  }
}

const treesWith = (command: RunningCommand): WorkingTree[] =>
  [...trees.values()].filter(({ commands }) => commands.has(command));

async function record(command: RunningCommand): Promise<void> {
  for (const tree of treesWith(command)) await tree.recordFor(command.root.session);
}

async function end(annal: PluginApi, command: RunningCommand, running: Promise<unknown> | undefined): Promise<void> {
  command.isOver = !running || background.has(running);
  await record(command);
  command.isBackground = true;
  if (command.isOver) return;
  background.set(running!, command);
  stopListening ??= annal.on("event", (event, context) => (event.type === "turn.ended" ? endTurn(context) : undefined));
  void running!.then(() => exclusively(() => finish(command))).catch(() => {});
  for (const tree of treesWith(command))
    await tree.begin(command).catch((error: unknown) => command.root.notify(messageOf(error)));
}

async function finish(command: RunningCommand): Promise<void> {
  command.isOver = true;
  await record(command);
}

/** Puts what a command in the background has changed on the card of a call that looked at it. */
export async function withBackgroundDiff(result: ToolResult): Promise<ToolResult> {
  const command = background.get(result.running!);
  if (!command || result.diff) return result;
  await exclusively(() => record(command));
  return { ...result, ...(await command.report("card")) };
}

const backgroundOf = (session: string): RunningCommand[] =>
  [...background.values()].filter(({ root, context }) => root.session === session || context.session === session);

/** What changed before this turn goes to the turn that started the command, and what changes from now on to this one. */
export async function noteTurn(context: PluginContext): Promise<void> {
  const commands = rootOf(context) === context ? backgroundOf(context.session) : [];
  if (commands.length === 0) return;
  const turn = turnOf(context);
  if (commands.every(({ openTurn }) => openTurn?.turn === turn.turn)) return;
  await exclusively(() => settle(context.session, turn));
}

async function endTurn(context: PluginContext): Promise<void> {
  if (rootOf(context) === context && backgroundOf(context.session).length > 0)
    await exclusively(() => settle(context.session));
}

/** Records and journals what the session's background commands have changed so far. */
async function settle(session: string, openTurn?: RunningCommand["openTurn"]): Promise<void> {
  const commands = backgroundOf(session);
  for (const tree of new Set(commands.flatMap(treesWith))) await tree.recordFor(commands[0]!.root.session);
  for (const [running, command] of background) {
    if (!commands.includes(command)) continue;
    if (command.isOver) background.delete(running);
    command.openTurn = openTurn;
    await command.report("event").catch(() => {});
  }
  if (background.size > 0) return;
  stopListening?.();
  stopListening = undefined;
}

/** Commands end with their session. */
export async function closeSession({ session }: PluginContext): Promise<void> {
  await exclusively(async () => {
    const running = [...trees.values()].flatMap(({ commands }) => [...commands]);
    for (const command of running.filter(({ context }) => context.session === session)) await finish(command);
    await settle(session);
    for (const each of [checkedAt, toldProblems]) each.delete(session);
    for (const [key, tree] of trees) {
      if (!tree.sessions.delete(session)) continue;
      for (const command of tree.commands) if (command.root.session === session) tree.commands.delete(command);
      if (tree.sessions.size > 0) continue;
      trees.delete(key);
      openTrees.delete(tree);
      await tree.close();
    }
  });
}
