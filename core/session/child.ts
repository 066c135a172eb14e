import { AnnalError } from "../errors.ts";
import { projectRootOf } from "../home.ts";
import type { PluginContext } from "../plugin/api.ts";
import { abortable } from "../world.ts";
import type { Question } from "./client.ts";
import { connect } from "./connect.ts";
import { Host } from "./host.ts";
import { type Launch, settingsOf } from "./runtime.ts";

const MAX_DEPTH = 4;

/** Runs one turn in a new session, with no more rights than the parent. Its questions go to the parent's user. */
export async function runChild(
  parent: Host,
  launch: Launch,
  { prompt, title }: Parameters<PluginContext["child"]>[0],
  signal: AbortSignal,
): ReturnType<PluginContext["child"]> {
  signal.throwIfAborted();
  const depth = (launch.depth ?? 0) + 1;
  if (depth > MAX_DEPTH) throw new AnnalError("plugin", `Child sessions nest ${MAX_DEPTH} deep at most.`);
  const { visibility, head } = parent.session.state;
  await parent.session.durable();
  const session = await parent.home.create(projectRootOf(launch.cwd), {
    visibility,
    title,
    parent: { session: parent.session.id, hash: head!, relation: "child" },
  });
  const childLaunch = { ...launch, flags: settingsOf(parent, launch), depth };
  const child = connect(new Host(session, parent, childLaunch), childLaunch);

  const forwarded = new Set<string>();
  async function forward(question: Question): Promise<void> {
    forwarded.add(question.id);
    const asked = { ...question, id: `${session.id}/${question.id}`, title: `Child agent: ${question.title}` };
    const answer = await parent.live.ask(asked, launch, signal);
    await (answer ? child.answer({ question: question.id, ...answer }) : child.attend({ attended: false }));
  }
  child.subscribe((notification) => {
    if (notification.type === "notice") parent.live.notify(notification);
    if (notification.type !== "questions") return;
    // A cancel rejects the question, and reaches the child below.
    for (const question of notification.questions) if (!forwarded.has(question.id)) forward(question).catch(() => {});
  });

  try {
    const { outcome, text, error } = await abortable(child.result(await child.submit({ text: prompt })), signal);
    if (outcome === "answered") return { session: session.id, answer: text };
    throw new AnnalError("turn-failed", `Child session ${session.id.slice(0, 8)} failed: ${error ?? outcome}`);
  } finally {
    await child.cancel();
    await child.close();
  }
}
