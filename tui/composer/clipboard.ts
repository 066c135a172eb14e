// Reads the system's clipboard through the program that each system has for it.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { AnnalError, codeOf, MAX_ATTACHED_BYTES } from "../../core/index.ts";

const TIMEOUT_MS = 10_000;
const TYPES = ["image/png", "image/jpeg", "image/webp", "image/gif", "image/bmp", "image/tiff"];

export type Clipped = { picture: Buffer; ending: string } | { text: string };

interface Reader {
  read(): Promise<Clipped>;
  /** The package that has its program. */
  from?: string;
}

/** Empty if the program fails, as each does when the clipboard holds nothing of the kind. */
async function outputOf(program: string, ...args: string[]): Promise<Buffer> {
  // Two of the programs print a picture as text, at up to twice its size.
  const options = { encoding: "buffer", timeout: TIMEOUT_MS, maxBuffer: 2 * MAX_ATTACHED_BYTES + 100 } as const;
  try {
    return (await promisify(execFile)(program, args, options)).stdout;
  } catch (error) {
    if (codeOf(error) === "ENOENT") throw error;
    if (codeOf(error) !== "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") return Buffer.alloc(0);
    throw new AnnalError("input", `The clipboard holds over ${MAX_ATTACHED_BYTES / 1e6} MB; copy something smaller.`);
  }
}

/** Wayland and X11 list the types on offer. A file manager offers the addresses of the files that were copied. */
async function byType(list: () => Promise<Buffer>, get: (type?: string) => Promise<Buffer>): Promise<Clipped> {
  const offered = (await list()).toString().split(/\s+/);
  const type = TYPES.find((each) => offered.includes(each));
  if (type) return { picture: await get(type), ending: type.slice("image/".length) };
  return { text: (await get(offered.find((each) => each === "text/uri-list"))).toString() };
}

const WAYLAND: Reader = {
  from: "wl-clipboard",
  read: () =>
    byType(
      () => outputOf("wl-paste", "--list-types"),
      (type = "text") => outputOf("wl-paste", "--no-newline", "--type", type),
    ),
};

const xclip = (type = "UTF8_STRING"): Promise<Buffer> => outputOf("xclip", "-selection", "clipboard", "-t", type, "-o");
const X11: Reader = { from: "xclip", read: () => byType(() => xclip("TARGETS"), xclip) };

const MACOS: Reader = {
  async read() {
    const script = async (source: string): Promise<string> => (await outputOf("osascript", "-e", source)).toString();
    // For a file that was copied in the Finder, the picture on the clipboard is only its icon.
    if ((await script("clipboard info")).includes("furl")) {
      return { text: (await script("POSIX path of (the clipboard as «class furl»)")).trim() };
    }
    const hex = /PNGf(\w+)/.exec(await script("the clipboard as «class PNGf»"))?.[1];
    return hex ? { picture: Buffer.from(hex, "hex"), ending: "png" } : { text: (await outputOf("pbpaste")).toString() };
  },
};

const WINDOWS_PICTURE = `$p = Get-Clipboard -Format Image; if ($p) { $s = New-Object IO.MemoryStream;
  $p.Save($s, [Drawing.Imaging.ImageFormat]::Png); [Convert]::ToBase64String($s.ToArray()) }`;

const WSL: Reader = {
  async read() {
    const base64 = (await outputOf("powershell.exe", "-NoProfile", "-Command", WINDOWS_PICTURE)).toString().trim();
    return base64 ? { picture: Buffer.from(base64, "base64"), ending: "png" } : { text: "" };
  },
};

function readers(): Reader[] {
  if (process.platform === "darwin") return [MACOS];
  const { WAYLAND_DISPLAY, DISPLAY, WSL_DISTRO_NAME } = process.env;
  return [WSL_DISTRO_NAME && WSL, WAYLAND_DISPLAY && WAYLAND, DISPLAY && X11].filter((reader) => !!reader);
}

export async function readClipboard(): Promise<Clipped> {
  const missing: string[] = [];
  let isEmpty = false;
  for (const { read, from } of readers()) {
    try {
      const clipped = await read();
      if ("picture" in clipped ? clipped.picture.length > 0 : clipped.text) return clipped;
      isEmpty = true;
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
      if (from) missing.push(from);
    }
  }
  const instead = "save the picture and name it with @";
  if (isEmpty) throw new AnnalError("input", "The clipboard holds no picture; copy one, and paste again.");
  if (missing[0]) throw new AnnalError("input", `To paste a picture, install ${missing[0]}, or ${instead}.`);
  throw new AnnalError("input", `This terminal has no clipboard that Annal can read, as over SSH; ${instead}.`);
}
