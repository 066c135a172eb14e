// Finds the project's own files that hold an erased text. Annal does not change them, so the user has to.
import { execFile } from "node:child_process";
import { type EraseRequest, projectRootOf } from "../../../core/index.ts";
import { checkTexts, erasersOf } from "../../services/erase/target.ts";

const LONGEST_SEARCH_MS = 3000;
/** Ignored files are searched too, since that is where secrets are kept. The texts come on standard input. */
const ARGUMENTS = "--no-config --hidden --no-ignore -g !.git -g !node_modules -l -0 -F -f - .".split(" ");

/** ripgrep matches within a line, so of several lines only those are used that could not be there by chance. */
const linesOf = (text: string): string[] =>
  text.includes("\n") ? text.split("\n").filter((line) => /^\S{16,}$/.test(line)) : [text];

/** The paths from the project's root that a short search finds. There may be more. */
export async function filesHolding(request: EraseRequest, cwd: string): Promise<string[]> {
  const texts = checkTexts(request.texts ?? []);
  const lines = texts.flatMap(linesOf);
  if (lines.length === 0) return [];
  const { rgPath } = await import("@vscode/ripgrep");
  const output = await new Promise<string>((resolve) => {
    const options = { cwd: projectRootOf(cwd), timeout: LONGEST_SEARCH_MS };
    const { stdin } = execFile(rgPath, ARGUMENTS, options, (_error, found) => resolve(found));
    stdin?.on("error", () => {}).end(lines.join("\n"));
  });
  const { texts: erase } = erasersOf({ texts, messages: [] });
  const paths = output.split("\0").slice(0, -1);
  return paths.map((path) => erase(path.slice("./".length))).sort();
}
