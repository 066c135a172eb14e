// Checks a client's input, and appends it to the journal's queue.
import { storeAttachment } from "../agent/attachments.ts";
import { callOriginOf } from "../agent/calls.ts";
import { ownSettingsOf, settingsOf } from "../agent/chat-settings.ts";
import { chosenModel } from "../agent/choice.ts";
import type { Launch, Runtime } from "../agent/runtime.ts";
import type { ConvertedFile } from "../api/attachments.ts";
import type { Input } from "../api/types.ts";
import { checkSize, type Mentioned, type SentTo } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import { AnnalError, quietly } from "../util/errors.ts";
import type { Senders } from "./senders.ts";

const SECRET_MASKED = "Your message holds a secret. It is masked, so neither the model nor the journal gets it.";

export function checkInput(session: Session, input: string, { text, steer, call, outsider }: Input): void {
  if (typeof text !== "string" || !text.trim())
    throw new AnnalError("usage", "The message is empty; write what Annal should do.");
  checkSize(text);
  if (outsider && (steer || call)) throw new AnnalError("usage", "An outsider can neither steer nor make a call.");
  if (session.clean(input) !== input) throw new AnnalError("usage", "That input id cannot be stored; use another.");
}

/** An input with its pictures and PDFs converted, and its mentions expanded. */
type Prepared = Input & { files: ConvertedFile[]; mentions: Mentioned[] };

export function enqueue(host: Runtime, senders: Senders, input: string, given: Prepared, launch: Launch): void {
  const { session } = host;
  const { text, steer = false, call, outsider, keepSecrets } = given;
  const own = call && {
    name: call.name,
    input: call.input,
    ...callOriginOf(session, launch, JSON.stringify(call.input), { id: input, keepSecrets }),
  };
  const model = call ? undefined : sentTo(host, launch);
  // Masking moves the text, so the ranges would no longer fit it.
  const isTyped = !outsider && !call && !given.expandedFrom && given.typed?.length && session.clean(text) === text;
  const words = text.slice(0, given.wordsEnd);
  senders.save(input, launch);
  const { body } = session.append("input.queued", {
    input,
    text,
    steer: steer && !call,
    mode: launch.flags.mode,
    model,
    call: own,
    attachments: given.files.length > 0 ? given.files.map((file) => storeAttachment(session, file)) : undefined,
    mentions: given.mentions.length > 0 ? given.mentions : undefined,
    expandedFrom: given.expandedFrom,
    ...(isTyped && { typed: given.typed }),
    ...(words !== text && { wordsEnd: (keepSecrets ? words : session.clean(words)).length }),
    ...(outsider && { outsider: true }),
    ...(keepSecrets && !outsider && { keepSecrets: true }),
  });
  if (body.text !== text.toWellFormed()) host.live.notice("warning", SECRET_MASKED);
}

/** The model that a message is sent to. Warns if a default of the user's does not apply. */
function sentTo(host: Runtime, launch: Launch): SentTo | undefined {
  const settings = settingsOf(host, launch);
  const model = quietly(() => chosenModel(host, settings));
  if (!model || model.standIn) return undefined;
  const own = ownSettingsOf(host, launch);
  const { model: byDefault, compactor } = host.config.settings;
  const stays = !own.model && byDefault !== undefined && byDefault !== settings.model;
  if (stays) host.warnOnce(`This chat stays on ${model.name}; /model or \`annal set model\` moves it to ${byDefault}.`);
  if (compactor && !settings.compactor) {
    host.warnOnce(
      `This chat is on your own server, so ${compactor} writes its summaries only after /compactor names it.`,
    );
  }
  const isKept = !settings.model && host.session.choices.lastModel?.chosen === true;
  return {
    name: model.name,
    chosen: own.model !== undefined || stays || isKept,
    ownEndpoint: model.ownEndpoint || undefined,
  };
}
