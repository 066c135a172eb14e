// A model as the agent sees it. Endpoints and credentials stay behind these types.
import type { ModelInfo, ModelRequest, ProviderFailure, Reply, ReplyStream, WebSearch } from "../api/provider.ts";

export interface Model {
  /** `PROVIDER/MODEL`, and the part after the provider. */
  name: string;
  id: string;
  standIn: boolean;
  /** It needs a credential, so it does not run on a server of the user's own. */
  hosted: boolean;
  /** It is hosted, but is reached at an endpoint other than its provider's. */
  ownEndpoint: boolean;
  /** The model that writes the summaries beside this one, unless a compactor is chosen. */
  compactor?: string;
  webSearch?: WebSearch;
  /** Changes with the endpoint or the key. It is a digest, which gives neither away. */
  account(): string;
  describe(): Promise<ModelInfo>;
  preload?(this: void): Promise<unknown>;
  respond(request: ModelRequest, stream: ReplyStream): Promise<Reply>;
  /** Turns whatever `respond` threw into a failure that is fit for the journal. */
  explain(error: unknown): ProviderFailure;
}

/** Finds models by name. Both methods throw `cannotChoose`. */
export interface ModelSource {
  /** A provider's or profile's name alone means its default model. */
  find(choice: string): Model;
  /** The model of a chat that names none, was sent to these providers, and used the model `last` most recently. */
  automatic(providers?: string[], last?: string): Model;
}
