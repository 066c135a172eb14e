// Carries out /import in the background. Its question is answered by another /import, so the chat stays usable.
import { AnnalError, CLOSED, resolvePath, statOf } from "../../core/index.ts";
import { parseArguments } from "../../plugins/lib/arguments.ts";
import type { SessionContext } from "../../tui/workspace.ts";
import type { Invocation } from "./invocation.ts";
import { tell } from "./output.ts";
import { sessionFileKind } from "../services/store/recognise.ts";
import { headlineOf } from "../services/import/report.ts";
import { type Consent, type ImportJob, offerOf, runImport } from "../services/import/run.ts";

const USAGE = "/import PATH [--with-tools] [--all-projects] [--yes | --free]";
const FLAGS = { "with-tools": "boolean", "all-projects": "boolean", yes: "boolean", free: "boolean" } as const;
const NOTE_MS = 5000;
const LIVE_MS = 200;
const STOPPED = "The import was stopped. The same /import goes on from there.";
const QUESTION = "Answer /import yes, /import free for the extractive compactor, or /import no.";

interface Running {
  stop: AbortController;
  progress: () => string;
  ended: Promise<string>;
  question?: { text: string; answer(consent: Consent): void };
}

/** One import runs at a time. */
let current: Running | undefined;

/** Resolves with the next message that the user must read. */
export async function importFromChat(
  args: string,
  context: SessionContext,
  invocation: Invocation,
): Promise<string | void> {
  const running = current;
  const answer = (["yes", "free", "no"] as const).find((each) => each === args.toLowerCase());
  if (args && !answer) return start(args, context, invocation);
  if (!running) throw new AnnalError("usage", "No import is under way; start one with /import PATH.");
  const { question } = running;
  if (answer === undefined) return question?.text ?? running.progress();
  if (question) {
    running.question = undefined;
    question.answer(answer);
    return running.ended;
  }
  if (answer !== "no") throw new AnnalError("usage", "The import has asked nothing; /import no stops it.");
  running.stop.abort();
}

/** Stops the import, and tells the user who is quitting. */
export function leaveImport(): void {
  if (!current) return;
  current.stop.abort();
  current.question?.answer("no");
  tell(current.question ? "The import was not answered, so nothing was imported." : STOPPED);
}

function start(args: string, context: SessionContext, invocation: Invocation): Promise<string> {
  const { words, flags } = parseArguments("/import", args, FLAGS, USAGE);
  const [typed] = words;
  if (!typed || words.length > 1)
    throw new AnnalError("usage", `Name one path, in quotes if it has spaces; write it as ${USAGE}.`);
  const request = {
    typed,
    path: resolvePath(context.cwd, typed),
    withTools: flags["with-tools"] === true,
    project: flags["all-projects"] ? undefined : invocation.project,
    free: flags.free === true,
    agreed: Boolean((flags.yes && !flags.free) || invocation.flags.yes),
  };
  return startImport(request, context, invocation);
}

interface Request extends Pick<ImportJob, "path" | "files" | "withTools" | "project" | "free"> {
  /** What messages call it. */
  typed: string;
  /** The user has agreed to the cost of its summaries. */
  agreed?: boolean;
  onDone?(this: void): Promise<void>;
}

/** Resolves with the next message that the user must read. */
export function startImport(
  { typed, agreed, onDone, ...job }: Request,
  { client, note, showImport: progress }: SessionContext,
  invocation: Invocation,
): Promise<string> {
  if (current) throw new AnnalError("usage", "An import is under way; wait for it, or stop it with /import no.");
  const { path } = job;
  const stop = new AbortController();
  return new Promise((say, fail) => {
    const consent = async (estimate: string): Promise<Consent> => {
      if (agreed) {
        note(estimate);
        return "yes";
      }
      const text = `${estimate} ${QUESTION}`;
      say(text);
      return new Promise((settle) => (running.question = { text, answer: settle }));
    };
    const work = async (): Promise<string> => {
      if (statOf(path)?.isFile() && (await sessionFileKind(path))) {
        throw new AnnalError(
          "usage",
          `${typed} holds a whole session; bring it in with \`annal import\`, outside the chat.`,
        );
      }
      const done = await runImport(await invocation.setup(), {
        ...job,
        signal: stop.signal,
        open: async () => client,
        progress: (text) => (running.progress = text),
        consent,
      });
      if (!done) return "Nothing was imported.";
      await onDone?.();
      const offer = done.likely.length > 0 ? [offerOf(done.likely, "/remember --imported")] : [];
      return [headlineOf(done.report), ...done.remarks, ...offer].join("\n");
    };
    let shown = "";
    const timer = setInterval(
      () => {
        if (progress) progress(running.question ? undefined : running.progress());
        else if (!running.question && running.progress() !== shown) note((shown = running.progress()));
      },
      progress ? LIVE_MS : NOTE_MS,
    );
    const ended = work()
      .catch((error: unknown) => (stop.signal.aborted || error === CLOSED ? STOPPED : Promise.reject(error)))
      .finally(() => {
        clearInterval(timer);
        progress?.(undefined);
        current = undefined;
      });
    const running: Running = (current = { stop, ended, progress: () => `Reading ${typed}.` });
    ended.then(say, fail);
  });
}
