// Puts text on the clipboard in every way that there is here, since no terminal says whether it took the text.
import { spawn } from "node:child_process";
import { findProgram } from "../../plugins/lib/programs.ts";
import { writeOut } from "./output.ts";

type Feed = (input: string | Buffer, name: string, ...args: string[]) => Promise<boolean>;

/** Resolves to false if the program is missing or fails. */
function run(program: string | undefined, args: string[], input: string | Buffer): Promise<boolean> {
  if (!program) return Promise.resolve(false);
  // pbcopy reads its input in the encoding of the locale.
  const env = { ...process.env, LC_ALL: "en_US.UTF-8" };
  return new Promise((resolve) => {
    // xclip and wl-copy leave a process that holds the text, which must outlive this terminal.
    const child = spawn(program, args, { stdio: ["pipe", "ignore", "ignore"], detached: true, env });
    child.on("error", () => resolve(false)).on("exit", (code) => resolve(code === 0));
    child.stdin.on("error", () => {}).end(input);
    child.unref();
  });
}

async function copyInSystem(text: string, feed: Feed): Promise<void> {
  const { SSH_CONNECTION, WSL_DISTRO_NAME, WAYLAND_DISPLAY, DISPLAY } = process.env;
  // Over SSH these two would fill the clipboard of a machine that the user is not at.
  if (!SSH_CONNECTION) {
    if (process.platform === "darwin" && (await feed(text, "pbcopy"))) return;
    if (WSL_DISTRO_NAME && (await feed(Buffer.from(text, "utf16le"), "clip.exe"))) return;
  }
  if (WAYLAND_DISPLAY && (await feed(text, "wl-copy", "--type", "text/plain"))) return;
  if (DISPLAY && !(await feed(text, "xclip", "-selection", "clipboard"))) await feed(text, "xsel", "-ib");
}

/** No program is taken from `folders`, where the agent can write. */
export function copy(text: string, folders: string[]): void {
  const feed: Feed = (input, name, ...args) => run(findProgram(name, folders), args, input);
  const { TMUX, TERM = "" } = process.env;
  const sequence = `\x1b]52;c;${Buffer.from(text).toString("base64")}\x07`;
  writeOut(sequence);
  // By default tmux drops a program's OSC 52, but sends its own for this command.
  if (TMUX) void feed(text, "tmux", "load-buffer", "-w", "-");
  // A tmux on the other side of SSH can only be asked to pass the sequence on.
  else if (TERM.startsWith("tmux")) writeOut(`\x1bPtmux;\x1b${sequence}\x1b\\`);
  void copyInSystem(text, feed);
}
