// Asks a tool how its calls are shown. The answer is not journaled, so old calls are shown like new ones.
import { argumentsOf, type CallDisplay, type MessageBody } from "../session/events.ts";
import { quietly } from "../util/errors.ts";
import { copyJson, isObject, type JsonObject } from "../util/json.ts";
import type { Registry } from "./registry.ts";

const isText = (value: unknown): value is string => typeof value === "string";

/** Undefined unless the message is a call or a result. The model's input is unchecked, so the tool's answer is checked. */
export function displayOf(registry: Registry, message: MessageBody): CallDisplay | undefined {
  const name = (message.call ?? message.result)?.name;
  if (name === undefined) return undefined;
  const { kind, output, about } = registry.find("tool", name)?.item.display ?? {};
  const answer = message.call && about && quietly(() => about(JSON.parse(argumentsOf(message)) as JsonObject));
  const { subject, paths, line, plan } = answer ?? {};
  return copyJson({
    kind,
    output,
    subject: isText(subject) ? subject : undefined,
    paths: Array.isArray(paths) ? [...new Set(paths.filter(isText))] : undefined,
    line: Number.isInteger(line) ? Math.max(1, line!) : undefined,
    plan: Array.isArray(plan) ? plan.filter((step) => isObject(step) && isText(step.text)) : undefined,
  });
}
