// The numbers under which the index lists an event.
import type { SessionEvent } from "annal/plugin";
import { EDIT_EVENTS } from "../../lib/edit-events.ts";
import { bodyIf, changesAt, type Reader } from "./calls.ts";
import type { FileDiff, Hunk } from "./diffs.ts";
import { reportedIn } from "./edit.ts";
import { hashOf, shinglesOf, tokensOf } from "./tokens.ts";

/** One shingle in this many is listed, and the lowest few of each hunk. */
const SHINGLES = { oneIn: 8, lowest: 2, mostInFile: 512 };

/** The keys of a kind of event. Every other key is a hash, and is known by its lowest bit. */
export const KINDS = { request: 0, turnEnd: 2, undo: 4, edit: 6 };

export const keyOf = (hash: number): number => hash | 1;

export const isHash = (key: number): boolean => (key & 1) === 1;

/** A name without the steps up from the directory that the call was made in. */
export const bareName = (name: string): string => name.replace(/^(\.\.?\/)+/, "");

export const keyOfName = (name: string): number => keyOf(hashOf(`file ${bareName(name)}`));

export const keyOfChild = (session: string): number => keyOf(hashOf(`child ${session}`));

/** The keys of the text that a hunk leaves. */
export const shinglesAfter = ({ rows }: Hunk): number[] =>
  shinglesOf(rows.flatMap((row) => (row.startsWith("-") ? [] : tokensOf(row.slice(1))))).map(keyOf);

function keysOfFile({ from, to, hunks }: FileDiff): number[] {
  const sampled = hunks.flatMap((hunk) => {
    const sorted = Int32Array.from(shinglesAfter(hunk)).sort();
    return Array.from(sorted).filter((key, at) => at < SHINGLES.lowest || (key >>> 1) % SHINGLES.oneIn === 0);
  });
  const names = [from, to].flatMap((name) => (name === undefined ? [] : keyOfName(name)));
  return [...names, ...sampled.slice(0, SHINGLES.mostInFile)];
}

export function keysOf(reader: Reader, event: SessionEvent): number[] {
  const { type, body } = event;
  if (type === "message" && body.kind === "user") return body.imported ? [] : [KINDS.request];
  if (type === "turn.ended") return [KINDS.turnEnd];
  if (type === "child.started") return [keyOfChild(body.session)];
  if (bodyIf(EDIT_EVENTS.undo, event) ?? bodyIf(EDIT_EVENTS.redo, event)) return [KINDS.undo];
  const files = changesAt(reader, event)?.files ?? reportedIn(event).flatMap((edit) => edit.files);
  return files.length > 0 ? [KINDS.edit, ...new Set(files.flatMap(keysOfFile))] : [];
}
