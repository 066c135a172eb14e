// Makes many mounts with one `mount --all`, in a namespace around the sandbox, which inherits them and cannot undo them.
// Bubblewrap reads the whole mount table again for each mount of its own, so its time grows with their number squared.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "../../lib/programs.ts";
import { makeSessionFolder, type SessionFolder } from "./scratch.ts";

/** Bubblewrap makes fewer mounts than this sooner than the further programs start. */
export const BULK = { fromMounts: 40 };
const PROBE_MS = 10_000;
const AS_ROOT = "--die-with-parent --unshare-user --uid 0 --gid 0 --cap-add ALL --dev-bind / /".split(" ");
const SCRIPT = '(exec -c "$1" --all --no-mtab --no-canonicalize --internal-only --fstab "$2") && exec "${@:3}"';

export interface Bulk {
  /** What to show, read-only, at each path. A folder comes before what is in it. */
  covers: { path: string; source: string }[];
  /** The folders that must keep their names, each before those in it. */
  pinned: string[];
}

/** Both fstab and the kernel's table write white space and backslashes in octal. */
const escaped = (path: string): string =>
  path.replace(/[\0- \\]/g, (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`);

/** `mount --all` passes over a path that is a mount point already, so such a path must be left to bubblewrap. */
export function mountPoints(): Set<string> {
  const paths = readFileSync("/proc/self/mountinfo", "utf8")
    .split("\n")
    .map((line) => line.split(" ")[4] ?? "");
  return new Set(
    paths.map((path) => path.replace(/\\(\d{3})/g, (_, code: string) => String.fromCharCode(parseInt(code, 8)))),
  );
}

export class BulkMounter {
  constructor(
    private readonly bwrap: string,
    private readonly bash: string,
    private readonly mount: string,
  ) {}

  /** The start of a command line, which bubblewrap's other arguments follow. It is good until `ended` aborts. */
  start({ covers, pinned }: Bulk, folder: SessionFolder, ended: AbortSignal): string[] {
    // The disk is shown read-only here while the mounts are made, and what is bound from it is read-only too.
    const disk = join(folder.path, "disk");
    mkdirSync(disk, { recursive: true });
    const bind = (source: string, path: string): string => `${escaped(disk + source)} ${escaped(path)} none rbind`;
    const lines = [
      ...covers.map(({ path, source }) => bind(source, path)),
      // A folder that is a mount point anywhere cannot be renamed.
      ...pinned.map((path) => bind(path, disk + path)),
      `annal ${escaped(disk)} tmpfs ro`,
    ];
    const table = join(folder.copies, randomUUID());
    writeFileSync(table, lines.map((line) => `${line} 0 0\n`).join(""), { mode: 0o400 });
    ended.addEventListener("abort", () => rmSync(table, { force: true }));
    const outer = [this.bwrap, ...AS_ROOT, "--ro-bind", "/", disk, "--"];
    // With these options, bash runs no start-up file and takes no function from the environment.
    const shell = [this.bash, "--norc", "-pc", SCRIPT, "bash", this.mount, table];
    return [...outer, ...shell, this.bwrap, "--uid", String(process.getuid!()), "--gid", String(process.getgid!())];
  }

  /** Whether a file is really covered, and a folder pinned. AppArmor may forbid it, and BusyBox's `mount` cannot. */
  async works(sandbox: string[]): Promise<boolean> {
    const folder = makeSessionFolder();
    try {
      const [path, source, pin] = ["a file", "copy", "pin"].map((name) => join(folder.temporary, name));
      writeFileSync(path!, "");
      writeFileSync(source!, "copy");
      mkdirSync(pin!);
      const bulk = { covers: [{ path: path!, source: source! }], pinned: [pin!] };
      const [program, ...args] = this.start(bulk, folder, new AbortController().signal);
      const check = ["/bin/sh", "-c", '[ -s "$1" ] && [ ! -w "$1" ] && ! rmdir "$2"', "sh", path!, pin!];
      args.push(...sandbox, "--bind", folder.temporary, folder.temporary, ...check);
      await promisify(execFile)(program!, args, { cwd: "/", env: { PATH: "/usr/bin:/bin" }, timeout: PROBE_MS });
      return true;
    } catch {
      return false;
    } finally {
      rmSync(folder.path, { recursive: true, force: true });
    }
  }
}

const trials = new Map<string, Promise<boolean>>();

/** Undefined where it does not work. `sandbox` has the arguments with which bubblewrap starts every command. */
export async function bulkMounter(folders: string[], sandbox: string[]): Promise<BulkMounter | undefined> {
  const [bwrap, bash, mount] = ["bwrap", "bash", "mount"].map((name) => findProgram(name, folders));
  if (!bwrap || !bash || !mount) return undefined;
  const mounter = new BulkMounter(bwrap, bash, mount);
  const key = [bwrap, bash, mount].join();
  if (!trials.has(key)) trials.set(key, mounter.works(sandbox));
  return (await trials.get(key)) ? mounter : undefined;
}
