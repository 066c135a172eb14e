// Which model answers, and which writes the summaries.
import { AnnalError } from "../errors.ts";
import type { Compactor, Reviewer } from "../plugin/api.ts";
import { quietly, type Registered } from "../plugin/registry.ts";
import type { Runtime, Setup } from "../session/runtime.ts";
import type { Settings } from "../session/settings.ts";
import type { ModelInfo, ModelRequest, ProviderFailure, Reply, ReplyStream } from "./provider.ts";

export const EXTRACTIVE = "extractive";

export interface Model {
  /** `PROVIDER/MODEL`, and the part after the provider. */
  name: string;
  id: string;
  standIn: boolean;
  /** The model that writes the summaries beside this one, unless a compactor is chosen. */
  compactor?: string;
  describe(): Promise<ModelInfo>;
  respond(request: ModelRequest, stream: ReplyStream): Promise<Reply>;
  /** Turns whatever `respond` threw into a failure that is fit for the journal. */
  explain(error: unknown): ProviderFailure;
}

/** Endpoints and credentials stay behind this. Both methods throw `cannotChoose`. */
export interface ModelSource {
  /** A provider's or profile's name alone means its default model. */
  find(choice: string): Model;
  /** The model of a chat that names none, and in which these providers have answered. */
  automatic(providers?: string[]): Model;
}

/** Without a session, the choice is that of a new chat. */
type Chooser = Pick<Setup, "models" | "registry"> & Partial<Pick<Runtime, "session">>;

export function cannotChoose(message: string): AnnalError {
  return Object.assign(new AnnalError("usage", message), { fault: "lasting" });
}

export function chosenModel({ models, session }: Chooser, { model }: Settings): Model {
  return model ? models.find(model) : models.automatic(session?.choices.providers);
}

export function chosenCompactor(chooser: Chooser, settings: Settings): string {
  return settings.compactor ?? quietly(() => chosenModel(chooser, settings).compactor) ?? EXTRACTIVE;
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
