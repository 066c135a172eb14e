// Puts tool calls together from their fragments, which servers number and name in many ways.
import { randomBytes } from "node:crypto";
import type { Call } from "../../../core/index.ts";
import { isJsonObject } from "./request.ts";

export interface CallFragment {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | object | null };
  extra_content?: unknown;
}

interface OpenCall extends Call {
  index: CallFragment["index"];
  extra?: unknown;
}

/** Nine letters and digits, the only form that Mistral's templates take. */
const freshId = (): string => randomBytes(5).toString("hex").slice(1);

export class CallCollector {
  private readonly open: OpenCall[] = [];

  add({ index, id: anyId, function: called, extra_content: extra }: CallFragment): void {
    const given = called?.arguments ?? "";
    const written = typeof given === "string" ? given : JSON.stringify(given);
    const piece = { id: String(anyId ?? ""), name: called?.name ?? "", arguments: written };
    const current = this.open.findLast((call) => typeof index !== "number" || call.index === index);
    if (!current || startsAnother(piece, current)) return void this.open.push({ ...piece, index, extra });
    current.id ||= piece.id;
    current.name ||= piece.name;
    current.arguments += piece.arguments;
    current.extra ??= extra;
  }

  get extras(): unknown[] {
    return this.open.map(({ extra }) => extra);
  }

  calls(): Call[] {
    const taken = new Set<string>();
    return this.open.map((call) => {
      const id = call.id && !taken.has(call.id) ? call.id : freshId();
      taken.add(id);
      return { id, name: call.name, arguments: call.arguments.trim() ? call.arguments : "{}" };
    });
  }
}

/** Some servers give every call the index 0, or none, and others repeat the name in each fragment. */
function startsAnother(piece: Call, current: Call): boolean {
  if (!piece.name || !current.name) return false;
  if (piece.name !== current.name || (piece.id && current.id && piece.id !== current.id)) return true;
  return piece.arguments.trimStart().startsWith("{") && isJsonObject(current.arguments);
}
