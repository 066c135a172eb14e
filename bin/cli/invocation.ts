// One launch of `annal`: where it runs, what it loads, and the sessions that it opens.
import { Console } from "node:console";
import { existsSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import {
  AnnalError,
  checkChoices,
  type Client,
  folderAt,
  Home,
  type Launch,
  maskSpans,
  messageOf,
  parseSetting,
  projectRootOf,
  resolvePath,
  type Session,
  SETTABLE,
  type Settings,
  type Setup,
  type Status,
  type Visibility,
} from "../../core/index.ts";
import { originOf } from "../../plugins/lib/worktree-records.ts";
import { serveWhileSuspended } from "../../tui/terminal/job-control.ts";
import { reserveStandardOutput } from "../../tui/terminal/output.ts";
import type { Role } from "../services/attach/protocol.ts";
import { isLocked, Sessions } from "../services/attach/sessions.ts";
import { allowWaking, areNeeded } from "../services/attach/waking.ts";
import { blameUncaught } from "../services/blamed.ts";
import { BUILT_INS } from "../services/built-ins.ts";
import { enterProject, offerOfLeftChat, otherCheckoutOf } from "../services/projects.ts";
import { type LoadedSetup, loadSetup, noticesOf } from "../services/setup/load.ts";
import { uncaughtErrorHandlers } from "./exit.ts";
import { print, tell } from "./output.ts";

export type CommonFlags = {
  session?: string;
  cwd?: string;
  "add-dir"?: string | string[];
  home?: string;
  yes?: boolean;
  json?: boolean;
} & { [Name in (typeof SETTABLE)[number]]?: string };

export interface NewSession {
  title?: string;
  visibility?: Visibility;
  noMemory?: true;
  /** It starts from the main chat's view, and reports to it. False is a clean start, also in a worktree. */
  side?: boolean;
}

function workingDirectory(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync(path);
  throw new AnnalError("usage", `--cwd must name a directory, and ${path} is none.`);
}

function settingsIn(flags: CommonFlags): Partial<Settings> {
  const fromEnvironment: CommonFlags = { model: process.env.ANNAL_MODEL, compactor: process.env.ANNAL_COMPACTOR };
  const changes = SETTABLE.map((name) => {
    if (flags[name] === "") throw new AnnalError("usage", `--${name} needs a value.`);
    const value = flags[name] ?? fromEnvironment[name];
    return value && value !== "default" ? parseSetting(name, value) : {};
  });
  return Object.assign({}, ...changes) as Partial<Settings>;
}

export class Invocation {
  /** Only `moveTo` changes these two. */
  cwd: string;
  project: string;
  /** Every chat that this launch opens shares the list, so `/add-dir` lasts until Annal is closed. */
  readonly folders: string[];
  /** Where warnings go. The screen takes them over while it is up. */
  warn: (text: string) => void = tell;
  /** A long-running command sets its role before it opens a session. */
  role: Role = "brief";
  readonly settings: Partial<Settings>;
  private readonly clients: Client[] = [];
  private reachable: Sessions | undefined;
  private openedHome: Home | undefined;
  private loaded: LoadedSetup | undefined;
  private loading: Promise<LoadedSetup> | undefined;

  private constructor(readonly flags: CommonFlags) {
    this.settings = settingsIn(flags);
    this.cwd = workingDirectory(flags.cwd ?? process.cwd());
    this.project = projectRootOf(this.cwd);
    const added = [flags["add-dir"] ?? []].flat();
    if (added.includes("")) throw new AnnalError("usage", "--add-dir needs a value.");
    this.folders = added.map((path) => folderAt(resolvePath(".", path)));
  }

  /** Closes whatever `command` opened, however it ends. */
  static async run(flags: CommonFlags, command: (invocation: Invocation) => Promise<void>): Promise<void> {
    const invocation = new Invocation(flags);
    try {
      await invocation.enterProject();
      await command(invocation);
    } finally {
      await invocation.close();
    }
  }

  /** Returns the same launch in another directory. The caller must close it. */
  movedTo(cwd: string): Invocation {
    return Object.assign(new Invocation({ ...this.flags, cwd }), { role: this.role });
  }

  /** Goes on in another checkout of the same repository. Chats that are open stay where they are. */
  async moveTo(cwd: string): Promise<void> {
    const origin = originOf(this.home.path, this.project);
    this.cwd = cwd;
    this.project = projectRootOf(cwd);
    if (originOf(this.home.path, this.project) !== origin) this.forgetSetup();
    await this.enterProject();
  }

  async close(): Promise<void> {
    const closed = Promise.all(this.clients.map((client) => client.close())).finally(() => this.reachable?.close());
    await closed.finally(() => this.loaded?.credentials.settled());
  }

  /** The home is created on first use, since `annal verify FILE` needs none. */
  get home(): Home {
    this.openedHome ??= new Home(this.homePath);
    return this.openedHome;
  }

  async enterProject(): Promise<void> {
    if (existsSync(join(this.homePath, "sessions"))) await enterProject(this.home, this.project);
  }

  /** Prints a command's result as JSON if `--json` was given, and otherwise as text. */
  print<Result>(result: Result, text: string | ((result: Result) => string)): Promise<void> {
    return print(this.flags.json ? JSON.stringify(result) : typeof text === "string" ? text : text(result));
  }

  setup(): Promise<LoadedSetup> {
    this.loading ??= this.load();
    return this.loading;
  }

  /** Returns a function that masks every secret that is known at the time of each call. */
  async mask(): Promise<(text: string) => string> {
    const setup = await this.setup();
    return (text) => maskSpans(text, setup.masker().find(text));
  }

  /** Makes the setup load again, after the project was trusted. */
  forgetSetup(): void {
    this.loading = undefined;
  }

  /** Warns of plugins and files that were not loaded. Commands that use plugins call it. */
  async warnOfSetup(): Promise<void> {
    for (const notice of noticesOf(await this.setup())) this.warn(notice);
  }

  async openExisting(): Promise<Client> {
    return this.open(this.existing());
  }

  /** Returns the session of `--session`, or else the project's current one. */
  chosen(): string | undefined {
    return this.named() ?? this.home.current(this.project);
  }

  /** Returns the chosen session, or else the project's latest. That is a guess, so do not use it to delete anything. */
  existing(): string {
    const latest = (): string | undefined =>
      this.home.list().find(({ project, parent }) => project === this.project && parent?.relation !== "child")?.session;
    const id = this.chosen() ?? latest();
    if (id) return id;
    throw new AnnalError(
      "not-found",
      offerOfLeftChat(this.home, this.project) ??
        "This project has no session yet; start one with `annal`, or name one with --session.",
    );
  }

  /** Returns the session's status, for a report that also makes sense without a session. */
  async statusIfAny(): Promise<Status | undefined> {
    if (this.flags.session === undefined && !this.home.current(this.project)) return undefined;
    try {
      return await (await this.openExisting()).status();
    } catch (error) {
      if (this.flags.session !== undefined) throw error;
      this.warn(`The session's own settings are left out: ${messageOf(error)}`);
      return undefined;
    }
  }

  /** Opens the session of `--session`, or else the project's current one, which is created if need be. */
  async openCurrent(visibility?: Visibility): Promise<Client> {
    const id = this.named();
    return id ? this.open(id) : this.openCurrentOf(this.project, this.newLaunch(), visibility);
  }

  /** `owner` is a project's root, or a bridge's key. */
  async openCurrentOf(owner: string, launch: Launch, visibility?: Visibility): Promise<Client> {
    const id = this.home.current(owner);
    if (id) return this.open(id, launch);
    return this.host(() => this.home.openCurrent(owner, visibility), launch).catch((error: unknown) => {
      if (!isLocked(error)) throw error;
      // Another process created the session first.
      return this.openCurrentOf(owner, launch, visibility);
    });
  }

  /** Opens a session as its host, or attaches to its host if it has one. */
  async open(id: string, launch = this.launchFor(id)): Promise<Client> {
    return this.keep(await (await this.sessions()).open(id, launch));
  }

  async create(
    { title = "", visibility = "private", noMemory, side }: NewSession,
    launch = this.newLaunch(),
  ): Promise<Client> {
    const created = { visibility, noMemory, side, title: (await this.mask())(title).trim() || undefined };
    return this.host(() => this.home.create(this.project, created), launch);
  }

  async sessions(): Promise<Sessions> {
    const setup = await this.setup();
    checkChoices(setup, this.settings);
    serveWhileSuspended({ allowWaking, areNeeded });
    this.reachable ??= new Sessions(setup, this.role);
    return this.reachable;
  }

  readonly visit: Setup["visit"] = async (visit, work) => (await this.sessions()).visit(visit, work);

  /** Makes a session this project's chat. */
  async makeCurrent(session: string): Promise<void> {
    await (await import("../services/switch-chat.ts")).switchChat(this, session);
  }

  newLaunch(): Launch {
    const { cwd, folders } = this;
    return { cwd, folders, flags: { ...this.settings }, attended: false, leaves: this.role === "brief" };
  }

  private launchFor(id: string): Launch {
    return { ...this.newLaunch(), cwd: otherCheckoutOf(this.home, id, this.project) ?? this.cwd };
  }

  private get homePath(): string {
    return resolvePath(".", this.flags.home || process.env.ANNAL_HOME || "~/.annal");
  }

  private named(): string | undefined {
    return this.flags.session === undefined ? undefined : this.home.find(this.flags.session);
  }

  private async host(openSession: () => Promise<Session>, launch: Launch): Promise<Client> {
    const sessions = await this.sessions();
    return this.keep(await sessions.host(await openSession(), launch));
  }

  private keep(client: Client): Client {
    this.clients.push(client);
    return client;
  }

  private async load(): Promise<LoadedSetup> {
    // Standard output is for results, whatever a plugin or library logs.
    globalThis.console = new Console(process.stderr);
    reserveStandardOutput(true);
    uncaughtErrorHandlers.add(this.blamePlugin);
    this.loaded = await loadSetup({ home: this.home, project: this.project, builtIns: BUILT_INS, tell });
    return this.loaded;
  }

  /** An error from a plugin's timer or promise never ends the chat. */
  private readonly blamePlugin = (error: unknown): boolean => {
    const blamed = blameUncaught(this.loaded?.registry, error);
    if (blamed) this.warn(blamed.message);
    return blamed !== undefined;
  };
}
