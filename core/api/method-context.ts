// The parts of the host that a method can use on behalf of the client that calls it.
import { LiveView } from "../memory/live-view.ts";
import { type Address, Tree } from "../memory/tree.ts";
import type { BorrowedLine, CallDisplay, InstructionFile, Message, Resolution } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import type { SettingsChange } from "../session/settings.ts";
import type { JsonObject } from "../util/json.ts";
import type { Eraser } from "./erasure.ts";
import { Live } from "./live.ts";
import type { Suggestion } from "./mention.ts";
import type { Ending, Report } from "./side-sessions.ts";
import type { Sync, SyncRequest, SyncResult } from "./sync.ts";
import type {
  BundleRequest,
  BundleResult,
  Caller,
  CommandInfo,
  ContextReport,
  EnteredCommand,
  ForkOptions,
  History,
  Input,
  PluginInfo,
  Status,
  ToolInfo,
  TurnResult,
} from "./types.ts";

export interface MethodContext {
  caller: Caller;
  session: Session;
  tree: Tree;
  view: LiveView;
  live: Live;
  /** Missing while the session has no remote. */
  sync: Sync | undefined;
  queue: {
    submit(input: Input): Promise<{ id: string }>;
    claim(input: string): boolean;
    /** Resolves once each input that has been submitted so far is queued or refused. */
    arrived: Promise<void>;
    withdraw(input: string): string | undefined;
    cancel(input?: string): boolean;
    resolve(choice: Resolution): Promise<Message>;
    result(input: string): Promise<TurnResult>;
    idle(): Promise<void>;
  };
  agent: {
    start(summaries: "eager" | "needed"): void;
    set(change: SettingsChange): Promise<void>;
    addFolder(path: string): void;
    status(): Status;
    prepare(): Promise<void>;
    context(): Promise<ContextReport>;
    /** The next turn opens a fresh context. */
    dropContext(): void;
    clear(): Promise<void>;
    instructions(): Promise<InstructionFile[]>;
    tools(): ToolInfo[];
    displayOf(message: Message): CallDisplay | undefined;
  };
  memory: {
    addHistory(history: History): number;
    summarize(free?: boolean): Promise<void>;
    rewrite(line: Address): Promise<boolean>;
  };
  side: {
    lendView(bytes: number, forModel: string): Promise<{ lines?: BorrowedLine[] }>;
    report(ending: Ending): Promise<boolean>;
    addReport(report: Report): Promise<void>;
  };
  plugins: {
    describe(): PluginInfo[];
    suggestMentions(start: string): Promise<Suggestion[]>;
    commands(which: { wanted?: string; noPrompts?: boolean }): Promise<CommandInfo[]>;
    command(entered: EnteredCommand): Promise<string | undefined>;
    run(kind: "query" | "mutation", call: { name: string; input?: JsonObject; forModel?: string }): Promise<unknown>;
    reload(): Promise<string[]>;
  };
  store: {
    fork(options: ForkOptions): Promise<string>;
    stopForks(): Promise<void>;
    bundle(request: BundleRequest): Promise<BundleResult>;
    receive(events: unknown[]): Promise<number>;
    sync(request: SyncRequest): Promise<SyncResult>;
    eraser(): Promise<Eraser>;
  };
}
