// Adopts a journal that came from elsewhere. Its open turn and queue are closed, so that nothing in it runs here.
import type { Journal } from "../journal/journal.ts";
import { openJson, sealJson } from "../journal/seal.ts";
import { quietly } from "../util/errors.ts";
import type { Bodies } from "./events.ts";
import type { State } from "./fold.ts";
import { providerOf } from "./model.ts";
import { recordInterruption, recordResult, type SessionWriter } from "./results.ts";

/** The settings and providers that this installation chose for a session. */
export type Choices = Bodies["session.adopted"];

export const NO_CHOICES: Choices = { settings: {}, providers: [] };

/** This key exists while the journal's last event came from outside. It holds this installation's choices. */
const FOREIGN_KEY = "foreign";

/** This installation's choices. Where it has made none, the journal's mode and model act as limits. */
export function withLimitsOf(state: State, own: Choices): Choices {
  const { model, mode = state.modeLimit } = state.settings;
  const choices = { ...own, modeLimit: own.settings.mode ? undefined : mode };
  if (own.settings.model) return choices;
  if (typeof model === "string")
    return { ...choices, providers: [providerOf(model)], lastModel: { name: model, chosen: true } };
  // What was only a default elsewhere must not give way to another default here.
  const lastModel = own.lastModel ?? (state.lastModel && { ...state.lastModel, chosen: true });
  return { ...choices, providers: [...new Set([...own.providers, ...state.providers])], lastModel };
}

export function readOwnChoices(journal: Journal): Choices | undefined {
  const sealed = journal.store.get(FOREIGN_KEY);
  return sealed && (quietly(() => openJson<Choices>(journal.sealer, sealed)) ?? NO_CHOICES);
}

export function writeOwnChoices(journal: Journal, choices: Choices | undefined): void {
  journal.store.put(FOREIGN_KEY, choices && sealJson(journal.sealer, choices));
}

/** Ends the open turn, so that none of its calls runs. `text` becomes the result of each. */
export function closeTurn(session: SessionWriter, text: string): void {
  recordInterruption(session);
  const { turn } = session.state;
  for (const { call } of turn?.calls ?? []) recordResult(session, session.message(call), "unknown", { text });
  if (turn) session.append("turn.ended", { outcome: "cancelled", inputs: turn.inputs });
}

export function recordAdoption(session: SessionWriter, choices: Choices): void {
  // Even a call that had not started may have run since, on the machine that the session came from.
  closeTurn(session, "The session was copied before this call had a result, so its outcome is unknown.");
  for (const { input } of session.state.queue) session.append("input.withdrawn", { input });
  session.append("session.adopted", choices);
}
