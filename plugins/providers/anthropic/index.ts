// Anthropic's Messages API. The SDK loads with the first request.
import type { Plugin } from "../../../core/index.ts";
import { hasCredential, secrets } from "./access.ts";
import { type ModelTable, specOf } from "./models.ts";
import { respond } from "./respond.ts";

export interface AnthropicOptions {
  /** By model id. An entry adds a model, or changes some fields of a known one. */
  models?: ModelTable;
}

const CACHE_SECONDS = 300;

const anthropic: Plugin<AnthropicOptions> = async (annal, options) => {
  // zod loads only when there is something to check.
  const { models = {} } = Object.keys(options).length > 0 ? (await import("./options.ts")).parseOptions(options) : {};
  annal.provider({
    name: "anthropic",
    defaults: { agent: "claude-sonnet-5-6", compactor: "claude-haiku-5-5" },
    ready: hasCredential,
    secrets,
    describe: (model) => ({ window: specOf(model, models).window, cacheSeconds: CACHE_SECONDS }),
    respond: (request, stream) => respond(request, specOf(request.model, models), stream),
  });
};

export default anthropic;
