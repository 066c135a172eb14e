// Opens the chat, on the full screen or in line mode.
import { setTimeout as delay } from "node:timers/promises";
import { mainChatOf, messageOf, quietly } from "../../core/index.ts";
import type { Workspace } from "../../tui/workspace.ts";
import { recordOf } from "../services/other-agents/record.ts";
import { offerOfLeftChat } from "../services/projects.ts";
import { migrateHistory, PromptHistory } from "../services/prompt-history.ts";
import { lacksProjectLimits, namesOf, requireProjectLimits } from "../services/setup/configuration.ts";
import { distrustProject, trustProject } from "../services/setup/load.ts";
import { whenStopped } from "../services/signals.ts";
import { staysBeside } from "../services/stays-beside.ts";
import { endBackgroundWork, slashCommandsOf } from "./commands/slash.ts";
import { enterWorktree, remindOfWorktree } from "./commands/worktrees.ts";
import { Invocation } from "./invocation.ts";
import { ask, confirm, print, tell } from "./output.ts";

/** The first frame, and keys that were typed ahead, come before the search. */
const SEARCH_DELAY_MS = 200;

async function offerTrust(invocation: Invocation): Promise<void> {
  const configuration = (await invocation.setup()).configuration();
  const { untrusted } = configuration;
  if (!untrusted || untrusted.state === "declined" || !process.stdin.isTTY || invocation.flags.yes) return;
  const what = untrusted.state === "changed" ? "has changed its Annal files" : "has Annal files of its own";
  const { describeFiles } = await import("../services/setup/describe-files.ts");
  const names = describeFiles(configuration.trust, namesOf(untrusted));
  tell(`This project ${what}, which can run any code as you:\n${names.join("\n")}`);
  // Giving up a project's limits takes a typed no, so there a bare Enter is no answer.
  const { flags } = invocation.newLaunch();
  const mustDecide = lacksProjectLimits(configuration, flags);
  if (mustDecide) tell("No means working without them from now on, and without any mode or model that they set.");
  const answer = await ask(`Trust them? ${mustDecide ? "[y/n]" : "[y/N]"}`);
  if (/^y(es)?$/i.test(answer)) await trustProject(invocation.home, invocation.project);
  else if (mustDecide && /^no?$/i.test(answer)) await distrustProject(invocation.home, invocation.project);
  else return mustDecide ? requireProjectLimits(configuration, flags) : undefined;
  invocation.forgetSetup();
}

/** Searches for other agents' files once the chat is up, at a project's first launch. */
class FirstSearch {
  private readonly stop = new AbortController();
  private ended: Promise<void> | undefined;

  constructor(private readonly invocation: Invocation) {}

  readonly start: Workspace["onFindings"] = (listener) => {
    const { invocation, stop } = this;
    if (recordOf(invocation.home, invocation.project).searched) return;
    this.ended = delay(SEARCH_DELAY_MS, undefined, { signal: stop.signal })
      .then(async () => (await import("./bring-in.ts")).offerAtLaunch(invocation, listener, stop.signal))
      .catch((error: unknown) => {
        if (!stop.signal.aborted) invocation.warn(`Other agents' files were not searched: ${messageOf(error)}`);
      });
  };

  async end(): Promise<void> {
    this.stop.abort();
    await this.ended;
  }
}

async function workspaceOf(
  invocation: Invocation,
  offer: string | undefined,
  plain: boolean,
  search: FirstSearch,
): Promise<Workspace> {
  const { home, project, cwd } = invocation;
  const setup = await invocation.setup();
  const mask = await invocation.mask();
  const unsealed = await migrateHistory(home, mask).catch(messageOf);
  return {
    home: home.path,
    plain,
    history: new PromptHistory(home, project, mask),
    project,
    cwd,
    preferences: setup.configuration().config.ui,
    commands: () => slashCommandsOf(invocation),
    mask,
    list: (ids) => home.list(ids),
    mainChat: () => quietly(() => mainChatOf(home, project)),
    find: (match) => home.find(match),
    open: (choice) => (typeof choice === "string" ? invocation.open(choice) : invocation.create(choice)),
    async makeCurrent(session) {
      const [info] = home.list([session]);
      if (staysBeside(home, project, session)) return;
      if (info?.project === project && info.parent?.relation !== "child") await invocation.makeCurrent(session);
    },
    onFindings: search.start,
    async onWarning(listener) {
      invocation.warn = listener;
      for (const text of [offer, unsealed]) if (text) listener(text);
      await invocation.warnOfSetup();
    },
  };
}

export async function openChat(
  invocation: Invocation,
  { plain, worktree, message }: { plain?: boolean; worktree?: string; message?: number },
): Promise<void> {
  const hasScreen = !plain && process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== "dumb";
  invocation.role = "chat";
  await offerTrust(invocation);
  const news = await enterWorktree(invocation, worktree);
  const offer = worktree || invocation.chosen() ? news : offerOfLeftChat(invocation.home, invocation.project);
  const [client, { runChat }] = await Promise.all([
    invocation.openCurrent(),
    hasScreen ? import("../../tui/run-screen.ts") : import("../../tui/line/line-mode.ts"),
  ]);
  const stopped = whenStopped();
  const search = new FirstSearch(invocation);
  await runChat(
    client,
    { ...(await workspaceOf(invocation, offer, plain === true, search)), opensAt: message },
    stopped,
  )
    .finally(() => search.end())
    .finally(endBackgroundWork)
    .finally(() => remindOfWorktree(invocation));
}

/** Prints what a command has found, and opens the screen at that message if the user wants to. */
export async function offerChatAt(
  brief: Invocation,
  { session, message }: { session: string; message: number },
  text: string,
): Promise<void> {
  // Other terminals must not wait for the answer.
  await brief.close();
  await print(`${text}\n\n`);
  if (await confirm("Open the chat there?"))
    await Invocation.run({ ...brief.flags, session }, (invocation) => openChat(invocation, { message }));
}
