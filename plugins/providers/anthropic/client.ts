// Configures the Anthropic SDK for one account, and translates its errors.
import Anthropic, {
  APIConnectionError,
  APIConnectionTimeoutError,
  APIError,
  type ClientOptions,
} from "@anthropic-ai/sdk";
import { type Account, failure, type ReplyStream, type ServerError, serverError } from "annal/plugin";
import { Adjustments } from "../../lib/account-cache.ts";
import { SDK_TIMEOUT_MS } from "../../lib/streams.ts";
import { malformed } from "./reply.ts";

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
  send: (client: Anthropic, needed: ReadonlySet<keyof typeof PATTERNS>) => Promise<Result>,
): Promise<Result> {
  let workspace: string | undefined;
  try {
    return await adjustments.apply(account, model, (needed) => {
      // A profile may have a key of another workspace, so it is sent the id only if its server asks for one.
      workspace = account.name === "anthropic" || needed.has("sendWorkspace") ? chosenWorkspace() : undefined;
      if (needed.has("sendWorkspace") && !workspace) throw workspaceFailure("This key needs a workspace");
      return send(clientFor(account, fetch, workspace), needed).catch((error: unknown) => {
        throw translateError(error);
      });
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
): Anthropic {
  const isToken = keyVariable === "ANTHROPIC_AUTH_TOKEN";
  const client = new Anthropic({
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

export function translateError(error: unknown): unknown {
  // The SDK drops the cause of a timeout.
  if (error instanceof APIConnectionTimeoutError) {
    return failure("passing", "The connection to Anthropic timed out; check that it can be reached.");
  }
  if (error instanceof APIError && !(error instanceof APIConnectionError)) {
    const status = (error.status as number | undefined) ?? STATUS_OF_TYPE[error.type ?? ""] ?? 500;
    const words = typeof error.apiMessage === "string" ? error.apiMessage : "";
    return serverError(status, words, `${error.type} ${error.errorCode}`);
  }
  // fetch gives a cause when a body breaks off. What is left is an event that is not JSON, or lacks a field.
  return error instanceof Error && ("fault" in error || error.cause) ? error : malformed();
}
