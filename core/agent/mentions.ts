// Has plugins expand the `@` mentions in a user's message.
import type { AttachedFile } from "../api/attachments.ts";
import type { Expansion, MentionFacts, Suggestion } from "../api/mention.ts";
import type { Input } from "../api/types.ts";
import type { Mentioned } from "../session/events.ts";
import { RESULT_CHARACTERS } from "../session/results.ts";
import { abortable, withController } from "../util/abort.ts";
import { AnnalError, messageOf } from "../util/errors.ts";
import { mentionsIn } from "../api/find-mentions.ts";
import { byteLength, clipMiddle } from "../util/text.ts";
import { Approvals } from "./approval.ts";
import { toolContextOf } from "./tool-context.ts";
import { effectOf } from "./permission.ts";
import type { Launch, Runtime } from "./runtime.ts";

/** What one message's mentions may add, and the least that is worth sending of one. */
const TOTAL_BYTES = 100_000;
const LEAST_BYTES = 2000;
const LIMIT_SECONDS = 30;
const MOST_SUGGESTIONS = 50;

/** Returns what the mentions stand for, masked whether or not the user has sent their own words with secrets. */
export async function expandMentions(
  host: Runtime,
  launch: Launch,
  id: string,
  input: Input,
): Promise<{ mentions: Mentioned[]; attachments: AttachedFile[] }> {
  const isOwners = !input.call && !input.outsider && !launch.outsider && !launch.parent;
  const mentions: Mentioned[] = [];
  const attachments: AttachedFile[] = [];
  const own = input.expandedFrom ?? input.text.slice(0, input.wordsEnd);
  let room = TOTAL_BYTES;
  for (const { word, start, end } of isOwners ? mentionsIn(input.text.slice(0, input.wordsEnd)) : []) {
    if (room < LEAST_BYTES) {
      host.live.notice(
        "warning",
        `The message is full, so from @${host.session.clean(word)} on, only the names are sent.`,
      );
      break;
    }
    const resultBytes = Math.min(room, RESULT_CHARACTERS);
    const typed = input.typed?.some(([from, to]) => from <= start && end <= to) === true;
    const expanded = input.expandedFrom !== undefined;
    const isOneLine = end <= own.length && !own.trim().includes("\n");
    const expansion = await expand(host, launch, word, { input: id, typed, expanded, isOneLine, resultBytes });
    attachments.push(...(expansion?.attachments ?? []));
    if (typeof expansion?.text !== "string" || !expansion.text) continue;
    const clean = host.session.clean(expansion.text);
    const text = clipMiddle(clean, Math.floor((resultBytes * clean.length) / (byteLength(clean) || 1)));
    room -= byteLength(text);
    mentions.push({ name: host.session.clean(word), text });
  }
  return { mentions, attachments };
}

/** What plugins offer for a mention that is being typed. One that fails offers nothing. */
export async function suggestMentions(host: Runtime, launch: Launch, start: string): Promise<Suggestion[]> {
  const asked = host.registry
    .all("mention")
    .map(async ({ plugin, item }) => item.suggest?.(start, host.contextFor(plugin, launch, host.signal)) ?? []);
  const all = (await Promise.allSettled(asked)).flatMap((each) => (each.status === "fulfilled" ? each.value : []));
  return all.filter((each) => typeof each?.word === "string").slice(0, MOST_SUGGESTIONS);
}

function expand(
  host: Runtime,
  launch: Launch,
  word: string,
  facts: Pick<MentionFacts, "input" | "typed" | "expanded" | "isOneLine" | "resultBytes">,
): Promise<Expansion | undefined> {
  const { registry, session, world } = host;
  return withController(host.signal, async (limit) => {
    const { signal } = limit;
    const objectionTo: MentionFacts["objectionTo"] = async (name, input) => {
      const found = registry.find("tool", name);
      if (!found) return { blocks: true, reason: `There is no tool ${name}.` };
      const { plugin, item: tool } = found;
      const about = { plugin, call: { name, input, effect: effectOf(tool) }, id: session.state.messages };
      const context = toolContextOf(host, launch, signal, { ...about, resultBytes: facts.resultBytes });
      return new Approvals(host, launch, signal).foresee({ ...about, tool, context, phase: "waiting" });
    };
    const stopTimer = world.after(LIMIT_SECONDS * 1000, () =>
      limit.abort(new Error(`It took over ${LIMIT_SECONDS} seconds.`)),
    );
    try {
      for (const { plugin, item } of registry.all("mention").toReversed()) {
        const context = {
          ...host.contextFor(plugin, launch, signal),
          ...facts,
          secrets: session.masker(),
          objectionTo,
        };
        const expansion = await abortable(Promise.resolve(item.expand(word, context)), signal);
        if (expansion) return expansion;
      }
      return undefined;
    } catch (error) {
      host.signal.throwIfAborted();
      throw new AnnalError(
        "input",
        session.clean(`The message was not sent, because of @${word}: ${messageOf(error)}`),
      );
    } finally {
      stopTimer();
    }
  });
}
