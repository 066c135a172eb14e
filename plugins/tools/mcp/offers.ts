// Decides which servers have their tools in the model's list, and which have them looked up.
import { byteLength } from "annal/plugin";
import type { Limits } from "./limits.ts";
import type { Server } from "./server.ts";
import type { ServerTool } from "./tool-list.ts";

export const MOST_OFFERS = 2000;

export interface Offer {
  server: Server;
  tool: ServerTool;
  /** The model has to look it up. */
  deferred: boolean;
}

/**
 * The smallest servers are listed, for as long as they fit whole. Nothing depends on which server started first, so that
 * the provider's cache holds between launches.
 */
export function offersOf(running: Server[], { maxTools, listKilobytes }: Limits): Offer[] {
  const sized = running.map((server) => ({ server, bytes: byteLength(JSON.stringify(server.list.tools)) }));
  sized.sort((a, b) => a.bytes - b.bytes || (a.server.definition.name < b.server.definition.name ? -1 : 1));
  const room = { tools: maxTools, bytes: listKilobytes * 1000 };
  return sized.flatMap(({ server, bytes }) => {
    const { tools } = server.list;
    const deferred = tools.length > room.tools || bytes > room.bytes;
    if (!deferred) Object.assign(room, { tools: room.tools - tools.length, bytes: room.bytes - bytes });
    return tools.map((tool) => ({ server, tool, deferred }));
  });
}
