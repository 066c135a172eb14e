// Tells the model where it works, which it would otherwise guess or spend a step to find out.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type BriefingContext, type Plugin, type PluginContext, quietly } from "annal/plugin";
import { findShell } from "../../lib/programs.ts";
import { describeBranch, isSmall, repositoryOf, uncommittedIn } from "./git.ts";
import { manualTool } from "./manual.ts";

/** The longest that a request waits for git in a small repository, where it usually takes a few milliseconds. */
const WAIT_MS = 250;
/** Starting a process blocks for a moment, so in a large repository the request goes first. */
const HEAD_START_MS = 30;

/** What git said while the user typed is used for this long, unless a message has been added since. */
const FRESH_MS = 2000;

const CHILD =
  "You are a child agent: another agent wrote your task, and reads only your last reply. Put all that it needs there.";

/** What a session's model was told is uncommitted, and any answer of git that came too late for its request. */
interface Known {
  told?: string;
  late?: { turn: number | undefined; text: string };
}

const pause = (ms: number): Promise<null> => sleep(ms, null, { ref: false });

function describeSystem(folders: string[]): string {
  const release = quietly(() => readFileSync("/etc/os-release", "utf8")) ?? "";
  const name =
    process.platform === "darwin" ? "macOS" : (/^PRETTY_NAME="?([^"\n]{1,60})/m.exec(release)?.[1] ?? process.platform);
  const path = findShell(folders);
  const shell = process.platform === "darwin" && path === "/bin/bash" ? "bash 3.2" : basename(path);
  const own = basename(process.env.SHELL || path);
  return `System: ${name}, ${process.arch}. Your commands run in ${shell}${own === basename(path) ? "" : `; the user's shell is ${own}`}.`;
}

const environment: Plugin = (annal) => {
  const known = new Map<string, Known>();
  /** The repositories in which git has overrun the wait. */
  const slow = new Set<string>();

  let ahead: { key: string; began: number; asked: Promise<string | undefined> } | undefined;

  const keyOf = ({ session, cwd }: PluginContext, messages: number | undefined): string =>
    `${session} ${messages} ${cwd}`;

  function askedAhead(key: string, maxAgeMs: number): Promise<string | undefined> | undefined {
    return ahead?.key === key && performance.now() - ahead.began < maxAgeMs ? ahead.asked : undefined;
  }

  async function gitFacts(context: BriefingContext): Promise<string[]> {
    const { cwd, folders, session, turn, signal, fresh, messages } = context;
    const repository = repositoryOf(context);
    if (!repository) return ["Git: not a repository"];
    // A repository that reaches beyond the agent's folders, as a home folder's may, is not described.
    if (repository.root !== folders[0]) return [];
    const state: Known = { told: fresh ? undefined : known.get(session)?.told };
    known.set(session, state);
    const waits = !slow.has(repository.root) && isSmall(repository);
    const asked = waits
      ? (messages.count() === turn! + 1 && askedAhead(keyOf(context, turn), FRESH_MS)) ||
        uncommittedIn(repository, cwd, signal)
      : pause(HEAD_START_MS).then(() => uncommittedIn(repository, cwd, signal));
    const answer = waits ? await Promise.race([asked, pause(WAIT_MS)]) : null;
    if (answer === null) {
      if (waits) slow.add(repository.root);
      const began = performance.now();
      void asked.then((text) => {
        if (!waits && performance.now() - began < WAIT_MS) slow.delete(repository.root);
        if (text && text !== state.told) state.late = { turn, text };
      });
    } else state.told = answer;
    return [describeBranch(repository), answer ? `Uncommitted: ${answer}` : ""];
  }

  annal.tool(manualTool);
  // Interfaces call this when a message is on its way, so that its request need not wait for git.
  annal.query({
    name: "git-ahead",
    run(_, context) {
      const { cwd, folders, mode, turn, messages, signal } = context;
      const key = keyOf(context, messages.count());
      if (mode === "chat" || turn !== undefined || askedAhead(key, FRESH_MS / 2)) return;
      const repository = repositoryOf(context);
      if (!repository || repository.root !== folders[0] || slow.has(repository.root) || !isSmall(repository)) return;
      ahead = { key, began: performance.now(), asked: uncommittedIn(repository, cwd, signal) };
    },
  });
  annal.on("system", ({ mode, folders }) => (mode === "chat" ? undefined : describeSystem(folders)));
  annal.on("context", async (context) => {
    const { mode, parent, cwd, folders } = context;
    const role = parent ? [CHILD] : [];
    if (mode === "chat") return { status: role };
    const isPlain = folders.length === 1 && folders[0] === cwd;
    return { status: [...role, isPlain ? "" : `You may work in: ${folders.join(", ")}`, ...(await gitFacts(context))] };
  });
  annal.on("step", ({ session, turn }) => {
    const state = known.get(session);
    const late = state?.late;
    if (!late || late.turn !== turn) return undefined;
    Object.assign(state, { told: late.text, late: undefined });
    return { tell: `[Annal] Uncommitted, as of the last status: ${late.text}` };
  });
  annal.on("close", ({ session }) => void known.delete(session));
};

export default environment;
