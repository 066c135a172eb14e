import { type Client, KINDS } from "../../../core/index.ts";
import { awaitIndex } from "../../../plugins/lib/recall.ts";
import { printFound, printProgress } from "../../../plugins/tools/recall/print.ts";
import { checkRequest, DEFAULT_LIMIT, type Found } from "../../../plugins/tools/recall/request.ts";
import { withProgress } from "../progress.ts";
import { type Show } from "../../services/progress.ts";
import { type CliCommand, textFlag } from "./command.ts";

export const indexWithProgress = (client: Client, show: Show): Promise<void> =>
  awaitIndex(client, (progress) => show(() => printProgress(progress)));

type Flags = { words?: string[]; afterDashes: string[] } & Partial<
  Record<"kind" | "from" | "to" | "page" | "limit", string>
>;

export const recall: CliCommand<Flags> = {
  usage: "recall [words..]",
  description: "Search every message, best first",
  positionals: { words: { type: "string", describe: 'The query. Words within "quotes" must appear exactly' } },
  flags: {
    kind: textFlag(`Only these kinds, separated by commas: ${KINDS.join(", ")}`),
    from: textFlag("The first date, such as 2025-03-04, 2025-03 or yesterday"),
    to: textFlag("The last date"),
    limit: textFlag(`Hits on a page (default: ${DEFAULT_LIMIT})`),
    page: textFlag("The page of hits (default: 1)"),
  },
  example: ["annal recall why we dropped redis --kind user,talk", "What was said about it"],
  async action(
    invocation,
    { words = [], afterDashes, kind = "", from = "", to = "", page = "1", limit = String(DEFAULT_LIMIT) },
  ) {
    const input = { query: [...words, ...afterDashes].join(" "), kind, from, to, page, limit };
    const request = checkRequest(input);
    const client = await invocation.openExisting();
    await withProgress((show) => indexWithProgress(client, show));
    const found = (await client.query({ name: "recall", input })).result as Found;
    await invocation.print(
      found.hits,
      printFound(found, request, (next) => `--page ${next}`),
    );
  },
};
