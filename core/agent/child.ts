// Runs a task in a child session, and passes its questions and costs to the parent.
import type { Client } from "../api/client.ts";
import type { PluginContext } from "../api/plugin-context.ts";
import { projectRootOf } from "../api/repository.ts";
import type { Question } from "../api/types.ts";
import { hashOf } from "../journal/event.ts";
import type { SessionEvent } from "../session/events.ts";
import { abortable, withController } from "../util/abort.ts";
import { AnnalError } from "../util/errors.ts";
import { shortId } from "../util/text.ts";
import { settingsOf } from "./chat-settings.ts";
import { chosenModel } from "./choice.ts";
import { userWords } from "./review.ts";
import type { Launch, Runtime } from "./runtime.ts";
import { maySpend } from "./spending.ts";

export const MAX_DEPTH = 4;

/** Runs one turn in a new session, with no more rights than the parent. Its questions go to the parent's user. */
export async function runChild(
  parent: Runtime,
  launch: Launch,
  { prompt, title, cwd = launch.cwd }: Parameters<PluginContext["child"]>[0],
  signal: AbortSignal,
): ReturnType<PluginContext["child"]> {
  signal.throwIfAborted();
  const depth = (launch.depth ?? 0) + 1;
  if (depth > MAX_DEPTH) throw new AnnalError("plugin", `Child sessions nest ${MAX_DEPTH} deep at most.`);
  const model = chosenModel(parent, settingsOf(parent, launch)).name;
  const { visibility, head } = parent.session.state;
  await parent.session.durable();
  const session = await parent.home.create(projectRootOf(cwd), {
    visibility,
    title: title && parent.session.clean(title),
    parent: { session: parent.session.id, hash: head!, relation: "child" },
    noMemory: parent.mainChatFor("", launch, signal) ? undefined : true,
  });
  const childLaunch: Launch = {
    cwd,
    // A child that works elsewhere changes nothing that the parent works in.
    folders: cwd === launch.cwd ? launch.folders : undefined,
    env: launch.env,
    attended: parent.live.canAsk(launch),
    outsider: launch.outsider,
    depth,
    root: launch.root ?? parent.session.id,
    get words() {
      return userWords(parent, launch);
    },
    parent: (plugin, childSignal) => parent.contextFor(plugin, launch, childSignal),
    maySpend: () => maySpend(parent, launch, signal),
    // A mode that the user lowers meanwhile binds the child at its next call.
    get flags() {
      return { ...settingsOf(parent, launch), model };
    },
  };
  const child = parent.openChild(session, childLaunch);
  const charge = (event: SessionEvent): void => chargeParent(parent, event);
  try {
    parent.session.append("child.started", { session: session.id, title });
    session.onAppend.add(charge);
    forwardQuestions(child, parent, launch, signal);
    const { outcome, text, error } = await abortable(child.result(await child.submit({ text: prompt })), signal);
    if (outcome === "answered") return { session: session.id, answer: text };
    throw new AnnalError("turn-failed", `Child session ${shortId(session.id)} failed: ${error ?? outcome}`);
  } finally {
    await child.cancel();
    await child.idle();
    // Someone who watches the child may keep it open, and what they spend there is their own.
    await child.close();
    session.onAppend.delete(charge);
  }
}

/** Charges each cost at once, so that a crash loses none. A grandchild's comes as the child's `completion`. */
function chargeParent({ session }: Runtime, event: SessionEvent): void {
  if ((event.type !== "response" && event.type !== "completion") || !event.body.usage || session.journal.failure)
    return;
  const { model, outcome, usage } = event.body;
  session.append("completion", { by: event.session, role: "child", model, digest: hashOf(event), outcome, usage });
}

function forwardQuestions(child: Client, parent: Runtime, launch: Launch, signal: AbortSignal): void {
  const open = new Map<string, AbortController>();
  async function forward(question: Question, controller: AbortController): Promise<void> {
    open.set(question.id, controller);
    const title = `Child ${shortId(child.session)}: ${question.title}`;
    const asked = { ...question, id: `${child.session}/${question.id}`, title };
    const answer = await parent.live.ask(asked, launch, controller.signal);
    await (answer ? child.answer({ question: question.id, ...answer }) : child.attend({ attended: false }));
  }
  child.subscribe((notification) => {
    if (notification.type === "notice") parent.live.notify(notification);
    if (notification.type !== "questions") return;
    const { questions } = notification;
    // It may have been answered in the child's own pane.
    for (const [id, controller] of open) if (!questions.some((each) => each.id === id)) controller.abort();
    for (const question of questions.filter(({ id }) => !open.has(id))) {
      withController(signal, (controller) => forward(question, controller)).catch(() => {});
    }
  });
}
