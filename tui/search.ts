import { basename } from "node:path";
import { type SessionInfo, shortId } from "../core/index.ts";

const fold = (text: string): string => text.normalize().toLowerCase();

/** Returns the items that contain every word of the query. Those that match in their first text come first. */
export function search<Item>(items: readonly Item[], query: string, textsOf: (item: Item) => string[]): Item[] {
  const words = fold(query).split(/\s+/);
  const holdsAll = (text: string): boolean => words.every((word) => fold(text).includes(word));
  const found = items.filter((item) => holdsAll(textsOf(item).join(" ")));
  return found.toSorted((a, b) => Number(holdsAll(textsOf(b)[0]!)) - Number(holdsAll(textsOf(a)[0]!)));
}

export function matchingSessions(
  sessions: SessionInfo[],
  query: string,
  nameOf = ({ title, overview }: SessionInfo): string => title || (overview?.opening ?? ""),
): SessionInfo[] {
  return search(sessions, query, (info) => [
    nameOf(info),
    shortId(info.session),
    basename(info.project ?? ""),
    info.overview?.branch ?? "",
  ]);
}
