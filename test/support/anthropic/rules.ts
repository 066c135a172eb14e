// What the Messages API refuses. Written apart from the provider, and sharing nothing with it.
import * as z from "zod";
import { faultOfFiles, VENDOR_LIMITS } from "../media.ts";
import { blocksOf, contentOf, isThinking, Signer, tokensOf } from "./blocks.ts";

export interface ServedModel {
  window: number;
  output: number;
  /** The values of `thinking.type` that it accepts. */
  thinking: string[];
}

/** What the server has said so far. */
export interface Issued {
  /** By the id of a call: the signatures of the thinking in its response. */
  thinkingOfCall: Map<string, string[]>;
  /** The signatures that the ends of paused responses would have. Only those may be sent back last. */
  pauses: Set<string>;
}

export class Refusal extends Error {
  constructor(
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

const cache_control = z.strictObject({ type: z.literal("ephemeral"), ttl: z.literal("5m").optional() }).nullish();
const name = z.string().regex(/^[\w-]{1,128}$/);
const notBlank = z.string().regex(/\S/, "text content blocks must contain non-whitespace text");
const text = z.strictObject({ type: z.literal("text"), text: notBlank, cache_control });
const display = z.enum(["summarized", "omitted"]).nullish();

const file = (type: string, ...mediaTypes: string[]) =>
  z.strictObject({
    type: z.literal(type),
    source: z.strictObject({ type: z.literal("base64"), media_type: z.enum(mediaTypes), data: z.string() }),
    cache_control,
  });
const image = file("image", "image/png", "image/jpeg", "image/gif", "image/webp");
const document = file("document", "application/pdf");

const toolResult = z
  .strictObject({
    type: z.literal("tool_result"),
    tool_use_id: name,
    content: z.union([z.string(), z.array(z.union([text, image, document]))]).optional(),
    is_error: z.boolean().optional(),
    cache_control,
  })
  .refine((block) => !block.is_error || block.content?.length, "content cannot be empty if is_error is true")
  .refine(
    ({ is_error, content }) => !is_error || contentOf(content).every(({ type }) => type === "text"),
    "all content must be of type text if is_error is true",
  );

const userBlock = z.discriminatedUnion("type", [text, image, document, toolResult]);
const assistantBlock = z.discriminatedUnion("type", [
  text,
  z.strictObject({ type: z.literal("tool_use"), id: name, name, input: z.looseObject({}), cache_control }),
  z.strictObject({ type: z.literal("thinking"), thinking: z.string(), signature: z.string() }),
  z.strictObject({ type: z.literal("redacted_thinking"), data: z.string() }),
]);
const content = (block: z.ZodType) => z.preprocess(contentOf, z.array(block).min(1, "content must not be empty"));

const inputSchema = z
  .looseObject({
    type: z.literal("object"),
    properties: z.record(z.string().regex(/^[\w.-]{1,64}$/), z.union([z.looseObject({}), z.boolean()])).nullish(),
    required: z.array(z.string()).nullish(),
  })
  .refine((root) => !(root.anyOf ?? root.oneOf ?? root.allOf), "anyOf, oneOf and allOf cannot be at the top level");

const schema = z.strictObject({
  model: z.string(),
  max_tokens: z.int().min(1),
  stream: z.literal(true, "this server only streams"),
  system: content(text).optional(),
  messages: z
    .array(
      z.discriminatedUnion("role", [
        z.strictObject({ role: z.literal("user"), content: content(userBlock) }),
        z.strictObject({ role: z.literal("assistant"), content: content(assistantBlock) }),
      ]),
    )
    .min(1),
  tools: z
    .array(
      z.strictObject({
        name,
        description: z.string().optional(),
        input_schema: inputSchema,
        eager_input_streaming: z.boolean().nullish(),
        cache_control,
      }),
    )
    .optional(),
  tool_choice: z.strictObject({ type: z.enum(["auto", "none"]) }).optional(),
  thinking: z
    .discriminatedUnion("type", [
      z.strictObject({ type: z.literal("adaptive"), display }),
      z.strictObject({ type: z.literal("disabled") }),
      z.strictObject({ type: z.literal("enabled"), budget_tokens: z.int().min(1024), display }),
    ])
    .optional(),
  output_config: z.strictObject({ effort: z.enum(["low", "medium", "high", "xhigh", "max"]).nullish() }).optional(),
  cache_control,
  metadata: z.strictObject({ user_id: z.string().nullish() }).optional(),
  stop_sequences: z.array(z.string()).optional(),
});

function demand(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Refusal(message);
}

export function parseBody(json: string): any {
  try {
    return JSON.parse(json, (key, value) => {
      if (key.isWellFormed() && (typeof value !== "string" || value.isWellFormed())) return value;
      throw new Error("a string has a lone surrogate");
    });
  } catch (error) {
    throw new Refusal(`The request body is not valid JSON: ${(error as Error).message}`);
  }
}

/** Throws a Refusal for the first rule that the body breaks. */
export function checkBody(body: any, models: Record<string, ServedModel>, issued: Issued) {
  const issue = schema.safeParse(body).error?.issues[0];
  if (issue) throw new Refusal(`${issue.path.join(".")}: ${issue.message}`);
  const model = models[body.model];
  if (!model) throw new Refusal(`model: ${body.model}`, 404);

  checkSettings(body, model);
  checkCalls(body.messages);
  const fault = faultOfFiles(body.messages, VENDOR_LIMITS.anthropic);
  demand(!fault, fault!);
  checkThinking(body, issued);
  const blocks = blocksOf(body);
  const marks = blocksOf({ ...body, cache_control: null }).filter(({ marked }) => marked).length;
  demand(marks + (body.cache_control ? 1 : 0) <= 4, "A maximum of 4 blocks with cache_control may be provided");
  const tokens = blocks.reduce((sum, { block }) => sum + tokensOf(block), 0);
  demand(tokens <= model.window, `prompt is too long: ${tokens} tokens > ${model.window} maximum`);
}

function checkSettings({ max_tokens, thinking, output_config, tools = [], tool_choice }: any, model: ServedModel) {
  demand(max_tokens <= model.output, `max_tokens: ${max_tokens} > ${model.output}, this model's output limit`);
  demand(!thinking || model.thinking.includes(thinking.type), `thinking.type: this model rejects "${thinking?.type}"`);
  demand((thinking?.budget_tokens ?? 0) < max_tokens, "max_tokens must be greater than thinking.budget_tokens");
  demand(!output_config?.effort || model.thinking.includes("adaptive"), "output_config.effort: this model has none");
  demand(new Set(tools.map((tool: any) => tool.name)).size === tools.length, "tools: names must be unique");
  demand(!tool_choice || tools.length > 0, "tool_choice may only be given with tools");
}

function checkCalls(messages: any[]) {
  demand(messages[0].role === "user", "messages.0: the first message must be the user's");
  const seen = new Set<string>();
  let waiting = new Set<string>();
  for (const [at, message] of messages.entries()) {
    const blocks = contentOf(message.content);
    const results = blocks.filter(({ type }) => type === "tool_result");
    for (const [place, result] of results.entries()) {
      demand(waiting.delete(result.tool_use_id), `messages.${at}: a tool_result has no tool_use just before it`);
      demand(blocks[place] === result, `messages.${at}: tool_result blocks must come first`);
    }
    demand(waiting.size === 0, `messages.${at}: a tool_use has no tool_result just after it`);
    waiting = new Set();
    for (const { id } of blocks.filter(({ type }) => type === "tool_use")) {
      demand(!seen.has(id), `messages.${at}: tool_use ids must be unique`);
      seen.add(id);
      waiting.add(id);
    }
  }
  demand(waiting.size === 0, "messages: a tool_use has no tool_result just after it");
}

function checkThinking(body: any, issued: Issued) {
  const signer = new Signer(body.model);
  const present = new Set<string>();
  const blocks = blocksOf(body);
  for (const { place, block } of blocks) {
    if (isThinking(block)) {
      const signature = block.signature ?? block.data;
      demand(signature === signer.sign(block.thinking), "Invalid signature: a thinking block was altered or moved");
      present.add(signature);
    }
    signer.pass(place, block);
  }
  const owed = blocks.flatMap(({ block }) => issued.thinkingOfCall.get(block.id) ?? []);
  demand(
    owed.every((signature) => present.has(signature)),
    "A thinking block is missing from a response that made calls",
  );
  const endsWell = body.messages.at(-1).role === "user" || issued.pauses.has(signer.sign());
  demand(endsWell, "This model does not support assistant prefill: the last message must be the user's");
}
