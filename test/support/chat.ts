// The real core in this process, on real LevelDB, with a scripted model.
import type { Config } from "../../bin/services/config/layers.ts";
import { type LoadedSetup, loadSetup } from "../../bin/services/setup/load.ts";
import { connect, Home, Host, paged, startOf } from "../../core/index.ts";
import type { Launch, Notification, Plugin, Question, Visibility } from "../../core/index.ts";
import type { World } from "../../core/util/world.ts";
import { afterTest, scratch, scratchHome, until } from "./scratch.ts";
import { ScriptedModel } from "./scripted.ts";

export interface ChatOptions {
  /** Registered after the scripted model and a compactor that keeps each source's start. */
  plugins?: Record<string, Plugin<never>>;
  model?: ScriptedModel;
  home?: string;
  cwd?: string;
  flags?: Launch["flags"];
  attended?: boolean;
  config?: Partial<Config>;
  visibility?: Visibility;
  world?: World;
  /** Opens the session with this id in the process of another chat, with that one's plugins. */
  beside?: { setup: LoadedSetup; session: string };
  /** `false` leaves the host unstarted. */
  summaries?: "eager" | "needed" | false;
}

const keepStart: Plugin = (annal) => {
  annal.compactor({
    name: "extractive",
    free: true,
    write: ({ source }) =>
      "message" in source
        ? `${source.message.kind}: ${startOf(source.message.text, 300)}`
        : source.halves.map(({ text }) => startOf(text, 200)).join(" / "),
  });
};

export type Chat = Awaited<ReturnType<typeof openChat>>;

export async function openChat(options: ChatOptions = {}) {
  const { home: homePath = scratchHome(), cwd = scratch(), model = new ScriptedModel(), summaries = "eager" } = options;
  const home = new Home(homePath, options.world);
  const setup =
    options.beside?.setup ??
    (await loadSetup({
      home,
      project: cwd,
      builtIns: { [model.name]: model.plugin, keepStart, ...options.plugins },
    }));
  Object.assign(setup.configuration().config, options.config);
  const launch = { cwd, flags: { ...options.flags }, attended: options.attended ?? false };
  const session = await (options.beside
    ? home.open(options.beside.session)
    : home.openCurrent(cwd, options.visibility));
  const host = new Host(session, setup, launch);
  const client = connect(host, launch);
  afterTest(() => client.close());
  const notifications: Notification[] = [];
  client.subscribe((notification) => notifications.push(notification));
  if (summaries) await client.start({ summaries });

  async function all<Item>(read: (page: { from: number; limit: number }) => Promise<Item[]>) {
    const items: Item[] = [];
    for await (const page of paged(read, 0, Infinity)) items.push(...page);
    return items;
  }

  return {
    client,
    host,
    setup,
    model,
    cwd,
    home: homePath,
    notifications,
    /** Sends a message and waits for its turn. */
    say: async (text: string) => client.result(await client.submit({ text })),
    messages: () => all(client.messages),
    events: async (type?: string): Promise<any[]> =>
      (await all(client.events)).filter((event) => !type || event.type === type),
    notices: () => notifications.flatMap((each) => (each.type === "notice" ? [each.text] : [])),
    question: (): Promise<Question> => until(() => host.live.questions[0]) as Promise<Question>,
    /** The same options, to open the chat again after `client.close()`. */
    options: { ...options, home: homePath, cwd, model },
  };
}
