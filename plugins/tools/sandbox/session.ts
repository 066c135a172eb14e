// Starts the sandboxed commands of one session and its children, which share a temporary folder and a network.
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import type {
  CommandRequest,
  ProcessEnding,
  ProcessSpec,
  SandboxContext,
  SandboxDecision,
  SandboxProcessContext,
} from "annal/plugin";
import { decide } from "./decide.ts";
import { coversHost, hostGrant, readGrants } from "../../lib/sandbox-grants.ts";
import { layOut } from "./layout.ts";
import { NewFiles } from "./new-files.ts";
import { Project } from "./project.ts";
import { Proxy } from "./proxy.ts";
import { cacheFor, makeSessionFolder, scratchVariables, type SessionFolder } from "./scratch.ts";
import { HIDDEN, MaskedCopies, withoutSecrets } from "./secrets.ts";
import type { Enclosure } from "./system.ts";
import { system } from "./this-system.ts";

/** How programs report the sandbox's limits, and what the model can do about each. */
const SIGNS: [RegExp, string][] = [
  [
    /read-only file system|\bEROFS\b|resource busy|operation not permitted|readonly database/i,
    "The sandbox may have stopped a write; `needs` can ask for `write` or `git`.",
  ],
  [
    /could not resolve|name resolution|network is unreachable|\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b/i,
    "The sandbox has no network but its HTTP proxy; a program that ignores the proxy `needs` `outside`.",
  ],
  [
    /connection refused|\bECONNREFUSED\b|(failed to|couldn't|cannot) connect/i,
    "The sandbox has its own localhost; for a server of the user's, `needs` can ask for `hosts` such as localhost:5432.",
  ],
  [
    /\b(E401|ENEEDAUTH|401 Unauthorized)\b/,
    "The sandbox hides the user's logins; a command that uses one `needs` `outside`.",
  ],
];

interface Opened {
  folder: SessionFolder;
  copies: MaskedCopies;
  enclosure: Enclosure;
}

function withGitSettings(env: ProcessSpec["env"], settings: Record<string, string>): ProcessSpec["env"] {
  let count = Number(env.GIT_CONFIG_COUNT) || 0;
  const numbered = Object.entries(settings).map(([key, value]) => ({
    [`GIT_CONFIG_KEY_${count}`]: key,
    [`GIT_CONFIG_VALUE_${count++}`]: value,
  }));
  return Object.assign({}, env, ...numbered, { GIT_CONFIG_COUNT: String(count) }) as ProcessSpec["env"];
}

export class SandboxSession {
  private readonly project = new Project();
  private readonly proxy = new Proxy();
  private opened: Promise<Opened> | undefined;
  /** The lines that the sandbox has stopped. */
  private readonly stopped = new Set<string>();
  /** The user is not asked about these hosts again, unless a call names one. */
  private readonly refusedHosts = new Set<string>();
  /** One for each background command that is running. */
  private readonly watching = new Set<NewFiles>();

  async decide(command: CommandRequest, context: SandboxContext): Promise<SandboxDecision> {
    // This command may run git outside the sandbox, and would take what a running one has made for the user's own.
    for (const newFiles of this.watching) await newFiles.checkRunnable();
    return decide(command, context, this.project, this.stopped);
  }

  async wrap(spec: ProcessSpec, context: SandboxProcessContext): Promise<ProcessSpec> {
    const { folder, copies, enclosure } = await this.open(context);
    const running = new AbortController();
    const blocked = new Set<string>();
    const guarded = await layOut(context, this.project, copies);
    const newFiles = new NewFiles(guarded, context);
    if (context.purpose === "background") this.watching.add(newFiles);
    context.onExit(async (ending) => {
      running.abort();
      this.watching.delete(newFiles);
      return [await newFiles.finish(), this.explain(ending, blocked, context)].filter(Boolean).join(" ") || undefined;
    });

    const hosts = [...readGrants(context.grants).hosts, ...(context.confinement.hosts ?? [])];
    const mayReach = this.gate(hosts, blocked, context, running.signal);
    const cache = cacheFor(context.cwd);
    const env = {
      ...withGitSettings(withoutSecrets(spec.env, context), guarded.gitSettings),
      ...scratchVariables(enclosure.temporary, cache),
      ...this.proxy.admit({ mayReach, env: process.env }, enclosure.proxyPort, running.signal),
    };
    const { layout } = guarded;
    layout.hidden.push(folder.path);
    if (cache) layout.writable.push(cache);
    if (context.purpose === "background") enclosure.publish(running.signal, (text) => context.notify(text));
    const ports = hosts.flatMap((host) => /^localhost:(\d+)$/.exec(host)?.[1] ?? []).map(Number);
    return enclosure.wrap({ ...spec, env }, layout, ports, running.signal);
  }

  async close(): Promise<void> {
    const opened = await this.opened?.catch(() => undefined);
    opened?.enclosure.close();
    if (opened) await rm(opened.folder.path, { recursive: true, force: true }).catch(() => {});
  }

  /** Opens it again if its process was ended, or its folder was cleared away. */
  private async open(context: SandboxContext): Promise<Opened> {
    const { opened } = this;
    const known = await opened?.catch(() => undefined);
    // A child may have opened it meanwhile.
    if (opened !== this.opened) return this.open(context);
    if (known?.enclosure.isOpen && existsSync(known.folder.copies)) return known;
    known?.enclosure.close();
    const folder = makeSessionFolder();
    this.opened = system
      .open(folder, context.folders, (socket) => this.proxy.accept(socket))
      .then(
        (enclosure) => ({ folder, enclosure, copies: new MaskedCopies(folder.copies) }),
        (error: unknown) => rm(folder.path, { recursive: true }).then(() => Promise.reject(error)),
      );
    return this.opened;
  }

  /** Says whether a command may reach a host. Its connection waits while the user is asked, so nothing half runs. */
  private gate(
    hosts: string[],
    blocked: Set<string>,
    context: SandboxProcessContext,
    ended: AbortSignal,
  ): (host: string) => Promise<boolean> {
    const answers = new Map<string, Promise<boolean>>();
    const ask = async (host: string): Promise<boolean> => {
      // A background command may connect at any time, when a question would come out of the blue.
      const mayAsk = context.purpose === "command" && context.attended && !this.refusedHosts.has(host);
      const isAllowed =
        mayAsk && (await context.request(hostGrant(host), `Allow this command to reach ${host}?`, ended));
      if (isAllowed) return true;
      if (mayAsk && !ended.aborted && !context.signal.aborted) this.refusedHosts.add(host);
      if (context.purpose === "background") context.notify(`The sandbox kept a background command from ${host}.`);
      blocked.add(host);
      return false;
    };
    return async (host) => {
      if (hosts.some((allowed) => coversHost(allowed, host))) return true;
      if (!answers.has(host)) answers.set(host, ask(host));
      return answers.get(host)!;
    };
  }

  private explain(
    { failed, output }: ProcessEnding,
    blocked: Set<string>,
    { call, confinement }: SandboxProcessContext,
  ): string {
    // A pipeline succeeds although a command in it has failed.
    const signs = failed || /: Read-only file system/.test(output) ? SIGNS.filter(([sign]) => sign.test(output)) : [];
    const notes = signs.map((sign) =>
      sign === SIGNS[0] && confinement.readOnly ? "The project is read-only for this command." : sign[1],
    );
    for (const host of blocked) {
      notes.push(
        this.refusedHosts.has(host)
          ? `The user refused ${host}.`
          : `The sandbox blocked ${host}; \`needs\` can ask for it in \`hosts\`.`,
      );
    }
    if (notes.length > 0) {
      this.stopped.add(call!.command!.line);
      notes.push("The command may have run in part, so repeat only what failed.");
    }
    if (output.includes(HIDDEN))
      notes.push(`"${HIDDEN}" stands for a secret, which only a command run \`outside\` gets.`);
    return notes.join(" ");
  }
}
