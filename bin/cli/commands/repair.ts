import { formatCount, plural, shortId } from "../../../core/index.ts";
import type { Repair, Span } from "../../services/store/repair.ts";
import { confirm, tell } from "../output.ts";
import { withProgress } from "../progress.ts";
import { type CliCommand, textFlag } from "./command.ts";
import { requireFile } from "../../services/require-file.ts";

function describeSpans(noun: string, spans: Span[]): string {
  const isOne = spans.length === 1 && spans[0]![0] === spans[0]![1];
  return `${noun}${isOne ? "" : "s"} ${spans.map(([from, to]) => (from === to ? from : `${from} to ${to}`)).join(", ")}`;
}

function describeLoss({ session, events, lost, endUnknown, rescued }: Repair): string[] {
  const lines: string[] = [];
  if (lost.events.length > 0) {
    const messages = lost.messages.length > 0 ? `, with ${describeSpans("message", lost.messages)}` : "";
    const none = rescued || !endUnknown ? ". No message is among them" : "";
    lines.push(`Not recovered: ${describeSpans("event", lost.events)}${messages || none}.`);
  } else if (!endUnknown && !rescued) {
    lines.push("Every event was recovered.");
  }
  if (endUnknown) lines.push("Its head file was lost too, so there is no telling whether it had later events.");
  if (rescued) {
    const old = events > 0 ? `now ends after event ${events - 1}` : "is gone";
    const marks = lost.messages.length > 0 ? ", with a note in place of each lost one" : "";
    lines.push(`A chain cannot pass a gap, so session ${shortId(session)} ${old}.`);
    lines.push(`The chat goes on as session ${shortId(rescued)}, which has every message that was found${marks}.`);
  }
  return lines;
}

function describeRepair(repair: Repair): string {
  const { session, repaired, keysRestored, events, sources, aside, blanked } = repair;
  const intact = `Session ${shortId(session)} is intact, with ${plural(events, "event")}`;
  const keys = "Restored its keys from their spare copy.";
  if (!repaired) return keysRestored ? `${intact}. ${keys}` : `${intact}; nothing was changed.`;
  const origins = Object.entries(sources).map(
    ([source, count]) => `${formatCount(count)} from ${source.replace(/^(database|mirror|erasures)$/, "the $1")}`,
  );
  return [
    `Rebuilt session ${shortId(session)}. Its events: ${origins.join(", ")}.`,
    ...(keysRestored ? [keys] : []),
    ...describeLoss(repair),
    ...(blanked
      ? [`No source had what an erasure left of ${describeSpans("event", blanked)}, so all the text there is gone.`]
      : []),
    ...(aside ? [`The damaged files are in ${aside}`] : []),
  ].join("\n");
}

export const repair: CliCommand<{ from?: string }> = {
  usage: "repair",
  description: "Rebuild a damaged session from its database, its mirror and its remotes",
  flags: { from: textFlag("A bundle or events file of the session, as one more source") },
  example: ["annal repair --from chat.annal", "The damaged files are kept aside"],
  async action(invocation, { from }) {
    const { home, flags } = invocation;
    // A session whose whole folder is gone is in no list, but its keys and its mirror may be left.
    const isWholeId = /^[0-9a-f]{64}$/.test(flags.session ?? "");
    const session = isWholeId && home.findKeys(flags.session!) ? flags.session! : invocation.existing();
    const { repairSession } = await import("../../services/store/repair.ts");
    const setup = await invocation.setup();
    const result = await withProgress((show) =>
      repairSession(setup, session, {
        show,
        file: from === undefined ? undefined : requireFile(from),
        askPassword: async () => (await import("../password.ts")).askPassword(),
        onProblem: tell,
        acceptLoss: async (events) => {
          const lack = `No copy that could be read has ${describeSpans("event", events)}.`;
          if (flags.yes) return true;
          if (process.stdin.isTTY) return confirm(`${lack} Go on without?`);
          tell(lack);
          return false;
        },
      }),
    );
    await invocation.print(result, describeRepair);
    if (result.lost.events.length > 0) process.exitCode = 3;
    if (result.valuesIncomplete) tell("Edits whose record was in a damaged part of the database cannot be undone.");
  },
};
