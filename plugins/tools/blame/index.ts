// Says which request led to each line of a file. All but this file loads on first use.
import {
  AnnalError,
  type JsonObject,
  type LocalCommand,
  type Plugin,
  type PluginApi,
  type PluginContext,
} from "annal/plugin";
import { type BlameInput, MAX_BLAMED_BYTES, QUERIES, WHY_TOOL } from "../../lib/blame.ts";
import { objectSchema } from "../../lib/tool-schema.ts";
import type { WhyInput } from "./tool.ts";

/** The index is written when it is this many events behind, and this long after a launch or a step, which it must not slow. */
const KEEP_UP = { events: 512, afterMs: 3000 };
/** A turn or a closing waits for no more events than this to be read, and a plain answer for none. */
const WHILE_WAITING = { mostEvents: 4096, leastMessages: 3 };

const index = (): Promise<typeof import("./edit-index.ts")> => import("./edit-index.ts");

/** This only saves time. Each use makes sure itself that the index covers every event. */
function keepUpInBackground(annal: PluginApi): void {
  const sessions = new Map<
    string,
    { context: PluginContext; messages: number; events: number; timer?: NodeJS.Timeout }
  >();

  function schedule({ session, journal }: PluginContext): void {
    const open = sessions.get(session);
    if (!open || open.timer || journal.count() - open.events < KEEP_UP.events) return;
    const run = async (): Promise<void> => {
      open.events = journal.count();
      await (await index()).keepUp(open.context);
      open.timer = undefined;
    };
    open.timer = setTimeout(() => void run().catch(() => {}), KEEP_UP.afterMs).unref();
  }

  annal.on("open", (context) => {
    sessions.set(context.session, { context, messages: context.messages.count(), events: 0 });
    schedule(context);
  });
  annal.on("step", async (context) => {
    schedule(context);
    // Until this turn ends, it is known that no edit lies between the last turn and this one, as after an import.
    const { journal, messages, turn } = context;
    const isFirstStep = messages.count() - 1 === turn && journal.count() > KEEP_UP.events;
    if (isFirstStep && messages.get(turn).seq - journal.idleFrom() > KEEP_UP.events)
      await (await index()).keepUp(context, WHILE_WAITING.mostEvents);
  });
  annal.on("close", async (context) => {
    const { messages = Infinity, timer } = sessions.get(context.session) ?? {};
    clearTimeout(timer);
    sessions.delete(context.session);
    if (context.messages.count() - messages >= WHILE_WAITING.leastMessages)
      await (await index()).keepUp(context, WHILE_WAITING.mostEvents).catch(() => {});
  });
}

function checked(input: JsonObject): BlameInput {
  if (typeof input.path === "string" && typeof input.text === "string" && input.text.length <= MAX_BLAMED_BYTES)
    return input as BlameInput;
  throw new AnnalError("usage", `The query blame takes a path, and a text of up to ${MAX_BLAMED_BYTES} characters.`);
}

export const BLAME_COMMANDS: LocalCommand[] = [
  {
    name: "blame",
    harmless: true,
    usage: "FILE",
    description: "Show each line of a file with the request that led to it",
    cli: {
      usage: "<file>",
      positionals: { file: { type: "string" } },
      example: ["annal blame src/app.ts | less", "Lines that a person wrote have no request"],
    },
    run: async (args, context) => (await import("./blame-command.ts")).runBlame(args, context),
  },
  {
    name: "why",
    harmless: true,
    usage: "FILE:LINE",
    description: "Show the request and reply behind a line, and open the chat there",
    cli: {
      usage: "<place> [line]",
      positionals: {
        place: { type: "string", describe: "FILE:LINE" },
        line: { type: "string", describe: "The line, after a FILE alone" },
      },
      example: ["annal why src/app.ts:12", "Who asked for it, what the agent said, and who approved it"],
    },
    run: async (args, context) => (await import("./why-command.ts")).runWhy(args, context),
  },
];

const blame: Plugin = (annal) => {
  keepUpInBackground(annal);
  annal.on("erase", async (context) => (await index()).forgetErased(context, context.erasing.changed));

  annal.tool<WhyInput>({
    name: WHY_TOOL.name,
    description:
      "The request and reply behind lines of a file. Call it before you fix or remove code that looks odd or needless.",
    input: objectSchema(["path", "line"], {
      path: { type: "string" },
      line: { type: "integer" },
      end: { type: "integer" },
    }),
    effect: "read",
    partOf: "recall",
    display: { kind: "search", about: ({ path, line }) => ({ subject: `${path}:${line}`, paths: [path], line }) },
    run: async (input, context) => (await import("./tool.ts")).runTool(input, context),
  });

  BLAME_COMMANDS.forEach(annal.localCommand);
  annal.query({
    name: "blame",
    run: async (input, context) => (await import("./blame.ts")).blameFile(context, checked(input), false),
  });
  annal.query({
    name: QUERIES.edits,
    run: async (input, context) => (await import("./session-edits.ts")).findEdits(context, input),
  });
  annal.query({
    name: QUERIES.details,
    run: async (input, context) => (await import("./session-edits.ts")).findDetails(context, input as never),
  });
  annal.query({
    name: "events-to-report",
    run: async ({ from }, context) => (await import("./report.ts")).eventsToReport(context, Number(from)),
  });
};

export default blame;
