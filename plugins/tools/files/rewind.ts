// /rewind takes the files back to where they were before an earlier message. The chat keeps all that was said.
import {
  AnnalError,
  type Command,
  type LocalCommand,
  messageOf,
  type PluginContext,
  plural,
  type Query,
} from "annal/plugin";
import { ellipsized, localTime, table } from "../../lib/format.ts";
import { titleOf } from "./commit.ts";
import { touchesFile } from "./content.ts";
import { History } from "./history.ts";
import { laterEdit } from "./project-edits.ts";
import type { Assumed } from "./reversal.ts";
import { type Entry, KEPT, placeOfTurn, type Stacks } from "./stacks.ts";
import { type Confirmation, confirmOrder, decide, type Request } from "./undo-questions.ts";
import { askingUntilDone, isTurnOpen, located, NOT_COVERED, reverse, tellModel } from "./undo.ts";

const MOST_POINTS = 50;
const MOST_PRINTED_POINTS = 15;
const MOST_SEARCHED_MESSAGES = 5000;
/** This leaves room in the picker for the date and the count of files. */
const LABEL_BYTES = 42;

/** A message that can be rewound to, with how many files that would change. */
interface Point {
  id: number;
  date: string;
  title: string;
  files: number;
}

export const rewindCommand: LocalCommand = {
  name: "rewind",
  usage: "[ID]",
  description: "Take the files back to before an earlier message",
  harmless: "bare",
  callsHost: true,
  async run(args, { client, pick }) {
    const rewindTo = async (id: string): Promise<string | undefined> =>
      (await client.command({ name: rewindInHost.name, args: id })).text;
    if (args) return rewindTo(args);
    const points = (await client.query({ name: rewindPoints.name })).result as Point[];
    if (points.length === 0) return "There is no message to rewind to.";
    const detailsOf = ({ date, files }: Point): string[] => [
      localTime(date),
      files ? plural(files, "file") : "no files",
    ];
    if (pick) {
      const options = points.map((point) => ({
        label: ellipsized(point.title, LABEL_BYTES),
        details: detailsOf(point),
        run: () => rewindTo(String(point.id)),
      }));
      return pick("Rewind the files to before", options);
    }
    const rows = points
      .slice(0, MOST_PRINTED_POINTS)
      .map((point) => [String(point.id), ...detailsOf(point), point.title]);
    return `${table(rows.toReversed())}\n/rewind ID takes the files back to before that message.`;
  },
};

/** The latest points, newest first. */
export const rewindPoints: Query = {
  name: "rewind-points",
  async run(_input, context): Promise<Point[]> {
    const stacks = await new History(context).stacks();
    const count = context.messages.count();
    const points: Point[] = [];
    for (let id = count - 1; id >= Math.max(0, count - MOST_SEARCHED_MESSAGES) && points.length < MOST_POINTS; id--) {
      const entries = entriesSince(id, stacks, context);
      if (typeof entries === "string") continue;
      const { date, text } = context.messages.get(id);
      const paths = new Set(entries.flatMap(({ files }) => files.filter(touchesFile).map(({ path }) => path)));
      points.push({ id, date, title: titleOf(text), files: paths.size });
    }
    return points;
  },
};

export const rewindInHost: Command = {
  name: "rewind-to",
  description: "Take the files back to before a message",
  hidden: true,
  run(args, context) {
    if (!/^\d+$/.test(args) || Number(args) >= context.messages.count()) {
      throw new AnnalError("usage", "Give the id of one of your messages; /rewind alone lists them.");
    }
    return askingUntilDone("rewind", context, (request) => rewind(Number(args), request));
  },
};

/** The turns from that message on, oldest first, or why it cannot be rewound to. */
function entriesSince(id: number, stacks: Stacks, { messages, store }: PluginContext): Entry[] | string {
  const { kind, date, imported } = messages.get(id);
  if (kind !== "user" || imported) return "is not one that you sent in this chat";
  const endsLater = ({ time }: Entry): boolean => time !== undefined && time > Date.parse(date);
  function beginsLater(entry: Entry): boolean {
    const { generation, message } = placeOfTurn(entry);
    // A fork at an earlier event uses ids again, so an id from before it is compared only with a message that is too.
    return message >= id && (generation === store.generation || endsLater(entry));
  }
  const since = stacks.done.filter(beginsLater);
  const earlier = stacks.done.filter((entry) => !since.includes(entry));
  if (earlier.some(endsLater)) return "joined a turn that was running, and a turn is taken back as a whole";
  const isOldestKept = since[0] && placeOfTurn(since[0]).message === id;
  const isBeforeDropped = stacks.dropped && earlier.length === 0 && since.length > 0 && !isOldestKept;
  const isBeforeTooLarge = stacks.tooLarge !== undefined && placeOfTurn({ turn: stacks.tooLarge }).message >= id;
  return isBeforeDropped || isBeforeTooLarge
    ? `is older than the edits that are kept (${KEPT.turns} turns at most)`
    : since;
}

async function rewind(id: number, request: Request): Promise<string | Confirmation> {
  const { context, decided } = request;
  const history = new History(context);
  const stacks = await history.stacks();
  const since = entriesSince(id, stacks, context);
  if (typeof since === "string")
    throw new AnnalError("usage", `Message ${id} ${since}; /rewind alone lists the others.`);
  const entries = since.map((entry) => located(entry, request)).toReversed();
  const later = entries[0] && laterEdit(context, stacks.done);
  if (later && !decided.has(later.id)) return confirmOrder(entries[0]!, later, context);

  // Every question comes before the first change, so that cancelling one changes nothing.
  const assumed: Assumed = new Map();
  for (const entry of entries) {
    const plan = await decide(entry, request, assumed);
    if ("question" in plan) return plan;
    for (const { path, after } of plan.changes) assumed.set(path, after);
  }

  const accounts: string[] = [];
  try {
    for (const entry of entries) {
      const plan = await decide(entry, request);
      if ("question" in plan || (await isTurnOpen(context))) throw new Error("Something else changed meanwhile.");
      accounts.push(`Undid ${await reverse(entry, plan, request)}`);
    }
  } catch (error) {
    if (accounts.length === 0) throw error;
    await tellModel(context);
    const rest = `The rewind stopped there: ${messageOf(error)} Run /rewind ${id} again for the rest.`;
    throw new AnnalError("storage", [...accounts, rest].join("\n"), { cause: error });
  }

  await context.events.append("rewind", { to: id });
  const point = `before message ${id} ("${titleOf(context.messages.get(id).text)}")`;
  await history.addNotice(
    `The user ran /rewind to ${point}. The file edits that were made from then on are taken back, except as noted. ` +
      "Treat the requests and plans from that message on as withdrawn, unless the user asks for them again.",
  );
  await tellModel(context);
  const ending =
    accounts.length > 0 ? `${NOT_COVERED} /redo brings back one turn at a time.` : "No file had changed since.";
  return [...accounts, `Rewound to ${point}. The chat keeps everything, and the model is told. ${ending}`].join("\n");
}
