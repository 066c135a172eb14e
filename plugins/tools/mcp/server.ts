// One run of a server, from its start to its end. Its failures are reported to the user, and never thrown.
import { isDeepStrictEqual } from "node:util";
import {
  afterRunningFor,
  type JsonObject,
  messageOf,
  type PluginContext,
  type ToolContext,
  type ToolResult,
} from "annal/plugin";
import type { Connection } from "./connection.ts";
import { type Definition, type Launch, launchOf } from "./definition.ts";
import type { Limits } from "./limits.ts";
import { hideSecrets, secretsOf } from "./secrets.ts";
import { readToolList, type ToolList } from "./tool-list.ts";

const RELIST_MS = 3000;
const TAIL = { lines: 8, characters: 300 };
/** Stack frames are dropped, since they would push out the line that names the cause. */
const STACK_FRAME = /^\s+at \S/;

export class Server {
  state: "starting" | "running" | "failed" | "stopped" = "starting";
  list: ToolList = { tools: [], leftOut: [] };
  /** Why it failed, with the end of its standard error. It is for the user, and never journaled. */
  failure: string | undefined;
  /** Resolves when it is no longer starting. */
  readonly started: Promise<void>;
  /** The time until which a turn waits for the server to start. */
  readonly awaitedUntil: number;
  private readonly launch: Launch;
  private readonly secrets: string[];
  private connection: Connection | undefined;
  private relisting: Promise<void> | undefined;

  /** `onChange` hears of each new state or list of tools. */
  constructor(
    readonly definition: Definition,
    cwd: string,
    private readonly limits: Limits,
    private readonly context: PluginContext,
    private readonly onChange: () => void,
  ) {
    this.awaitedUntil = performance.now() + limits.waitSeconds * 1000;
    this.launch = launchOf(definition, cwd);
    this.secrets = secretsOf(definition);
    const late = (): void => this.fail(`it gave no answer in ${limits.startSeconds} s`);
    const stopTimer = afterRunningFor(limits.startSeconds * 1000, late);
    this.started = this.start()
      .catch((error: unknown) => this.fail(messageOf(error)))
      .finally(stopTimer);
  }

  /** Whether it was started as it would be for the current message, whose terminal may be another. */
  matchesLaunch(cwd: string): boolean {
    return isDeepStrictEqual(this.launch, launchOf(this.definition, cwd));
  }

  /** Lists the tools again if the server has said that they changed. If that fails, the old list stays. */
  async relist(): Promise<void> {
    if (this.state === "running" && this.connection!.stale && !this.relisting) {
      this.relisting = this.readList(AbortSignal.timeout(RELIST_MS))
        .then(this.onChange, () => {})
        .finally(() => (this.relisting = undefined));
    }
    await this.relisting;
  }

  async call(tool: string, input: JsonObject, { signal, progress }: ToolContext): Promise<ToolResult> {
    if (this.state !== "running") return { text: "The server has stopped, so the call did not run.", failed: true };
    const hide = (text: string): string => hideSecrets(this.secrets, text);
    const watcher = { signal, progress: (text: string) => progress(hide(text)) };
    const result = await this.connection!.call(tool, input, this.limits.callSeconds, watcher);
    return { ...result, text: hide(result.text) };
  }

  async stop(): Promise<void> {
    this.state = "stopped";
    await this.connection?.process.close();
  }

  private async start(): Promise<void> {
    const { Connection } = await import("./connection.ts");
    const wrapped = await this.context.wrapProcess(structuredClone(this.launch), "server");
    if (this.state !== "starting") return;
    this.connection = new Connection(wrapped, (fault) => this.fail(fault));
    await this.connection.connect();
    await this.readList();
    if (this.state !== "starting") return;
    this.state = "running";
    this.onChange();
  }

  private async readList(signal?: AbortSignal): Promise<void> {
    this.list = readToolList(await this.connection!.listTools(signal));
  }

  private fail(cause: string): void {
    if (this.state === "failed" || this.state === "stopped") return;
    const { name } = this.definition;
    // Secrets are hidden before the text is cut, or half of one could remain.
    const shown = (text: string): string => hideSecrets(this.secrets, text).slice(0, TAIL.characters);
    const log = hideSecrets(this.secrets, this.connection?.process.log ?? "").split("\n");
    const tail = log.filter((line) => line.trim() && !STACK_FRAME.test(line)).slice(-TAIL.lines);
    const what = this.state === "starting" ? "did not start" : "has stopped";
    const lines = [
      `The MCP server ${name} ${what}: ${shown(cause).replace(/\.$/, "")}; /mcp restart ${name} tries again.`,
      ...tail.map((line) => `  ${shown(line)}`),
    ];
    this.failure = lines.join("\n");
    this.state = "failed";
    void this.connection?.process.close();
    this.onChange();
  }
}
