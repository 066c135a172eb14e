import { attachments, snapshots } from "./files.ts";
import { importers } from "./importers.ts";
import { bundles, erasures, events, links, packs } from "./journals.ts";
import { socket } from "./socket.ts";
import type { Target } from "./target.ts";
import { terminal } from "./terminal.ts";

export const TARGETS: Record<string, Target> = {
  terminal,
  packs,
  erasures,
  bundles,
  links,
  events,
  importers,
  socket,
  attachments,
  snapshots,
};
