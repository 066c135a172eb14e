// Asks the owner's reviewer about a call, and signs the verdict with the reviewer's own key.
import { join } from "node:path";
import type { CheckedCall } from "../api/tool.ts";
import { hashOf } from "../journal/event.ts";
import { type Review, signReview } from "../journal/review.ts";
import type { Message } from "../session/events.ts";
import { queuedEventOf } from "../session/projection.ts";
import type { Session } from "../session/session.ts";
import { abortable, withController } from "../util/abort.ts";
import { codeOf, messageOf } from "../util/errors.ts";
import { readJson, writeJson } from "../util/files.ts";
import { oneLine, sha256, startOf } from "../util/text.ts";
import { leavesOwnServer, settingsOf } from "./chat-settings.ts";
import { findReviewer } from "./choice.ts";
import type { AgentHome, Launch, Runtime } from "./runtime.ts";

const REVIEW_SECONDS = 30;
const REASON_BYTES = 300;

/** What the user wrote in this turn. A child's task is its parent's writing, so a child has its parent's words. */
export function userWords({ session }: Runtime, launch: Launch, only?: "unpiped"): string[] {
  const { parent, turn } = session.state;
  const own = (turn?.words ?? []).filter((id) => id > 0 || parent?.relation !== "child");
  return [...(launch.words ?? []), ...own.map((id) => ownWordsIn(session, session.message(id), only))];
}

/** Of a message that a slash command has expanded, the user wrote only the command. */
function ownWordsIn({ journal }: Session, { input, text }: Message, only?: "unpiped"): string {
  const queued = input === undefined ? undefined : queuedEventOf(journal, input);
  if (!queued) return text;
  return queued.body.expandedFrom || text.slice(0, only && queued.body.wordsEnd);
}

/** The reviewer's private key, which is made on first use. If two processes make it at once, one wins. */
async function seedOf(home: AgentHome, by: string): Promise<string> {
  const path = join(home.path, "reviewers", `${sha256(by).slice(0, 16)}.json`);
  if (readJson(path) === undefined) {
    const made = { reviewer: by, writer: home.world.random(32).toString("hex") };
    await writeJson(path, made, { exclusive: true }).catch((error: unknown) => {
      if (codeOf(error) !== "EEXIST") throw error;
    });
  }
  const seed = readJson<{ writer?: string } | null>(path)?.writer ?? "";
  if (/^[0-9a-f]{64}$/.test(seed)) return seed;
  throw new Error(`${path} holds no key; restore it or move it away.`);
}

/** Throws if the reviewer fails, or takes too long. */
export function reviewCall(
  host: Runtime,
  launch: Launch,
  by: string,
  { id, call }: { id: number; call: CheckedCall },
  signal: AbortSignal,
): Promise<Review> {
  const { session, world, live } = host;
  return withController(signal, async (limit) => {
    const { plugin, item: reviewer } = findReviewer(host, by);
    if (leavesOwnServer(host, settingsOf(host, launch), by)) throw new Error("this chat stays on your own server.");
    const seed = await seedOf(host.home, by);
    const context = {
      ...host.contextFor(plugin, launch, limit.signal),
      model: by.includes("/") ? by : undefined,
      words: userWords(host, launch),
    };
    const late = new Error(`it gave no verdict in ${REVIEW_SECONDS} seconds.`);
    const stopTimer = world.after(REVIEW_SECONDS * 1000, () => limit.abort(late));
    live.setActivity({ doing: "reviewing", by });
    try {
      const verdict = await abortable(Promise.resolve(reviewer.review(structuredClone(call), context)), limit.signal);
      if (typeof verdict?.reason !== "string") throw new Error("review() must return `approve` and a `reason`.");
      const reason = startOf(oneLine(session.clean(verdict.reason)), REASON_BYTES);
      const event = hashOf(session.event(session.message(id).seq));
      // Cleaned as the journal would, so that what is signed is what is stored.
      return signReview(
        session.id,
        { by, event, approve: verdict.approve === true, reason: session.clean(reason) },
        seed,
      );
    } finally {
      stopTimer();
    }
  }).catch((error: unknown) => {
    throw new Error(`The reviewer ${by} failed: ${session.clean(messageOf(error))}`, { cause: error });
  });
}
