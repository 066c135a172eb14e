// Runs `annal erase`.
import { openSync } from "node:fs";
import { ReadStream } from "node:tty";
import {
  AnnalError,
  type Client,
  decodeText,
  type EraseRequest,
  MAX_MESSAGE_BYTES,
  quietly,
} from "../../../core/index.ts";
import { readHidden } from "../../../tui/line/read-answer.ts";
import { TEXT_IS_TOO_LONG } from "../../services/erase/target.ts";
import type { Invocation } from "../invocation.ts";
import { ask, print, tell } from "../output.ts";
import { whileStoppable } from "../progress.ts";
import { describeOutcome, outcomeOf } from "./outcome.ts";
import { describeUnsearched, type Preview, previewOf } from "./preview.ts";
import { filesHolding } from "./project-files.ts";
import { describeSecrets, NO_SECRETS_FOUND, requestFor, secretsChosen, withoutTexts } from "./secrets.ts";
import { reporting, requireErasable, watchOnTerminal } from "./steps.ts";

export interface EraseFlags {
  message?: string;
  scan?: boolean;
}

/** The exit status when a session or a remote may still hold the text. */
const INCOMPLETE = 5;
const STOPPED = "The erasure was stopped, so the text may still be here. Run the same command again.";

async function readStandardInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > MAX_MESSAGE_BYTES) throw TEXT_IS_TOO_LONG;
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks), "Standard input");
}

async function readText(): Promise<EraseRequest> {
  const text = await (process.stdin.isTTY ? readHidden("The text to erase (it is not shown):") : readStandardInput());
  if (text?.trim()) return { texts: [text] };
  throw new AnnalError(
    "usage",
    "No text was given, so nothing was erased. Type or pipe one, or use --message or --scan.",
  );
}

/** Undefined if nothing was found. */
async function scan(invocation: Invocation, client: Client): Promise<EraseRequest | undefined> {
  const { json, yes } = invocation.flags;
  const { secrets, unsearched } = await watchOnTerminal(client)("Scanning", () => client.findSecrets());
  const listed = { erased: false, secrets: secrets.map(withoutTexts), unsearched };
  for (const line of describeUnsearched(unsearched)) tell(line);
  if (secrets.length === 0) {
    if (unsearched.length > 0) process.exitCode = INCOMPLETE;
    await invocation.print(listed, NO_SECRETS_FOUND);
    return undefined;
  }
  tell(describeSecrets(secrets));
  const chosen = yes
    ? secrets
    : secretsChosen(await ask("Which should go? Give numbers, as in 1 3-5. [numbers/all/NONE]"), secrets);
  if (chosen.length > 0) return requestFor(chosen);
  if (json) await print(JSON.stringify(listed));
  throw new AnnalError("input", "Nothing was erased; choose some, or add --yes for all.");
}

/** Once the text has used up standard input, the question goes to the terminal that shows the preview. Undefined if there is none. */
async function isAgreed({ question, drastic }: Preview): Promise<boolean | undefined> {
  const isUsedUp = process.stdin.readableEnded;
  const file = isUsedUp && process.stderr.isTTY ? quietly(() => openSync("/dev/tty", "r")) : undefined;
  if (isUsedUp && file === undefined) return undefined;
  const terminal = file === undefined ? undefined : new ReadStream(file);
  const answer = await ask(`${question} ${drastic ? "[all/N]" : "[y/N]"}`, terminal).finally(() => terminal?.destroy());
  return (drastic ? /^all$/i : /^y(es)?$/i).test(answer);
}

export async function eraseFromShell(invocation: Invocation, flags: EraseFlags): Promise<void> {
  const { yes, json } = invocation.flags;
  // A text goes from the whole project, but an id means another message in each session.
  const session = flags.message === undefined ? invocation.existing() : invocation.chosen();
  if (!session)
    throw new AnnalError("not-found", "This project has no chat; name the message's session with --session.");
  // The session stays free for others while the user types.
  const text = flags.message === undefined && !flags.scan ? await readText() : undefined;
  const client = await invocation.open(session);
  await requireErasable(client);
  const request = text ?? (flags.scan ? await scan(invocation, client) : { message: Number(flags.message) });
  if (!request) return;

  const found = await watchOnTerminal(client)("Searching", () => client.findErasable(request));
  const preview = previewOf(invocation.home, request, found, !yes);
  tell(preview.text);
  const agreed = yes || (await isAgreed(preview));
  if (!agreed) {
    if (json) await print(JSON.stringify({ erased: false, found }));
    const way =
      agreed === undefined ? "there is no terminal to ask on, so" : `answer ${preview.drastic ? "all" : "y"}, or`;
    throw new AnnalError("input", `Nothing was erased; ${way} add --yes.`);
  }
  const sessions = await whileStoppable(STOPPED, (show) =>
    reporting(client, show, "Erasing", () => client.erase(request)),
  );
  const outcome = outcomeOf(found, sessions, await filesHolding(request, (await client.status()).cwd));
  await invocation.print({ erased: true, found, ...outcome }, describeOutcome(outcome, request));
  if (!outcome.complete) process.exitCode = INCOMPLETE;
}
