// Writes the requests and replies behind some commits as Markdown. It only reads the repository.
import { join } from "node:path";
import { AnnalError, type Client, type ExportOptions, formatCount, plural, projectRootOf, shortId } from "annal/plugin";
import { blame, type Blamed, linesOf, MAX_BLAMED_BYTES } from "../../lib/blame.ts";
import { excerpt, shortList } from "../../lib/format.ts";
import { Git } from "../../lib/safe-git.ts";
import { type ChangedFile, changedFiles, type Commits, commitsNamed } from "./commits.ts";
import { momentOf } from "./format.ts";
import { codeSpan, literal, quoted, rewritten } from "./markdown-text.ts";

const MOST_FILES = 1000;
const NAMED_FILES = 20;
const HEADING_CHARACTERS = 72;

interface Section {
  origin: Blamed["origins"][number];
  models: Set<string>;
  files: Map<string, { added: number; removed: number }>;
}

class Sections {
  readonly byRequest = new Map<string, Section>();
  readonly unread = new Set<string>();
  /** The added lines that are not blank, and those of them that no request explains. */
  added = 0;
  unexplained = 0;

  async add(client: Client, git: Git, { tip, date }: Commits, file: ChangedFile): Promise<void> {
    const bytes = file.isGone ? Buffer.of() : await git.bytes(["cat-file", "blob", `${tip}:${file.name}`]);
    const text = bytes.toString().replace(/^\ufeff/, "");
    const lines = linesOf(text);
    const written = file.added.filter((line) => lines[line - 1]?.trim());
    const input = { path: join(git.root, file.name), text, until: date, removed: file.removed };
    const blamed =
      bytes.length > MAX_BLAMED_BYTES
        ? undefined
        : await blame(client, { ...input, explain: [file.added[0] ?? 1, file.added.at(-1) ?? 0] });
    for (const session of blamed?.unread ?? []) this.unread.add(session);
    this.added += written.length;
    for (const line of written) {
      const origin = blamed?.origins[blamed.lines[line - 1] ?? -1];
      if (origin) this.countsOf(origin, file.name).added++;
      else this.unexplained++;
    }
    for (const index of blamed?.removed ?? [])
      if (index !== null) this.countsOf(blamed!.origins[index]!, file.name).removed++;
  }

  private countsOf(origin: Section["origin"], name: string): { added: number; removed: number } {
    const key = `${origin.session} ${origin.message}`;
    const section: Section = this.byRequest.get(key) ?? { origin, models: new Set(), files: new Map() };
    this.byRequest.set(key, section);
    if (origin.model) section.models.add(origin.model);
    if (!section.files.has(name)) section.files.set(name, { added: 0, removed: 0 });
    return section.files.get(name)!;
  }
}

function printSection({ origin, models, files }: Section, at: number): string {
  const { prompt, reply, date, session, message } = origin;
  const { day, time } = momentOf(date);
  const heading = excerpt(prompt.trim().split("\n")[0]!.trim(), HEADING_CHARACTERS);
  const names = [...files].map(
    ([name, { added }]) => `${codeSpan(name)} (${added > 0 ? `+${formatCount(added)}` : "lines removed"})`,
  );
  const facts = [
    `${day}, ${time} UTC`,
    ...[...models].map(codeSpan),
    `message ${message} of session ${codeSpan(shortId(session))}`,
  ];
  const parts = [
    `### ${at + 1}. ${literal(heading).replace(/#$/, "\\#")}`,
    heading !== prompt.trim() && quoted(prompt),
    reply?.trim() && rewritten(reply),
    `Files: ${shortList(names, NAMED_FILES)}  \n${facts.join(" · ")}`,
  ];
  return parts.filter(Boolean).join("\n\n");
}

export async function writePullRequest(client: Client, options: ExportOptions): Promise<string> {
  if (!options.whole)
    throw new AnnalError("usage", "A pull request is chosen by --commits, and not by --from or --to.");
  const { cwd, folders } = await client.status();
  const git = await Git.at(projectRootOf(cwd), folders, "A pull request needs");
  const commits = await commitsNamed(git, options.commits);
  const files = await changedFiles(git, commits);
  if (files.length > MOST_FILES) {
    const cause = `${commits.name} changes ${plural(files.length, "file")}, and an export takes ${formatCount(MOST_FILES)}`;
    throw new AnnalError("input", `${cause}; name fewer commits with --commits.`);
  }
  const sections = new Sections();
  for (const file of files) await sections.add(client, git, commits, file);

  const { added, unexplained, unread } = sections;
  const sorted = [...sections.byRequest.values()].sort(
    (a, b) => Date.parse(a.origin.date) - Date.parse(b.origin.date) || a.origin.message - b.origin.message,
  );
  const summary = [
    sorted.length === 0
      ? "No request in the chat is known to have led to these changes."
      : `${plural(sorted.length, "request")} led to these changes.`,
    sorted.length > 0 &&
      unexplained > 0 &&
      `No request is known for ${formatCount(unexplained)} of the ${plural(added, "added line")}.`,
    unread.size > 0 && `${plural(unread.size, "session")} could not be read.`,
  ];
  return `${[`## How ${codeSpan(commits.name)} was made`, summary.filter(Boolean).join(" "), ...sorted.map(printSection)].join("\n\n")}\n`;
}
