// One run of a server, from its start to its end. Its failures are reported to the user, and never thrown.
import { isDeepStrictEqual } from "node:util";
import { afterRunningFor, type JsonObject, messageOf, type PluginApi, type PluginContext, quietly } from "annal/plugin";
import { ellipsized } from "../../lib/format.ts";
import type { Capability, Connection, Watcher } from "./connection.ts";
import type { Definition } from "./definition.ts";
import { ChangedCode, NeedsLogin } from "./failures.ts";
import { type Launch, launchOf, whyUnset } from "./launch.ts";
import type { Limits } from "./limits.ts";
import { StoredLogin } from "./logins.ts";
import { hideSecrets, secretsOf } from "./secrets.ts";
import { readToolList, type ToolList } from "./tool-list.ts";

const RELIST_MS = 3000;
const LIST_MS = 10_000;
const TAIL = { lines: 8, characters: 300 };
const ERROR_BYTES = 4000;
/** Stack frames are dropped, since they would push out the line that names the cause. */
const STACK_FRAME = /^\s+at \S/;

/** What the servers of one session share. */
export interface Surroundings {
  limits: Limits;
  context: PluginContext;
  credentials: PluginApi["credentials"];
}

export class Server {
  state: "starting" | "running" | "failed" | "stopped" = "starting";
  list: ToolList = { tools: [], leftOut: [] };
  prompts: JsonObject[] = [];
  /** Why it failed, with the end of its standard error. It is for the user, and never journaled. */
  failure: string | undefined;
  needsLogin = false;
  /** Resolves when it is no longer starting. */
  readonly started: Promise<void>;
  /** Resolves when `prompts` is up to date, or cannot be. */
  promptsListed: Promise<void> = Promise.resolve();
  /** The time until which a turn waits for the server to start. */
  awaitedUntil: number;
  /** For a failure that may pass by itself, as a network's does, the time from which to try again. */
  retryAt = Infinity;
  private readonly launch: Launch;
  private readonly secrets: string[];
  private readonly login: StoredLogin | undefined;
  private readonly loginId: string | undefined;
  private connection: Connection | undefined;
  private areToolsStale = false;
  private relisting: Promise<void> | undefined;
  private arePromptsDue = false;
  private resourceLists: Promise<JsonObject[]> | undefined;

  /** `onChange` hears of each new state, list of tools or list of prompts. */
  constructor(
    readonly definition: Definition,
    private readonly cwd: string,
    private readonly around: Surroundings,
    private readonly onChange: () => void,
  ) {
    const { limits, credentials } = around;
    this.awaitedUntil = performance.now() + limits.waitSeconds * 1000;
    this.launch = launchOf(definition, cwd);
    this.secrets = secretsOf(definition);
    this.login = "url" in this.launch ? new StoredLogin(credentials, definition.name, this.launch.url) : undefined;
    this.loginId = this.currentLoginId();
    const late = (): void => this.fail(new Error(`it gave no answer in ${limits.startSeconds} s`));
    const stopTimer = afterRunningFor(limits.startSeconds * 1000, late);
    this.started = this.start()
      .catch((error: unknown) => this.fail(error))
      .finally(stopTimer);
  }

  /** Whether it was started as it would be for the current message, whose terminal or login may be another. */
  matchesLaunch(cwd: string): boolean {
    return isDeepStrictEqual(this.launch, launchOf(this.definition, cwd)) && this.loginId === this.currentLoginId();
  }

  /** Lists the tools again if the server has said that they changed. If that fails, the old list stays. */
  async relist(): Promise<void> {
    if (this.state === "running" && this.areToolsStale && !this.relisting) {
      this.relisting = this.readTools(AbortSignal.timeout(RELIST_MS))
        .then(this.onChange, () => {})
        .finally(() => (this.relisting = undefined));
    }
    await this.relisting;
  }

  /** Its resources, and then its templates of resources. They are read when first needed. */
  resources(): Promise<JsonObject[]> {
    if (this.state !== "running") return Promise.resolve([]);
    const read = (name: "resources" | "resourceTemplates"): Promise<JsonObject[]> =>
      this.connection!.list(name, AbortSignal.timeout(LIST_MS));
    // Many servers that have resources lack the method for templates.
    this.resourceLists ??= Promise.all([read("resources"), read("resourceTemplates").catch(() => [])]).then(
      (lists) => lists.flat(),
      (error: unknown) => {
        this.resourceLists = undefined;
        throw new Error(`The server did not list its resources: ${this.shown(messageOf(error))}`);
      },
    );
    return this.resourceLists;
  }

  /** The caller must pass what it shows of the result through `hide`. */
  async request(method: string, params: JsonObject, { signal, progress }: Watcher): Promise<JsonObject> {
    if (this.state !== "running") throw new Error("The server has stopped, so the call did not run.");
    const watcher = { signal, progress: (text: string) => progress?.(this.hide(text)) };
    return this.connection!.request(method, params, this.around.limits.callSeconds, watcher).catch((error: unknown) => {
      throw new Error(ellipsized(this.hide(messageOf(error)), ERROR_BYTES));
    });
  }

  hide(text: string): string {
    return hideSecrets([...this.secrets, ...Object.values(quietly(() => this.login?.read()?.secrets) ?? {})], text);
  }

  async stop(): Promise<void> {
    this.state = "stopped";
    await this.connection?.transport.close();
  }

  private currentLoginId(): string | undefined {
    return quietly(() => this.login?.read()?.details.id);
  }

  private async start(): Promise<void> {
    const { Connection } = await import("./connection.ts");
    const { unset, ...launch } = structuredClone(this.launch);
    if (unset.length > 0) throw new Error(whyUnset(unset));
    const { requireKnownCode } = await import("./project-code.ts");
    const { home, folders } = this.around.context;
    await requireKnownCode(this.definition, { home, folders, cwd: this.cwd });
    const target =
      "url" in launch ? { ...launch, login: this.login! } : await this.around.context.wrapProcess(launch, "server");
    if (this.state !== "starting") return;
    this.connection = new Connection(target, {
      onFault: (fault) => this.fail(new Error(fault)),
      onListChanged: (capability) => this.noteChange(capability),
    });
    await this.connection.connect();
    this.noteChange("prompts");
    await this.readTools();
    if (this.state !== "starting") return;
    this.state = "running";
    this.onChange();
  }

  private noteChange(capability: Capability): void {
    if (capability === "tools") this.areToolsStale = true;
    if (capability === "resources") this.resourceLists = undefined;
    if (capability !== "prompts" || this.arePromptsDue || !this.connection!.has("prompts")) return;
    this.arePromptsDue = true;
    this.promptsListed = this.promptsListed.then(() => this.readPrompts()).catch(() => {});
  }

  private async readTools(signal?: AbortSignal): Promise<void> {
    this.areToolsStale = false;
    const connection = this.connection!;
    this.list = readToolList(await connection.list("tools", signal), connection.has("resources"));
  }

  private async readPrompts(): Promise<void> {
    this.arePromptsDue = false;
    this.prompts = await this.connection!.list("prompts", AbortSignal.timeout(LIST_MS));
    if (this.state === "running") this.onChange();
  }

  /** Secrets are hidden before the text is cut, or half of one could remain. */
  private shown(text: string): string {
    return this.hide(text).slice(0, TAIL.characters);
  }

  private fail(error: unknown): void {
    if (this.state === "failed" || this.state === "stopped") return;
    const { name } = this.definition;
    const log = this.hide(this.connection?.transport.log ?? "").split("\n");
    const tail = log.filter((line) => line.trim() && !STACK_FRAME.test(line)).slice(-TAIL.lines);
    const what = this.state !== "starting" ? "has stopped" : this.login ? "is not connected" : "did not start";
    this.needsLogin = error instanceof NeedsLogin;
    const again = error instanceof ChangedCode ? `or \`annal mcp enable ${name}\` accepts that` : "tries again";
    const advice = this.needsLogin ? "" : `; /mcp restart ${name} ${again}`;
    const lines = [
      `The MCP server ${name} ${what}: ${this.shown(messageOf(error)).replace(/\.$/, "")}${advice}.`,
      ...tail.map((line) => `  ${this.shown(line)}`),
    ];
    this.failure = lines.join("\n");
    this.state = "failed";
    if (this.login && this.connection && !this.needsLogin)
      this.retryAt = performance.now() + this.around.limits.retrySeconds * 1000;
    void this.connection?.transport.close();
    this.onChange();
  }
}
