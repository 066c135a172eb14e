import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AnnalError, decodeText } from "../../core/index.ts";

/** The caller must release the terminal first. Returns the text as the user saved it. */
export async function editExternally(draft: string): Promise<string> {
  const editor = process.env.VISUAL || process.env.EDITOR || "vi";
  const folder = await mkdtemp(join(tmpdir(), "annal-"));
  const file = join(folder, "message.md");
  await writeFile(file, draft);
  // The variable is a command with its flags, as for git. The file's name is passed apart from it.
  const child = spawn("/bin/sh", ["-c", `${editor} "$1"`, "sh", file], { stdio: "inherit" });
  const [status] = (await once(child, "exit")) as [number | null];
  // A file that cannot be decoded is not deleted, so its text is not lost.
  const text = status === 0 ? decodeText(await readFile(file), file) : undefined;
  await rm(folder, { recursive: true, force: true });
  if (text !== undefined) return text.replaceAll("\r\n", "\n").trimEnd();
  const cause =
    status === 127 ? "was not found; set $VISUAL or $EDITOR" : "ended with an error, so the draft is unchanged";
  throw new AnnalError("input", `The editor (${editor}) ${cause}.`);
}
