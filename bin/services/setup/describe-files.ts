// Says what trusting a project's files would let run.
import { messageOf } from "../../../core/index.ts";
import { describeProjectServers } from "../../../plugins/tools/mcp/listing.ts";
import { PROJECT_FILE } from "../../../plugins/tools/mcp/sources.ts";
import type { Trust } from "./trust.ts";

function serversIn(trust: Trust): string[] {
  try {
    return describeProjectServers(trust.read(PROJECT_FILE)?.text ?? "");
  } catch (error) {
    return [messageOf(error)];
  }
}

/** One indented line for each file, and under `.mcp.json` one for each of its servers. */
export function describeFiles(trust: Trust, names: string[]): string[] {
  return names.flatMap((name) => [
    `  ${name}`,
    ...(name === PROJECT_FILE ? serversIn(trust) : []).map((line) => `    ${line}`),
  ]);
}
