// Chooses the model, the compactor and the reviewer.
import type { Compactor } from "../api/formats.ts";
import type { Reviewer } from "../api/tool.ts";
import { providerOf } from "../session/model.ts";
import type { Settings } from "../session/settings.ts";
import { AnnalError, quietly } from "../util/errors.ts";
import type { Model } from "./models.ts";
import type { Registered } from "./registry.ts";
import type { AgentSetup, Runtime } from "./runtime.ts";

export const EXTRACTIVE = "extractive";

/** Without a session, the choice is that of a new chat. */
type Chooser = Pick<AgentSetup, "models" | "registry"> & Partial<Pick<Runtime, "session">>;

export function cannotChoose(message: string): AnnalError {
  return Object.assign(new AnnalError("usage", message), { fault: "lasting" });
}

/** Whether a variable or a profile has gone missing, so that a chat at an endpoint of its own would go to the vendor. */
function leavesOwnEndpoint({ session }: Chooser, model: Model): boolean {
  const last = session?.choices.lastModel;
  return last?.ownEndpoint === true && providerOf(last.name) === providerOf(model.name) && !model.ownEndpoint;
}

export function chosenModel(chooser: Chooser, settings: Settings): Model {
  const { models, session } = chooser;
  const { providers, lastModel } = session?.choices ?? {};
  const model = settings.model ? models.find(settings.model) : models.automatic(providers, lastModel?.name);
  if (!leavesOwnEndpoint(chooser, model)) return model;
  const cause = `This chat has reached ${providerOf(model.name)} at an endpoint of its own, which is not set here`;
  throw cannotChoose(
    `${cause}; set it again, or move to the usual one with /model or \`annal set model ${model.name}\`.`,
  );
}

export function chosenCompactor(chooser: Chooser, settings: Settings): string {
  const choice = settings.compactor ?? quietly(() => chosenModel(chooser, settings).compactor) ?? EXTRACTIVE;
  const isDiverted = choice.includes("/") && quietly(() => leavesOwnEndpoint(chooser, chooser.models.find(choice)));
  return isDiverted ? EXTRACTIVE : choice;
}

/** Whether a model is meant to write the summaries, though `chosenCompactor` may find it out of reach. */
export function wantsModelCompactor(chooser: Chooser, settings: Settings): boolean {
  if (settings.compactor !== undefined) return settings.compactor.includes("/");
  const model = quietly(() => chosenModel(chooser, settings));
  return !model || model.compactor !== undefined;
}

/** `PROVIDER/MODEL` means the compactor named `model`, with that model. */
export function findCompactor(setup: Chooser, choice: string): Registered<Compactor> {
  const { registry } = setup;
  if (choice.includes("/")) setup.models.find(choice);
  const found = choice === "model" ? undefined : registry.find("compactor", choice.includes("/") ? "model" : choice);
  if (found) return found;
  const names = registry.items("compactor").flatMap(({ name }) => (name === "model" ? [] : [name]));
  throw cannotChoose(`Unknown compactor "${choice}": write PROVIDER/MODEL, or ${names.join(" or ")}.`);
}

/** `PROVIDER/MODEL` means the reviewer named `model`, with that model. */
export function findReviewer(setup: Chooser, choice: string): Registered<Reviewer> {
  if (choice.includes("/")) setup.models.find(choice);
  const found = choice !== "model" && setup.registry.find("reviewer", choice.includes("/") ? "model" : choice);
  if (found) return found;
  throw cannotChoose(`Unknown reviewer "${choice}": write PROVIDER/MODEL, or the name of a plugin's reviewer.`);
}

/** Throws if the settings name a provider or compactor that does not exist. */
export function checkChoices(setup: Chooser, choices: { model?: string | null; compactor?: string | null }): void {
  if (typeof choices.model === "string") setup.models.find(choices.model);
  if (typeof choices.compactor === "string") findCompactor(setup, choices.compactor);
}
