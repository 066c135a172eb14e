// Shows the user a worktree's work, asks what is to become of it, and sees that through.
import { existsSync } from "node:fs";
import {
  AnnalError,
  type CommandOutput,
  type Detail,
  isInside,
  plural,
  projectRootOf,
  quietly,
} from "../../../core/index.ts";
import { shortList } from "../../../plugins/lib/format.ts";
import { type Ending, originOf, type Outcome, type Worktree } from "../../../plugins/lib/worktree-records.ts";
import type { Worktrees } from "../../../plugins/lib/worktrees.ts";
import { askOnTerminal, askPerson } from "../../../tui/line/questions.ts";
import { Finishing, hasNewWork, hasTakenEffect, type Review } from "../../services/worktrees/finish.ts";
import { FINISH_ACTIONS, type WorktreeContext } from "../commands/worktrees.ts";
import type { Invocation } from "../invocation.ts";
import { openSessionIn, show, worktreesOf } from "./open.ts";
import { leaveChats, report, requireIdle } from "./sessions.ts";

const OUTCOMES: Record<string, Outcome> = { merge: "merged", keep: "kept", discard: "discarded" };
const NAMED_FILES = 12;
const SHOWN_CHARACTERS = 1_000_000;

function describeEnding({ name, into, start }: Worktree, { outcome, commit, branch, files }: Ending): string {
  const count = plural(files.length, "changed file");
  if (outcome === "merged") return `Merged the worktree ${name} into ${into} (${count}).`;
  if (outcome === "kept") return `Kept the work of ${name} on the branch ${branch}, unmerged (${count}).`;
  const what = start ? `the worktree ${name} (${count})` : `the uncommitted work in ${name}, and kept its branch`;
  return `Discarded ${what}. Until git prunes it, the commit ${commit.slice(0, 12)} holds that work.`;
}

/**
 * Does what remains once a choice is recorded, and returns what to tell the user. It returns undefined if the choice no
 * longer holds. The record goes last, so that this runs again after a crash.
 */
export async function cleanUp(
  given: Worktrees,
  worktree: Worktree,
  invocation: Invocation,
  context?: WorktreeContext,
): Promise<string | undefined> {
  const { home } = invocation;
  const { path, ending } = worktree;
  if (!ending) return undefined;
  const text = describeEnding(worktree, ending);
  const forget = (): Promise<undefined> => given.records.save(worktree, { ending: undefined }).then(() => undefined);
  if (!(await hasTakenEffect(given, worktree))) return forget();
  const hasChanged = await hasNewWork(given, worktree);
  if (!hasChanged || ending.outcome === "merged") await report(worktree, text, invocation);
  if (hasChanged) return forget();

  const isHere = invocation.project === path;
  if (isHere) await invocation.moveTo(originOf(home.path, path));
  if (isInside(path, quietly(() => process.cwd()) ?? path)) process.chdir(invocation.project);
  const trees = isHere ? await worktreesOf(invocation) : given;
  if (context) await leaveChats(worktree, invocation, context);
  return trees.exclusively(async () => {
    if (await hasNewWork(trees, worktree)) return forget();
    await trees.removeFolder(worktree);
    if (ending.outcome !== "kept") await trees.removeBranch(worktree, ending.commit);
    if (worktree.key) await home.projects.remove(worktree.key);
    await trees.records.remove(worktree);
    return text;
  });
}

class Dialog {
  private readonly command: string;

  constructor(
    private readonly trees: Worktrees,
    private readonly finishing: Finishing,
    private readonly context: WorktreeContext,
    private readonly invocation: Invocation,
  ) {
    this.command = `${context.flags ? "annal finish" : "/finish"} ${finishing.worktree.name}`;
  }

  async run(given: Outcome | undefined): Promise<CommandOutput> {
    const { finishing, invocation } = this;
    const { worktree } = finishing;
    const title = await requireIdle(worktree, invocation);
    const review = await finishing.review();
    if (review.unresolved.length > 0 && given !== "discarded") return this.handOver(review.unresolved, review);
    if (!given && !this.canAsk) {
      const { files, leftOut, into } = review;
      const diff = await this.diff(review);
      const next = `Add merge, keep or discard to \`${this.command}\`.`;
      const json = { name: worktree.name, into, files, leftOut, diff };
      return this.context.flags ? { text: diff, json, remark: next } : `${diff}\n${next}`;
    }
    const outcome = given ?? (await this.choose(review));
    if (outcome === "merged" && !review.into) {
      throw new AnnalError("usage", `The branch that ${worktree.name} came from is gone; keep or discard it.`);
    }
    if (!outcome || !(await this.confirm(outcome, review))) return `The worktree ${worktree.name} stays as it is.`;
    await requireIdle(worktree, invocation);
    const conflicts = await finishing.decide(outcome, review, title ?? worktree.name);
    if (conflicts.length > 0) return this.handOver(conflicts, await finishing.review());
    const { commit, files } = worktree.ending!;
    const text = await cleanUp(this.trees, worktree, invocation, this.context);
    const changed = `The work is ${outcome}, but ${worktree.name} has changed since, and stays until you finish it again.`;
    return { text: text ?? changed, json: { name: worktree.name, outcome, commit, files } };
  }

  private get canAsk(): boolean {
    return this.context.flags ? process.stdin.isTTY : this.context.person !== undefined;
  }

  /** `choices` are by label. Undefined if the question is dismissed. */
  private async ask<Value>(title: string, choices: Record<string, Value>, detail?: Detail): Promise<Value | undefined> {
    const question = { id: title, kind: "question" as const, title, detail, choices: Object.keys(choices) };
    if (this.context.person) return choices[(await this.context.person.ask(question)) ?? ""];
    const answer = await askPerson(question);
    return typeof answer === "object" ? choices[answer.choice] : undefined;
  }

  private async diff(review: Review): Promise<string> {
    const whole = await this.finishing.diff(review);
    const isCut = this.canAsk && whole.length > SHOWN_CHARACTERS;
    const rest = `\nThe rest is too long to show; see \`git diff ${review.base.slice(0, 12)} ${review.tree.slice(0, 12)}\`.\n`;
    return (await this.invocation.mask())(
      isCut ? whole.slice(0, whole.lastIndexOf("\n", SHOWN_CHARACTERS)) + rest : whole,
    );
  }

  private async choose(review: Review): Promise<Outcome | undefined> {
    const { files, into } = review;
    const { name, conflicts = [] } = this.finishing.worktree;
    const choices: Record<string, Outcome | undefined> = {
      ...(into && files.length > 0 && { [`Merge into ${into}`]: "merged" }),
      "Keep the branch": "kept",
      Discard: "discarded",
      "Not now": undefined,
    };
    const had = conflicts.length > 0 ? ` There were conflicts in ${shortList(conflicts, NAMED_FILES)}.` : "";
    const title = `Finish ${name}? It changes ${plural(files.length, "file")}.${had}`;
    return this.ask(title, choices, { text: await this.diff(review), format: "diff" });
  }

  /** Whatever would be lost takes a yes of its own. */
  private async confirm(outcome: Outcome, { files, leftOut }: Review): Promise<boolean> {
    const { name, path, start } = this.finishing.worktree;
    const changes = `${start ? "its" : "any uncommitted"} changes to ${shortList(files, NAMED_FILES)}`;
    const lost = [
      ...(outcome === "discarded" && files.length > 0 ? [changes] : []),
      ...(leftOut.length > 0 ? [`${shortList(leftOut, NAMED_FILES)} in ${path}, which git does not hold`] : []),
    ].join(", and ");
    if (!lost || (this.context.flags && this.invocation.flags.yes)) return true;
    if (this.canAsk)
      return (await this.ask(`Removing ${name} deletes ${lost}.`, { "Go back": false, Delete: true })) ?? false;
    throw new AnnalError("usage", `Removing ${name} deletes ${lost}; add --yes to \`annal finish\` to agree.`);
  }

  private async handOver(conflicts: string[], review: Review): Promise<CommandOutput> {
    const { context, invocation } = this;
    const { name, path } = this.finishing.worktree;
    const into = review.into ?? "its target";
    const cause = `${name} conflicts with ${into} in ${shortList(conflicts, NAMED_FILES)}`;
    const byHand = `${cause}, so nothing was merged. Resolve that in ${path}, and run \`${this.command}\` again.`;
    if (!this.canAsk) throw new AnnalError("input", byHand);
    const choice = await this.ask(
      `${cause}. Your checkout is unchanged.`,
      { "Have the agent resolve it": "agent", "I will resolve it": "user", "Discard the worktree": "discard" },
      { text: await this.diff(review), format: "diff" },
    );
    if (choice === "discard") return this.run("discarded");
    if (choice !== "agent") return byHand;

    const task = `${into} is being merged into this worktree, and these files conflict: ${JSON.stringify(conflicts)}. \
Edit them so that the intent of both sides is kept and no conflict marker is left, and check the result. \
\`git diff\` shows both sides. Do not stage, commit or abort: the user ends the merge.`;
    const client = await openSessionIn(invocation, path);
    try {
      // The answer about the conflict would otherwise take the place of the one about the task.
      await client.report({});
      if (context.flags) await askOnTerminal(client);
      else await show(client.session, context);
      const input = await client.submit({ text: task, wordsEnd: 0 });
      if (!context.flags) return `When the agent has resolved it, ${this.command} shows the result.`;
      context.note("The agent is resolving it…");
      const { text, error } = await client.result(input);
      context.note(error ?? text);
    } finally {
      await client.close();
    }
    return this.run(undefined);
  }
}

export async function finish(args: string, context: WorktreeContext, invocation: Invocation): Promise<CommandOutput> {
  // The shell may have the agent resolve a conflict, and a brief command runs no turn.
  if (context.flags) invocation.role = "run";
  const trees = await worktreesOf(invocation);
  const words = args.split(/\s+/).filter(Boolean);
  const isAction = FINISH_ACTIONS.some((each) => each === words.at(-1)) && !(words.length === 1 && trees.find(args));
  const action = isAction ? words.pop()! : "";
  const name = words.join(" ");
  const all = trees.records.all();
  const { cwd } = context.flags ? invocation : await context.client.status();
  const here = existsSync(cwd) ? trees.records.at(projectRootOf(cwd)) : undefined;
  const worktree = name ? trees.find(name) : (here ?? (all.length === 1 ? all[0] : undefined));
  if (!worktree) {
    if (!name && all.length > 0 && context.pick && !context.flags) {
      const run = (each: Worktree) => () => finish(`${each.name} ${action}`, context, invocation);
      return context.pick(
        "Finish a worktree",
        all.map((each) => ({ label: each.name, run: run(each) })),
      );
    }
    const names = all.map((each) => each.name).join(", ");
    const advice = all.length > 0 ? `name one of ${names}` : "this project has none that is unfinished";
    throw new AnnalError(
      "not-found",
      `${name ? `Annal has no worktree "${name}"` : "No worktree is named"}; ${advice}.`,
    );
  }
  const done = await cleanUp(trees, worktree, invocation, context);
  if (done) return done;
  const finishing = await Finishing.of(trees, worktree).catch((error: unknown) => {
    if (existsSync(worktree.path)) throw error;
  });
  if (finishing) return new Dialog(trees, finishing, context, invocation).run(OUTCOMES[action]);
  await trees.records.remove(worktree);
  return `The folder of ${worktree.name} is gone and cannot be made again, so it is off the list. No branch was changed.`;
}
