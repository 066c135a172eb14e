// The types of a model provider, free of any vendor's format.
import type { Call, Entry, Fault, ToolSpec, Usage } from "../session/model.ts";
import type { Reasoning } from "../session/settings.ts";
import type { JsonObject } from "../util/json.ts";

export interface ModelRequest {
  /** Without the provider's name. */
  model: string;
  system: string;
  tools: ToolSpec[];
  /** The first is the user's; every call is followed by its result. */
  entries: Entry[];
  /** The model must answer in words. The tools stay listed, since earlier entries use them. */
  noCalls?: boolean;
  /** The turn began in an earlier context. */
  continued?: boolean;
  /** Nothing will be appended to this request, so its end is not worth caching. */
  oneOff?: boolean;
  /** The model gets the vendor's web search as its only tool. Only a provider with `webSearch` is asked for this. */
  search?: boolean;
  /** Already the nearest level that the model accepts. Without it, the model's own default applies. */
  reasoning?: Reasoning;
  /** What `describe` returned, with the user's corrections. */
  info: ModelInfo;
  session: string;
}

export interface Reply {
  text: string;
  calls: Call[];
  /** `length`: cut at the output limit, so no call runs. `pause`: the model wants to be asked again as it is. */
  stop: "end" | "length" | "refusal" | "pause";
  /** The vendor's reason for a refusal, in its own words. */
  explanation?: string;
  usage?: Usage;
  /** For a request with `search`: how many searches were billed, and the pages that they found. */
  searched?: { count: number; sources: Source[] };
  /** Anything that `structuredClone` can copy, such as reasoning. It returns on this reply's entry within the same context.
   * It is never journaled, and waits in a local, sealed cache until the context ends. */
  replay?: unknown;
}

export interface Source {
  url: string;
  title?: string;
}

export interface WebSearch {
  /** In US dollars for each search, beside the tokens. Leave it out if the vendor reports each reply's cost. */
  price?: number;
}

/** An error that states its own kind of fault. Core removes the key and the endpoint from its message. */
export interface ProviderFailure extends Error {
  fault: Fault;
  retryAfterMs?: number;
  /** The server called the request invalid. The cause may be a setting, or the content of a message. */
  isInvalid?: true;
}

/**
 * A server's error response, with the server's text as the message. Core works out the fault and the advice from it. An
 * error of any other shape, except a broken connection, is lasting and is blamed on the plugin.
 */
export interface ServerError extends Error {
  /** The HTTP status, or for an error in mid-stream, the one that it stands for. */
  status: number;
  /** The server's name for it, such as `insufficient_quota`. */
  code?: string;
}

export interface ReplyStream {
  signal: AbortSignal;
  /** Hand it to the SDK. It ends with the signal, feeds the idle timer, notes `retry-after` and follows no redirect. */
  fetch: typeof fetch;
  /** The response has begun, so its cache entry can be read. Like the next two, it resets the idle timer. */
  started(): void;
  text(delta: string): void;
  thinking(delta: string): void;
  /** What has been billed so far, to be journaled if the reply fails or is cancelled. */
  usage(usage: Usage): void;
  /** Warns the user, for example of a setting to correct. Core shows the same text only once. */
  notice(text: string): void;
}

/** The configuration's `models` corrects any of these fields. */
export interface ModelInfo {
  /** The context window in tokens. `output`, the limit on a reply, is in tokens too. */
  window: number;
  /** The window is only a guess. Core tells the user how to correct it, unless the configuration already does. */
  windowIsGuess?: boolean;
  output?: number;
  /** A low estimate; 3 unless given. */
  bytesPerToken?: number;
  /** How long an unused cache entry lasts, if it expires. */
  cacheSeconds?: number;
  price?: Price;
  /** The levels that the model accepts; every level unless given. */
  reasoning?: Reasoning[];
  /** It takes pictures, and whole PDFs, as an entry's `files`. Otherwise it is told of a picture, and gets a PDF's text. */
  pictures?: boolean;
  pdf?: boolean;
  /** Whatever else its provider needs to know of it. */
  options?: JsonObject;
}

/** Where core looks for a provider's key and endpoint. */
export interface Access {
  /** The first that is set wins over a stored key. With this field, `annal login` takes a key. */
  keyVariables?: string[];
  keyOptional?: boolean;
  /** Where people get a key. */
  keyPage?: string;
  /** The default, which the variable and a profile replace. */
  endpoint?: string;
  endpointVariable?: string;
  /** The path that its endpoint usually has, such as `/v1`, if there is no default to show it. For advice after a 404. */
  usualPath?: string;
}

export interface Credential {
  /** Each is masked wherever it would enter the journal. An API key is stored as `key`. */
  secrets: Record<string, string>;
  /** Not secret. They outlast a logout. */
  details?: JsonObject;
  /** Whose it is, for `annal auth`. */
  label?: string;
}

/** How one provider, or one profile of it, is reached. */
export interface Account {
  /** The profile's name, or else the provider's. */
  name: string;
  /** Checked to be a plain http or https URL, with no slash at its end. Empty if the provider has no `access`. */
  endpoint: string;
  /** `respond` always gets one if `access` requires it. */
  key?: string;
  /** The variable that held the key, unless it was stored. */
  keyVariable?: string;
  stored(): Credential | undefined;
  /** Runs `change` under a lock that every running Annal shares, on what the file holds by then, and saves the result. */
  update(change: (current: Credential | undefined) => Credential | Promise<Credential>): Promise<Credential>;
}

/** The user's side of a login, in a terminal or in the chat. */
export interface LoginDialog {
  /** Aborts when the user gives up. */
  signal: AbortSignal;
  show(text: string): void;
  /** Shows the address, and opens it in a browser if there is one. */
  open(url: string): void;
  /** The answer is not echoed. Aborting `signal` takes the question back. Undefined if nobody can type. */
  ask(question: string, signal?: AbortSignal): Promise<string | undefined>;
}

/** A model's id, alone or with the window that `describe` would take from the server. */
export type DiscoveredModel = string | { id: string; window?: number };

export interface Provider {
  name: string;
  /** The name that messages to the user show. */
  title?: string;
  /** With these, and a credential, the provider may be chosen when the user names no model. */
  defaults?: { agent: string; compactor?: string };
  access?: Access;
  /** Whether it has a credential. By default: a key, or for a provider with `login`, any stored secret. */
  ready?(account: Account): boolean;
  /** Its models can search the web on the vendor's side. */
  webSearch?: WebSearch;
  /** Not a language model: chosen last, and always labelled. */
  standIn?: boolean;
  /** The models that it knows with no network, by id. */
  models?: Record<string, ModelInfo>;
  /** Asks the server which models it has. */
  discover?(account: Account, signal: AbortSignal): Promise<DiscoveredModel[]>;
  /** Called for every context and summary, so remember what a server said. */
  describe(model: string, account: Account): ModelInfo | Promise<ModelInfo>;
  /** Called when a request is likely soon, to load what `respond` will need. It must send nothing. */
  preload?(): Promise<unknown>;
  /** One attempt; core retries. Resolve only with a reply whose end was seen. */
  respond(request: ModelRequest, stream: ReplyStream, account: Account): Promise<Reply>;
  /** A login of its own, in place of the prompt for a key. It saves with `account.update`. */
  login?(account: Account, dialog: LoginDialog): Promise<void>;
  /** Revokes what is stored. Core then removes the secrets, even if this throws. */
  logout?(account: Account): Promise<void>;
}

/** In US dollars for a million tokens. A cache price that is missing is the input price. */
export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
  /** In a request of over `above` input tokens, input and output cost these multiples. */
  long?: { above: number; input: number; output: number };
}
