// Opens a bridge's sessions, which may lie in several projects. Each project has its own configuration and plugins.
import { realpathSync } from "node:fs";
import { AnnalError, applySettings, checkSettings, projectRootOf, quietly, statOf } from "../../core/index.ts";
import type { Client, Launch, Placement } from "../../core/index.ts";
import type { Invocation, NewSession } from "./invocation.ts";
import { enterProject } from "../services/projects.ts";

export class BridgeSessions {
  private readonly byProject = new Map<string, Invocation>();
  /** Each session is always opened through the same invocation, since LevelDB's lock does not work within one process. */
  private readonly bySession = new Map<string, Invocation>();

  constructor(private readonly first: Invocation) {
    this.byProject.set(first.project, first);
  }

  async open(match = this.first.flags.session, placement: Placement = {}): Promise<Client> {
    const launch = this.launchOf(placement);
    if (match === undefined) return this.openCurrentOf(projectRootOf(launch.cwd), placement);
    const id = this.first.home.find(match);
    return this.through(launch, id, (invocation) => invocation.open(id, launch));
  }

  async openCurrentOf(owner: string, placement: Placement = {}): Promise<Client> {
    const launch = this.launchOf(placement);
    await enterProject(this.first.home, projectRootOf(launch.cwd));
    return this.through(launch, this.first.home.current(owner), (each) => each.openCurrentOf(owner, launch));
  }

  async create(options: Placement & NewSession = {}): Promise<Client> {
    const launch = this.launchOf(options);
    return this.through(launch, undefined, (invocation) => invocation.create(options, launch));
  }

  invocationOf(session: string): Invocation {
    return this.bySession.get(session) ?? this.first;
  }

  async close(): Promise<void> {
    const others = [...this.byProject.values()].filter((invocation) => invocation !== this.first);
    await Promise.all(others.map((invocation) => invocation.close()));
  }

  private launchOf({ cwd = this.first.cwd, flags = {} }: Placement): Launch {
    if (!quietly(() => statOf(cwd))?.isDirectory()) throw new AnnalError("usage", `${cwd} is not a directory.`);
    const folders = [...this.first.folders];
    return {
      cwd: realpathSync(cwd),
      folders,
      flags: applySettings(this.first.settings, checkSettings(flags)),
      attended: false,
    };
  }

  private async through(
    { cwd }: Launch,
    id: string | undefined,
    open: (invocation: Invocation) => Promise<Client>,
  ): Promise<Client> {
    const project = projectRootOf(cwd);
    const known = this.bySession.get(id ?? "") ?? this.byProject.get(project);
    const invocation = known ?? this.first.movedTo(cwd);
    if (id) this.bySession.set(id, invocation);
    if (!known) {
      this.byProject.set(project, invocation);
      await invocation
        .enterProject()
        .then(() => invocation.warnOfSetup())
        .catch((error: unknown) => {
          // The next attempt reads the configuration again, in case it was fixed.
          this.byProject.delete(project);
          this.bySession.delete(id ?? "");
          throw error;
        });
    }
    const client = await open(invocation);
    this.bySession.set(client.session, invocation);
    return client;
  }
}
