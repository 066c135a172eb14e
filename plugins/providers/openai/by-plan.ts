// Requests that count against a ChatGPT plan.
import { type Account, codeOf, failure, type ModelRequest, type Reply, type ReplyStream } from "annal/plugin";
import { listModels, openReply, respondWith } from "./client.ts";
import { bodyForPlan } from "./request.ts";
import { accessToken, renewedToken } from "./tokens.ts";

const NO_COST = 0;

/** Messages for a plan's errors. Core's own advice would speak of billing and API keys. */
const LASTING = new Map([
  [
    "subscription_sharing_usage_limit_exceeded",
    "The usage limit of your ChatGPT plan, or the one set for Annal, is reached; wait, see Usage in ChatGPT's settings, or choose another model.",
  ],
  [
    "subscription_sharing_workplace_individual_usage_limit_exceeded",
    "The usage limit that your ChatGPT workspace sets for you is reached; wait, ask its admin, or choose another model.",
  ],
  [
    "subscription_sharing_user_not_eligible",
    "This ChatGPT account cannot use its plan in other apps; sign in to one with Plus or Pro, or use the openai provider with an API key.",
  ],
]);

export function respond(request: ModelRequest, stream: ReplyStream, account: Account): Promise<Reply> {
  const { endpoint } = account;
  const open = (accepted: ModelRequest): ReturnType<typeof openReply> =>
    withToken(account, stream.signal, (token) => openReply({ endpoint, token }, bodyForPlan(accepted), stream));
  return respondWith(request, stream, account, open, NO_COST).catch(translatePlanError);
}

export function discover(account: Account, signal: AbortSignal): Promise<string[]> {
  const { endpoint } = account;
  return withToken(account, signal, (token) => listModels({ endpoint, token }, signal)).catch(translatePlanError);
}

/** A token may be refused before its time, so a 401 gets one refresh. */
async function withToken<Result>(
  account: Account,
  signal: AbortSignal,
  send: (token: string) => Promise<Result>,
): Promise<Result> {
  const token = await accessToken(account, signal);
  try {
    return await send(token);
  } catch (error) {
    if (!(error instanceof Error && "status" in error && error.status === 401)) throw error;
    return send(await renewedToken(account, token, signal));
  }
}

function translatePlanError(error: unknown): never {
  const message = LASTING.get(codeOf(error) ?? "");
  throw message ? failure("lasting", message) : error;
}
