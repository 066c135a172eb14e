import {
  abortable,
  AnnalError,
  type Client,
  formatCount,
  paged,
  plural,
  type SessionEvent,
  type Verified,
} from "../../../core/index.ts";
import { excerpt, localTime, shortList } from "../../../plugins/lib/format.ts";
import { keepHeapSmall } from "../../../tui/heap.ts";
import { describeContext, describeEvent } from "../../../plugins/lib/reports.ts";
import { STAND_IN } from "../../../plugins/lib/stand-ins.ts";
import { verifyFile } from "../../services/store/verify-file.ts";
import { whenStopped } from "../../services/signals.ts";
import { print, tell, write } from "../output.ts";
import { signalOf, withHostProgress, withProgress } from "../progress.ts";
import { type CliCommand, textFlag } from "./command.ts";
import { requireFile } from "../../services/require-file.ts";
import { wholeNumber } from "../../../plugins/lib/arguments.ts";

const REQUEST_ERASED =
  `This request has been ${STAND_IN}. The model saw it with the erased text in place of the marks, ` +
  "and its digest was removed with that text.";
const MOST_TIMES = 10;

interface InspectFlags {
  json?: boolean;
  request?: string;
  event?: string;
  type?: string;
  from?: string;
  limit?: string;
  follow?: boolean;
}

/** Reads by seq, so that no event is missed or repeated when the host changes. */
async function* followedPages(client: Client, from: number): AsyncGenerator<SessionEvent[]> {
  let wake = (): void => {};
  client.subscribe(({ type }) => type === "event" && wake());
  const signal = signalOf(whenStopped());
  for (let next = from; ;) {
    const more = new Promise<void>((resolve) => (wake = resolve));
    for await (const page of paged(client.events, next, Infinity)) {
      next += page.length;
      yield page;
    }
    await abortable(more, signal);
  }
}

async function* selectEvents(client: Client, flags: InspectFlags): AsyncGenerator<SessionEvent> {
  let left = flags.limit === undefined ? Infinity : wholeNumber("--limit", flags.limit);
  const from = wholeNumber("--from", flags.from ?? String(flags.follow ? (await client.status()).events : 0));
  if (left === 0) return;
  for await (const page of flags.follow ? followedPages(client, from) : paged(client.events, from, Infinity)) {
    for (const event of page.filter(({ type }) => flags.type === undefined || type === flags.type)) {
      yield event;
      if (--left === 0) return;
    }
  }
}

async function listEvents(client: Client, flags: InspectFlags): Promise<void> {
  const { json, follow: endless } = flags;
  let separator = "[";
  for await (const event of selectEvents(client, flags)) {
    const row = (): string =>
      `${String(event.seq).padStart(6)}  ${event.time}  ${event.type}  ${describeEvent(event)}\n`;
    const item = (): string => (endless ? `${JSON.stringify(event)}\n` : separator + JSON.stringify(event));
    if (!(await write(json ? item() : row()))) return;
    separator = ",\n";
  }
  if (json && !endless) await print(separator === "[" ? "[]" : "]");
}

export const inspect: CliCommand<InspectFlags> = {
  usage: "inspect",
  description: "List the journal's events, or show what the model saw in a request",
  flags: {
    request: textFlag("Print the context of the request with this seq, and check its digest"),
    event: textFlag("Print the event with this seq, whole"),
    type: textFlag("List only events of this type"),
    from: textFlag("List from this seq on"),
    limit: textFlag("List at most so many"),
    follow: { type: "boolean", describe: "List new events as they land; with --json, one a line" },
  },
  example: ["annal inspect --type request", "Find a seq for --request"],
  async action(invocation, flags) {
    const client = await invocation.openExisting();
    if (flags.request !== undefined) {
      const context = await client.request({ seq: wholeNumber("--request", flags.request) });
      await invocation.print(context, describeContext);
      return tell(context.erased ? REQUEST_ERASED : `This matches the request's digest, ${context.digest}.`);
    }
    if (flags.event === undefined) return listEvents(client, flags);
    const [event] = await client.events({ from: wholeNumber("--event", flags.event), limit: 1 });
    if (!event) throw new AnnalError("not-found", `This session has no event ${flags.event}.`);
    await print(JSON.stringify(event, null, flags.json ? undefined : 2));
  },
};

function describeErased({ erased }: Verified): string[] {
  if (!erased) return [];
  const times = [...new Set(erased.times.map(localTime))].reverse();
  return [
    `Text, or a digest of it, was erased from ${plural(erased.events, "event")}, on ${shortList(times, MOST_TIMES)}`,
  ];
}

export const verify: CliCommand<{ file?: string; head?: string }> = {
  usage: "verify [file]",
  description: "Check every signature and link of the session, or of an events file",
  positionals: { file: { type: "string", describe: "From `annal export --format events`. It needs no keys" } },
  flags: { head: textFlag("A hash that the chain must reach, so that a cut end shows") },
  example: ["annal verify chat.events --head 3f9a…", "Check a file against a head that you noted"],
  async action(invocation, { file, head: given }) {
    const head = given?.toLowerCase();
    if (head !== undefined && !/^[0-9a-f]{64}$/.test(head)) {
      throw new AnnalError("usage", "--head takes a whole hash of 64 hex digits, as `annal status` prints it.");
    }
    keepHeapSmall();
    const client = file === undefined ? await invocation.openExisting() : undefined;
    const verified = await (client
      ? withHostProgress(client, "Verifying", () => client.verify({ head }))
      : withProgress((show) => verifyFile(requireFile(file!, { pipes: true }), head, show)));
    const summary = `Verified ${formatCount(verified.events)} events of session ${verified.session}\nHead ${verified.head}`;
    const reviewers = (verified.reviewers ?? []).map(
      ({ by, key, verdicts, erased }) =>
        `Reviewer ${excerpt(by, 100)} signed ${plural(verdicts, "verdict")} with the key ${key}` +
        (erased ? `; ${formatCount(erased)} more lost that signature when the reason was erased` : ""),
    );
    await invocation.print(verified, [summary, ...describeErased(verified), ...reviewers].join("\n"));
  },
};
