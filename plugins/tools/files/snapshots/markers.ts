// While a command runs, a marker beside the copy says which turn it belongs to, so that a crash loses no way back.
import { readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { type PluginContext, quietly, writeAtomically } from "annal/plugin";
import type { Turn } from "../commit.ts";
import { type Marker, markerPath } from "./copies.ts";

export interface Marked {
  /** The folder that the copy is of. */
  tree: string;
  turn: Turn & { time?: number };
}

export function writeMarker(copy: string, kind: Marker["kind"], root: PluginContext, marked: Marked): Promise<void> {
  const sealed = root.sealerOf(root.session).seal(Buffer.from(JSON.stringify(marked)));
  return writeAtomically(markerPath(copy, { session: root.session, kind }), sealed, { mode: 0o600 });
}

export function readMarker(
  copy: string,
  kind: Marker["kind"],
  { session, sealerOf }: PluginContext,
): Marked | undefined {
  const read = (): Buffer => sealerOf(session).open(readFileSync(markerPath(copy, { session, kind })));
  return quietly(() => JSON.parse(read().toString()) as Marked);
}

export const removeMarker = (copy: string, marker: Marker): Promise<void> =>
  rm(markerPath(copy, marker), { force: true });
