// The sandbox on Linux.
import { execFile, type PromiseWithChild } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { messageOf, oneLine, quietly } from "annal/plugin";
import { findProgram } from "../../lib/programs.ts";
import { BULK, bulkMounter, type BulkMounter, mountPoints } from "./bulk-mounts.ts";
import { mountsFor, ROOT_MOUNTS } from "./mounts.ts";
import { Network, OWN_NETWORK } from "./network.ts";
import type { System } from "./system.ts";

const ISOLATION = "--die-with-parent --unshare-user --unshare-pid --unshare-ipc --cap-drop ALL".split(" ");
const PROBE_MS = 10_000;
const ENV = "/usr/bin/env";

const INSTALLERS = {
  "apt-get": "apt-get install",
  dnf: "dnf install",
  pacman: "pacman -S",
  zypper: "zypper install",
  apk: "apk add",
};
/** Ubuntu ships this profile, which lets bubblewrap make namespaces, but does not load it. */
const LOAD_PROFILE =
  "sudo apt-get install apparmor-profiles && sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict " +
  "/etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict";

const kernelSetting = (name: string): string | undefined =>
  quietly(() => readFileSync(`/proc/sys/${name.replace(".", "/")}`, "utf8").trim());

function toInstall(name: string): string {
  const found = Object.entries(INSTALLERS).find(([program]) =>
    ["/usr/bin", "/sbin"].some((folder) => existsSync(`${folder}/${program}`)),
  );
  return found ? `run \`sudo ${found[1]} ${name}\`` : `install the package ${name}`;
}

function toAllowNamespaces(): string {
  if (kernelSetting("kernel.apparmor_restrict_unprivileged_userns") === "1") return `run \`${LOAD_PROFILE}\``;
  if (kernelSetting("kernel.unprivileged_userns_clone") === "0")
    return "run `sudo sysctl kernel.unprivileged_userns_clone=1`";
  if (kernelSetting("user.max_user_namespaces") === "0") return "run `sudo sysctl user.max_user_namespaces=15000`";
  return "allow user namespaces, as Docker does with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`";
}

const run = (program: string, ...args: string[]): PromiseWithChild<unknown> =>
  promisify(execFile)(program, args, { cwd: "/", env: { PATH: "/usr/bin:/bin" }, timeout: PROBE_MS });

const entering = (pid: number | string): string[] => ["-t", String(pid), "-U", "-n", "--preserve-credentials"];

/**
 * Starts a command as every later one will start: in a sandbox inside another process's network. One shell starts both
 * processes, so the trial goes on while Annal is busy. It prints a line when the network is no longer needed.
 */
async function tryOut(bwrap: string, nsenter: string): Promise<void> {
  const keep = `"$1" ${OWN_NETWORK.join(" ")} /bin/sh -c 'echo $$; read -r _'`;
  const enter = `"$2" ${entering('"$pid"').join(" ")} "$1" ${[...ISOLATION, ...ROOT_MOUNTS].join(" ")} /bin/sh -c :`;
  const script = `${keep} | { read -r pid && ${enter}; status=$?; echo; exit $status; }`;
  const trial = run("/bin/sh", "-c", script, "sh", bwrap, nsenter);
  try {
    await Promise.race([once(trial.child.stdout!, "data"), trial]);
  } finally {
    trial.child.stdin!.on("error", () => {}).end("\n");
  }
  await trial;
}

/** The trial of each copy of bubblewrap. One that failed is tried again, as it may have been mended. */
const trials = new Map<string, Promise<void>>();

const mounterFor = (folders: string[]): Promise<BulkMounter | undefined> =>
  bulkMounter(folders, [...ISOLATION, ...ROOT_MOUNTS]);

export const bubblewrap: System = {
  async problem(folders) {
    const bwrap = findProgram("bwrap", folders);
    if (!bwrap) return `bubblewrap is not installed; ${toInstall("bubblewrap")}.`;
    const nsenter = findProgram("nsenter", folders);
    if (!nsenter) return `nsenter is not installed; ${toInstall("util-linux")}.`;
    if (!trials.has(bwrap)) trials.set(bwrap, tryOut(bwrap, nsenter));
    try {
      await trials.get(bwrap);
      return undefined;
    } catch (error) {
      trials.delete(bwrap);
      const said = oneLine((error as { stderr?: string }).stderr || messageOf(error)).trim();
      return `bubblewrap fails (${said}); ${toAllowNamespaces()}.`;
    }
  },

  guardsInBulk: async (folders) => (await mounterFor(folders)) !== undefined,

  async open(folder, folders, onProxyClient) {
    const [bwrap, nsenter] = ["bwrap", "nsenter"].map((name) => findProgram(name, folders)) as [string, string];
    const [network, passesSignals] = await Promise.all([
      Network.open(bwrap, folder.path, onProxyClient),
      // BusyBox's env has no such option.
      run(ENV, "--ignore-signal=TERM", "/bin/sh", "-c", ":").then(
        () => true,
        () => false,
      ),
    ]);
    // Bubblewrap would die of SIGTERM and take the command with it, before git could remove its lock file.
    const [outer, inner] = passesSignals
      ? [
          [ENV, "--ignore-signal=TERM"],
          [ENV, "--default-signal=TERM"],
        ]
      : [[], []];
    return {
      temporary: "/tmp",
      proxyPort: network.proxyPort,
      get isOpen() {
        return network.isOpen;
      },
      async wrap({ command, args, cwd, env }, layout, ports, ended) {
        await Promise.all(ports.map((port) => network.passOut(port, ended)));
        const enter = [nsenter, ...entering(network.pid)];
        const count = layout.readOnly.length + layout.replaced.size + layout.pinned.length;
        const mounter = count >= BULK.fromMounts ? await mounterFor(folders) : undefined;
        const { mounts, bulk } = mountsFor(layout, folder.temporary, env, mounter && mountPoints());
        const start = mounter?.start(bulk, folder, ended) ?? [bwrap];
        const confine = [...start, ...ISOLATION, ...mounts, "--chdir", cwd, "--"];
        const [first, ...rest] = [...outer, ...enter, ...confine, ...inner, command, ...args];
        return { command: first!, args: rest, cwd, env };
      },
      publish: (ended, tell) => network.publish(ended, tell),
      close: () => network.close(),
    };
  },
};
