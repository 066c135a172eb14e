// Sends requests through the Anthropic SDK, and translates its errors.
import { BaseAnthropic, type ClientOptions } from "@anthropic-ai/sdk/client";
import { Messages } from "@anthropic-ai/sdk/resources/messages";
import {
  type Account,
  failure,
  type ModelRequest,
  type Reply,
  type ReplyStream,
  serverError,
  type ServerError,
} from "annal/plugin";
import { Adjustments } from "../../lib/account-cache.ts";
import { withReadableReasoning } from "../../lib/requests.ts";
import { errorTranslator, readReply, SDK_TIMEOUT_MS } from "../../lib/streams.ts";
import { ReplyReader } from "./reply.ts";
import { bodyOf } from "./request.ts";

/** An error event in mid-stream has a type and no status. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
  rate_limit_error: 429,
  overloaded_error: 529,
};

const WORKSPACE_VARIABLE = "ANTHROPIC_WORKSPACE_ID";
const WORKSPACE_HEADER = "anthropic-workspace-id";

const PATTERNS = { sendWorkspace: new RegExp(WORKSPACE_HEADER), noEagerStreaming: /eager_input_streaming/ };
const adjustments = new Adjustments(PATTERNS);

/** Runs one request, and translates its errors into those that core classifies. */
export async function withClient<Result>(
  account: Account,
  model: string,
  fetch: ReplyStream["fetch"],
  send: (client: BaseAnthropic, needed: ReadonlySet<keyof typeof PATTERNS>) => Promise<Result>,
): Promise<Result> {
  let workspace: string | undefined;
  try {
    return await adjustments.apply(account, model, (needed) => {
      // A profile may have a key of another workspace, so it is sent the id only if its server asks for one.
      workspace = account.name === "anthropic" || needed.has("sendWorkspace") ? chosenWorkspace() : undefined;
      if (needed.has("sendWorkspace") && !workspace) throw workspaceFailure("This key needs a workspace");
      return send(clientFor(account, fetch, workspace), needed).catch(rethrow);
    });
  } catch (error) {
    const { status = 0, code, message = "" } = error as Partial<ServerError>;
    const isOfWorkspace = /workspace[- ]id/i.test(message) || (status === 404 && /workspace/i.test(message));
    if (!workspace || !code || !isOfWorkspace) throw error;
    throw workspaceFailure(`Anthropic does not accept this workspace for the key (${status})`);
  }
}

/** A blank variable counts as unset, since the API refuses a blank header. */
function chosenWorkspace(): string | undefined {
  const id = process.env[WORKSPACE_VARIABLE]?.trim();
  if (id && !/^[\w-]+$/.test(id)) throw workspaceFailure("The workspace's id holds a character that no id has");
  return id || undefined;
}

const workspaceFailure = (cause: string): Error =>
  failure("lasting", `${cause}; set ${WORKSPACE_VARIABLE} to an id from Settings > Workspaces in the Claude Console.`);

/** Takes nothing from the environment, whose credentials may be meant for another endpoint. */
function clientFor(
  { endpoint, key, keyVariable }: Account,
  fetch: ReplyStream["fetch"],
  workspace?: string,
): BaseAnthropic {
  const isToken = keyVariable === "ANTHROPIC_AUTH_TOKEN";
  // The whole client would bring in every other API, which takes three times as long to load.
  const client = new BaseAnthropic({
    // Passing both keeps the SDK from looking in the environment, or for profiles on disk.
    apiKey: isToken ? null : key,
    authToken: isToken ? key : null,
    baseURL: endpoint,
    fetch,
    maxRetries: 0,
    timeout: SDK_TIMEOUT_MS,
    streamIdleTimeout: null,
    logLevel: "off",
    openTelemetry: false,
  });
  // No option keeps ANTHROPIC_CUSTOM_HEADERS out, and the SDK's types leave out where it puts them.
  (client as unknown as { _options: ClientOptions })._options.defaultHeaders = { [WORKSPACE_HEADER]: workspace };
  return client;
}

const rethrow = errorTranslator("Anthropic", BaseAnthropic, ({ status, type, apiMessage, errorCode }) => {
  const words = typeof apiMessage === "string" ? apiMessage : "";
  return serverError(status ?? STATUS_OF_TYPE[type ?? ""] ?? 500, words, `${type} ${errorCode}`);
});

/** Makes one attempt at a request. Core retries, and keeps the idle timer. */
export async function respond(request: ModelRequest, stream: ReplyStream, account: Account): Promise<Reply> {
  const events = await withReadableReasoning(request, (readable) =>
    withClient(account, request.model, stream.fetch, (client, needed) =>
      new Messages(client).create(bodyOf(readable, !needed.has("noEagerStreaming")), { signal: stream.signal }),
    ),
  );
  return readReply("Anthropic", events, new ReplyReader(stream, request.entries)).catch(rethrow);
}
