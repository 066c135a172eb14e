// Finds what a check complains of now and did not before, in any program's format.

/** A line that quotes or underlines the source belongs to the complaint above it. The source may have changed. */
const EXCERPT = /^\s*(?:(?:>\s*)?(?:\d+\s*)?[|│·]|-->|╭|╰|[~^]+\s*$)/;
/** A total, and the shell's own note of the exit status. */
const TOTAL = /^\W*(?:found |all )?\d+ (?:error|warning|problem|issue)s?\b|^\[Exit status \d+\.\]$/i;
const NUMBER = /\b\d+(?:\.\d+)?(?:m?s)?\b/g;

interface Complaint {
  /** The line with no indent above an indented one, which often names the file. */
  heading: string;
  line: string;
  excerpt: string[];
}

function complaintsIn(output: string): Complaint[] {
  const complaints: Complaint[] = [];
  let heading = "";
  for (const line of output.split("\n").filter((each) => each.trim() && !TOTAL.test(each))) {
    const isIndented = /^\s/.test(line);
    if (EXCERPT.test(line) && complaints.length > 0) complaints.at(-1)!.excerpt.push(line);
    else {
      complaints.push({ heading: isIndented ? heading : "", line, excerpt: [] });
      if (!isIndented) heading = line;
    }
  }
  return complaints;
}

/** An edit moves the lines below it, so numbers do not tell complaints apart. */
const kindOf = ({ heading, line }: Complaint): string =>
  `${heading}\n${line}`.replace(NUMBER, "0").replace(/[ \t]+/g, " ");
const placeOf = ({ line, excerpt }: Complaint): string => `${line} ${excerpt[0] ?? ""}`;

function byKind(complaints: Complaint[]): Map<string, Complaint[]> {
  const groups = new Map<string, Complaint[]>();
  for (const complaint of complaints) {
    const kind = kindOf(complaint);
    if (groups.has(kind)) groups.get(kind)!.push(complaint);
    else groups.set(kind, [complaint]);
  }
  return groups;
}

/** Empty if there is none. Where a new complaint cannot be told from old ones that have moved, all of those are given. */
export function newComplaints(before: string, after: string): string {
  const [old, all] = [byKind(complaintsIn(before)), complaintsIn(after)];
  const added = new Set<Complaint>();
  let moved = 0;
  for (const [kind, now] of byKind(all)) {
    const earlier = old.get(kind) ?? [];
    if (now.length <= earlier.length) continue;
    const places = new Set(earlier.map(placeOf));
    const elsewhere = now.filter((each) => !places.has(placeOf(each)));
    const shown = elsewhere.length >= now.length - earlier.length ? elsewhere : now;
    for (const each of shown) added.add(each);
    moved += shown.length - (now.length - earlier.length);
  }
  const lines: string[] = [];
  let above = "";
  for (const { heading, line, excerpt } of all.filter((each) => added.has(each))) {
    if (heading && heading !== above) lines.push(heading);
    above = heading || line;
    lines.push([line, ...excerpt].join("\n"));
  }
  if (moved > 0) lines.push(`[Of those that read alike, ${moved} ${moved === 1 ? "was" : "were"} there before.]`);
  return lines.join("\n");
}
