// Puts tool calls together from their fragments, which servers number and name in many ways.
import type { Call, Entry } from "annal/plugin";
import { parseArguments, uniqueCallIds } from "../../lib/requests.ts";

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

  calls(earlier: Entry[]): Call[] {
    const callId = uniqueCallIds(earlier);
    return this.open.map(({ id, name, arguments: written }) => ({
      id: callId(id),
      name,
      arguments: written.trim() ? written : "{}",
    }));
  }
}

/** Some servers give every call the index 0, or none, and others repeat the name in each fragment. */
function startsAnother(piece: Call, current: Call): boolean {
  if (!piece.name || !current.name) return false;
  if (piece.name !== current.name || (piece.id && current.id && piece.id !== current.id)) return true;
  return piece.arguments.trimStart().startsWith("{") && parseArguments(current.arguments) !== undefined;
}
