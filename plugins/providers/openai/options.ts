// Turns off an option that this account or gateway refuses, so that the request can go on without it.
import type { Account, ModelRequest } from "annal/plugin";
import { Adjustments } from "../../lib/account-cache.ts";
import { withReadableReasoning } from "../../lib/requests.ts";

/** By the option's name in `models`. Only a verified organization may ask for summaries. */
const refusedOptions = new Adjustments({
  reasoningSummary: /reasoning[. ]summar/i,
  reasoningContext: /reasoning\.context/,
  cacheBreakpoints: /prompt_cache_(?:breakpoint|options)/,
});

export function withAcceptedOptions<Result>(
  request: ModelRequest,
  account: Account,
  send: (request: ModelRequest) => Promise<Result>,
): Promise<Result> {
  return refusedOptions.apply(account, request.model, (refused) => {
    const options = { ...request.info.options };
    for (const name of refused) options[name] = false;
    return withReadableReasoning({ ...request, info: { ...request.info, options } }, send);
  });
}
