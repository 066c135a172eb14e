// What the Responses API refuses, for an API key and for a ChatGPT plan.
import { faultOfFiles, VENDOR_LIMITS, withoutFiles } from "../media.ts";

export class Refusal extends Error {
  constructor(
    message: string,
    readonly status = 400,
    readonly code: string | null = null,
    readonly param: string | null = null,
  ) {
    super(message);
  }
}

export interface ServedModel {
  window: number;
  /** None for a model that does not reason. */
  efforts: string[];
  /** It is older than gpt-5.6. */
  old?: boolean;
}

const EFFORTS = ["low", "medium", "high", "xhigh", "max"];

export const servedModels = (): Record<string, ServedModel> => ({
  "gpt-6.3-astra": { window: 1_050_000, efforts: EFFORTS },
  "gpt-6.2-sol": { window: 1_050_000, efforts: EFFORTS },
  "gpt-6.1-terra": { window: 1_050_000, efforts: ["none", ...EFFORTS] },
  "gpt-6-luna": { window: 1_050_000, efforts: ["none", ...EFFORTS] },
  "gpt-5.4": { window: 400_000, efforts: ["none", "low", "medium", "high", "xhigh"], old: true },
  "gpt-4.1": { window: 1_000_000, efforts: [], old: true },
});

const FOR_BOTH = ["model", "input", "stream", "store", "reasoning", "include", "tools", "tool_choice", "instructions"];
const FOR_KEYS = ["max_output_tokens", "prompt_cache_key", "prompt_cache_options"];
const NAME = /^[\w-]{1,64}$/;

export const tokensOf = (value: unknown) => Math.ceil(Buffer.byteLength(JSON.stringify(value, withoutFiles) ?? "") / 4);

export const partsOf = ({ content = [] }: any): any[] => (typeof content === "string" ? [{ text: content }] : content);

export const resultsOf = (body: any): { id: string; text: string }[] =>
  body.input
    .filter(({ type }: any) => type === "function_call_output")
    .map(({ call_id: id, output: text }: any) => ({ id, text }));

function must(holds: unknown, message: string, status?: number, code?: string): asserts holds {
  if (!holds) throw new Refusal(message, status, code);
}

export function checkBody(body: any, onPlan: boolean, models = servedModels()) {
  JSON.stringify(body, (_, value) => {
    must(typeof value !== "string" || value.isWellFormed(), "Invalid body: failed to parse JSON value.");
    return value;
  });
  const model = models[body.model];
  must(model, `The model \`${body.model}\` does not exist or you do not have access to it.`, 404, "model_not_found");
  for (const field of Object.keys(body)) {
    const code = onPlan ? "subscription_sharing_unsupported_capability" : "unknown_parameter";
    must(FOR_BOTH.includes(field) || (!onPlan && FOR_KEYS.includes(field)), `Unsupported: ${field}`, 400, code);
  }
  must(body.stream === true && body.store === false, "This server takes only `stream: true` with `store: false`.");
  must((body.prompt_cache_key ?? "").length <= 64, "prompt_cache_key: string too long.");
  must(!model.old || !body.prompt_cache_options, "prompt_cache_options is not supported on this model.");
  must((body.max_output_tokens ?? 0) <= 128_000, "max_output_tokens is too large.");
  checkReasoning(body, model);
  checkTools(body, onPlan);
  checkInput(body.input, onPlan, model);
  const fault = faultOfFiles(body.input, VENDOR_LIMITS.openai);
  must(!fault, fault!);
  const tooLong = "Your input exceeds the context window of this model. Please adjust your input and try again.";
  must(tokensOf([body.tools, body.input]) <= model.window, tooLong, 400, "context_length_exceeded");
}

function checkReasoning({ reasoning, include = [] }: any, { efforts, old }: ServedModel) {
  must(efforts.length > 0 || (!reasoning && include.length === 0), "This model does not support reasoning.");
  must(!reasoning?.effort || efforts.includes(reasoning.effort), `Unsupported effort: '${reasoning?.effort}'.`);
  must(!old || reasoning?.context !== "all_turns", "Unsupported reasoning.context: 'all_turns'.");
}

function checkTools({ tools = [], tool_choice: choice }: any, onPlan: boolean) {
  must(!choice || tools.length > 0, "'tool_choice' is only allowed when 'tools' are specified.");
  for (const tool of tools) {
    const isNamespace = tool.type === "namespace";
    must(
      isNamespace || !onPlan,
      "Functions must be in a namespace.",
      400,
      "subscription_sharing_unsupported_capability",
    );
    must(!isNamespace || (NAME.test(tool.name) && tool.description && tool.tools.length), "Invalid namespace.");
    for (const { type, name, parameters, strict } of isNamespace ? tool.tools : [tool]) {
      must(type === "function" && NAME.test(name), `Invalid tool '${name}'.`);
      const hasKeyword = ["anyOf", "oneOf", "allOf", "enum", "not"].some((keyword) => keyword in parameters);
      must(parameters.type === "object" && parameters.properties && !hasKeyword, `Invalid schema for '${name}'.`);
      const lacksItems = (schema: any) => schema?.type === "array" && !schema.items;
      must(
        !Object.values(parameters.properties).some(lacksItems),
        `Invalid schema for '${name}': array schema missing items.`,
      );
      must(strict === false || parameters.additionalProperties === false, `Invalid strict schema for '${name}'.`);
    }
  }
}

function checkInput(input: any[], onPlan: boolean, { old }: ServedModel) {
  must(Array.isArray(input) && input.length > 0, "input: expected a list that is not empty.");
  const unanswered = new Set<string>();
  for (const [at, item] of input.entries()) {
    if (item.type === "function_call") {
      must(item.call_id && NAME.test(item.name) && typeof item.arguments === "string", `input[${at}]: invalid call.`);
      must(!onPlan || item.namespace, `input[${at}]: the call's namespace is missing.`);
      unanswered.add(item.call_id);
    } else if (item.type === "function_call_output") {
      must(unanswered.delete(item.call_id), `No tool call found for function call output ${item.call_id}.`);
    } else if (item.type === "reasoning") {
      must(item.encrypted_content, `Item '${item.id}' not found. Items are not persisted when store is false.`, 404);
      const next = input[at + 1];
      const isFollowed = next?.role === "assistant" || ["reasoning", "function_call"].includes(next?.type);
      must(isFollowed, `Item '${item.id}' of type 'reasoning' was provided without its required following item.`);
    } else {
      must(["developer", "user", "assistant", ...(onPlan ? [] : ["system"])].includes(item.role), "Invalid role.");
      must(item.role === "assistant" || !item.phase, "Only an assistant's message has a phase.");
      const types =
        item.role === "assistant" ? ["output_text", "refusal"] : ["input_text", "input_image", "input_file"];
      for (const part of Array.isArray(item.content) ? item.content : []) {
        must(types.includes(part.type), `input[${at}]: invalid value '${part.type}'.`);
        must(part.type !== "input_file" || part.filename?.endsWith(".pdf"), `input[${at}]: unsupported file.`);
        must(!part.prompt_cache_breakpoint || !(onPlan || old), "prompt_cache_breakpoint is not supported here.");
      }
    }
  }
  must(unanswered.size === 0, `No tool output found for function call ${[...unanswered][0]}.`);
}
