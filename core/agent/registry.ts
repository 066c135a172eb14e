// Loads plugins, and holds what they register.
import type { PluginInfo, PluginSource } from "../api/types.ts";
import { EFFECTS } from "../session/model.ts";
import { abortable } from "../util/abort.ts";
import { AnnalError, messageOf, quietly } from "../util/errors.ts";
import { realWorld, type World } from "../util/world.ts";
import type * as Api from "../api/sdk.ts";

const MOMENTS = [
  "event",
  "open",
  "close",
  "step",
  "answer",
  "system",
  "instructions",
  "context",
  "long-result",
  "missing-tool",
  "erase",
  "commands",
] as const;

export interface Listener {
  name: string;
  when: (typeof MOMENTS)[number];
  listener: (...args: unknown[]) => unknown;
  /** The only events that it hears of. */
  types?: string[];
}

interface Kinds {
  provider: Api.Provider;
  tool: Api.Tool;
  guard: Api.Guard;
  callWrapper: Api.CallWrapper;
  processWrapper: Api.ProcessWrapper;
  mention: Api.Mention<Api.PluginContext>;
  sandbox: Api.Sandbox;
  reviewer: Api.Reviewer;
  compactor: Api.Compactor;
  converter: Api.Converter;
  exporter: Api.Exporter;
  importer: Api.Importer;
  transport: Api.Transport;
  command: Api.Command;
  localCommand: Api.LocalCommand;
  query: Api.Query;
  mutation: Api.Mutation;
  bridge: Api.Bridge;
  listener: Listener;
}

export interface Registered<Item> {
  plugin: string;
  item: Item;
}

interface CredentialStore {
  all(): Map<string, Api.Credential>;
  update(...change: Parameters<Api.PluginApi["credentials"]["update"]>): Promise<unknown>;
}

interface Loaded {
  entries: (Registered<{ name: string }> & { kind: keyof Kinds })[];
  plugins: (PluginSource & { problem?: string })[];
}

/** The secrets that plugins have declared. They stay masked after a reload, so registries share them. */
export interface Secrets {
  values: Set<string>;
  keyVariables: Set<string>;
}

const REQUIRED_FIELDS: { [Kind in keyof Kinds]: Partial<Record<keyof Kinds[Kind], string>> } = {
  provider: { describe: "function", respond: "function" },
  tool: { description: "string", input: "object", run: "function" },
  guard: { check: "function" },
  callWrapper: { wrap: "function" },
  processWrapper: { wrap: "function" },
  mention: { expand: "function" },
  sandbox: { problem: "function", describe: "function", decide: "function", wrap: "function" },
  reviewer: { review: "function" },
  compactor: { write: "function" },
  converter: { convert: "function" },
  exporter: { export: "function" },
  importer: { accepts: "function", read: "function" },
  transport: { schemes: "object", address: "function", open: "function" },
  command: { description: "string", run: "function" },
  localCommand: { description: "string", run: "function" },
  query: { run: "function" },
  mutation: { run: "function" },
  bridge: { description: "string", run: "function" },
  listener: { listener: "function" },
};

const LOAD_SECONDS = 10;
const SLOW_SECONDS = 5;

export function blame(plugin: string, hook: string, error: unknown): AnnalError {
  return new AnnalError("plugin", `Plugin ${plugin} failed in its ${hook}: ${messageOf(error)}`, { cause: error });
}

function isObjectSchema(input: Api.JsonObject): boolean {
  return input.type === "object" && quietly(() => JSON.stringify(structuredClone(input))) !== undefined;
}

function checkItem(kind: keyof Kinds, item: Record<string, unknown> | undefined): void {
  if (typeof item?.name !== "string" || !/^[\w-]{1,64}$/.test(item.name)) {
    throw new Error(`a ${kind} needs a name of up to 64 letters, digits, _ or -`);
  }
  const wrong = (problem: string): Error => new Error(`${kind} ${String(item.name)}: ${problem}`);
  for (const [field, type] of Object.entries(REQUIRED_FIELDS[kind])) {
    if (typeof item[field] !== type || item[field] === null) throw wrong(`"${field}" must be of type ${type}`);
  }
  if (kind === "tool" && !isObjectSchema(item.input as Api.JsonObject)) {
    throw wrong('"input" must be a JSON Schema with type "object", as plain data');
  }
  if (kind === "tool" && ![undefined, ...EFFECTS].some((effect) => effect === item.effect)) {
    throw wrong('"effect" must be read, edit, execute or delegate');
  }
  if (kind === "transport" && !Array.isArray(item.schemes)) throw wrong('"schemes" must be a list');
  if (kind === "listener" && !MOMENTS.includes(item.when as Listener["when"])) {
    throw new Error(`on() takes one of ${MOMENTS.join(", ")}`);
  }
  if (kind === "listener" && !Array.isArray(item.types ?? [])) throw new Error("on() takes a list of event types");
}

export class Registry {
  /** For each started host, the function that tells plugins that its session closes or opens during a reload. */
  readonly hosts = new Set<(when: "close" | "open") => Promise<void>>();
  private loaded: Loaded = { entries: [], plugins: [] };

  constructor(
    private readonly world: World = realWorld,
    private readonly credentials?: CredentialStore,
    readonly secrets: Secrets = { values: new Set(), keyVariables: new Set() },
    private readonly projectFile: Api.PluginApi["projectFile"] = () => undefined,
  ) {}

  /** A plugin that fails leaves nothing registered, and is listed with its problem. */
  async load(source: PluginSource, importPlugin: () => unknown, options: object = {}): Promise<void> {
    if (this.loaded.plugins.some(({ name, problem }) => name === source.name && !problem)) {
      const problem = `Another plugin is already named ${source.name}; rename this one.`;
      return void this.loaded.plugins.push({ ...source, problem });
    }
    const record: Loaded["plugins"][number] = { ...source };
    this.loaded.plugins.push(record);
    const limit = new AbortController();
    const giveUp = (): void => limit.abort(new Error(`it took over ${LOAD_SECONDS} seconds`));
    const stopTimer = this.world.after(LOAD_SECONDS * 1000, giveUp);
    const install = async (): Promise<void> => {
      const plugin = await importPlugin();
      if (typeof plugin !== "function") throw new Error("its default export is not a function");
      await (plugin as Api.Plugin<object>)(this.apiFor(record), options);
    };
    try {
      await abortable(install(), limit.signal);
    } catch (error) {
      record.problem = `Plugin ${source.name} (${source.path ?? source.origin}) did not load: ${messageOf(error)}`;
      this.loaded.entries = this.loaded.entries.filter(({ plugin }) => plugin !== source.name);
    } finally {
      stopTimer();
    }
  }

  /** Adds a guard on behalf of a plugin that failed to load. */
  addGuard(plugin: string, item: Api.Guard): void {
    this.loaded.entries.push({ kind: "guard", plugin, item });
  }

  /** Swaps in the reloaded plugins in one step, so that no call finds its guard missing. */
  async replaceWith(fresh: Registry): Promise<void> {
    await Promise.all([...this.hosts].map((tell) => tell("close")));
    this.loaded = fresh.loaded;
    for (const tell of this.hosts) void tell("open");
  }

  /** In the order of registration. Every guard, wrapper and listener counts; of anything else, the last of each name. */
  all<Kind extends keyof Kinds>(kind: Kind): Registered<Kinds[Kind]>[] {
    const entries = this.loaded.entries.filter((entry) => entry.kind === kind);
    const addsUp = kind === "guard" || kind === "callWrapper" || kind === "processWrapper" || kind === "listener";
    const effective = addsUp ? entries : [...new Map(entries.map((entry) => [entry.item.name, entry])).values()];
    return effective as unknown as Registered<Kinds[Kind]>[];
  }

  items<Kind extends keyof Kinds>(kind: Kind): Kinds[Kind][] {
    return this.all(kind).map(({ item }) => item);
  }

  find<Kind extends keyof Kinds>(kind: Kind, name: string): Registered<Kinds[Kind]> | undefined {
    const found = this.loaded.entries.findLast((entry) => entry.kind === kind && entry.item.name === name);
    return found as Registered<Kinds[Kind]> | undefined;
  }

  /** A built-in plugin's error is written for its reader as it stands. Any other names its plugin. */
  blameUnlessBuiltIn(plugin: string, hook: string, error: unknown): unknown {
    return this.isBuiltIn(plugin) ? error : blame(plugin, hook, error);
  }

  /** Waits for a plugin's hook, and has `warn` name the plugin if that takes long. Built-ins report their own waits. */
  watch<Result>(
    plugin: string,
    hook: string,
    work: Promise<Result>,
    signal: AbortSignal,
    warn: (text: string) => void,
  ): Promise<Result> {
    if (this.isBuiltIn(plugin)) return work;
    const stopTimer = this.world.afterRunningFor(SLOW_SECONDS * 1000, () => {
      if (!signal.aborted)
        warn(`Waiting for the plugin ${plugin}, whose ${hook} has not returned in ${SLOW_SECONDS} seconds.`);
    });
    return work.finally(stopTimer);
  }

  private isBuiltIn(plugin: string): boolean {
    return this.loaded.plugins.some(({ name, origin }) => name === plugin && origin === "built-in");
  }

  describePlugins(): PluginInfo[] {
    return this.loaded.plugins.map((record) => {
      const own = record.problem ? [] : this.loaded.entries.filter(({ plugin }) => plugin === record.name);
      return { ...record, provides: own.map(({ kind, item }) => `${kind} ${item.name}`) };
    });
  }

  pluginPaths(): string[] {
    return this.loaded.plugins.flatMap(({ path }) => path ?? []);
  }

  /** A plugin's own entries in the credentials file. */
  credentialsOf(plugin: string): Api.PluginApi["credentials"] {
    const { credentials } = this;
    const prefix = `plugin:${plugin}:`;
    return {
      all() {
        const own = [...(credentials?.all() ?? [])].filter(([name]) => name.startsWith(prefix));
        return new Map(own.map(([name, entry]) => [name.slice(prefix.length), structuredClone(entry)]));
      },
      async update(name, change) {
        await credentials!.update(prefix + name, change);
      },
    };
  }

  private apiFor(record: PluginSource & { problem?: string }): Api.PluginApi {
    const { loaded, secrets, projectFile } = this;
    const register = (kind: keyof Kinds) => (item: { name: string }) => {
      checkItem(kind, item);
      const entry = { kind, plugin: record.name, item };
      if (!record.problem) loaded.entries.push(entry);
      return (): void => void (loaded.entries = loaded.entries.filter((other) => other !== entry));
    };
    const entries = Object.keys(REQUIRED_FIELDS).map((kind) => [kind, register(kind as keyof Kinds)]);
    const { listener: listen, ...add } = Object.fromEntries(entries) as Record<
      keyof Kinds,
      ReturnType<typeof register>
    >;
    return {
      ...add,
      provider(provider) {
        for (const name of provider?.access?.keyVariables ?? []) secrets.keyVariables.add(name);
        return add.provider(provider);
      },
      on: (when: string, listener: unknown, types?: unknown) =>
        listen({ name: when, when, listener, types } as Listener),
      projectFile,
      credentials: this.credentialsOf(record.name),
      mask: (secret) => void secrets.values.add(secret),
    };
  }
}
