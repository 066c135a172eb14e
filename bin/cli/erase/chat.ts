// Runs `/erase`, on the screen and in line mode.
import { AnnalError, type EraseRequest, type LikelySecret, plural } from "../../../core/index.ts";
import type { ChatContext } from "../../../tui/commands/command.ts";
import type { SessionContext } from "../../../tui/workspace.ts";
import type { Invocation } from "../invocation.ts";
import { describeOutcome, outcomeOf } from "./outcome.ts";
import { describeUnsearched, previewOf } from "./preview.ts";
import { filesHolding } from "./project-files.ts";
import { describeSecret, describeSecrets, NO_SECRETS_FOUND, requestFor } from "./secrets.ts";
import { reporting, requireErasable, type Watch, watchOnTerminal } from "./steps.ts";

/** An editor has none of the three. */
export type EraseContext = SessionContext & Partial<Pick<ChatContext, "quit" | "pickMessage" | "report">>;

const NOTHING_ERASED = "Nothing was erased.";
const USAGE = "Write it as /erase, /erase --scan or /erase --message 12. Nothing was erased.";
const IN_EDITOR =
  "An editor has no hidden prompt, so nothing was erased. Run `annal erase` in a terminal in this project: it asks for " +
  "the text without showing it. Do not type the text here, since the editor keeps its own copy of a thread.";
const IN_SCRIPT =
  "/erase needs a terminal, so it was not run, nor any line after it; pipe the text into `annal erase --yes`.";

class ChatErasure {
  constructor(
    private readonly context: EraseContext,
    private readonly invocation: Invocation,
  ) {}

  /** Undefined if the user gave up, and a string if there is nothing to choose from. */
  async requestOf(args: string): Promise<EraseRequest | string | undefined> {
    if (args === "--scan") return this.scan();
    if (args === "--message") return this.pickMessage();
    const id = /^--message[ =]+(\d{1,15})$/.exec(args)?.[1];
    if (id) return { message: Number(id) };
    if (/^--[a-z]+\b/.test(args)) throw new AnnalError("usage", USAGE);
    return this.askForText(args);
  }

  async erase(request: EraseRequest): Promise<string> {
    const { client } = this.context;
    const found = await this.watch("Searching", () => client.findErasable(request));
    const { text, question, drastic: yes = "Erase it" } = previewOf(this.invocation.home, request, found);
    if ((await this.ask(question, text, ["Keep it", yes])) !== yes) return NOTHING_ERASED;
    const sessions = await this.watch("Erasing", () => client.erase(request));
    return describeOutcome(outcomeOf(found, sessions, await filesHolding(request, this.context.cwd)), request);
  }

  /** The hidden prompt comes before any menu, which would show a text that is pasted too early. */
  private async askForText(begun: string): Promise<EraseRequest | string | undefined> {
    const text = await this.context.withDialog!("Erase", (dialog) => {
      if (!begun) dialog.show("Enter alone lets you erase a whole message, or look for secrets.");
      return dialog.askText("The text to erase (it is not shown):", begun);
    });
    if (text !== "") return text === undefined ? undefined : { texts: [text] };
    const [message, scan] = ["A whole message", "Likely secrets, which Annal looks for"];
    const choice = await this.ask("What should be erased?", undefined, [message, scan, "Nothing"]);
    return choice === message ? this.pickMessage() : choice === scan ? this.scan() : undefined;
  }

  private async pickMessage(): Promise<EraseRequest | string | undefined> {
    const { pickMessage } = this.context;
    if (!pickMessage) return "Name the message, as in /erase --message 12. /view and /recall show the ids.";
    const message = await pickMessage("Erase");
    return message === undefined ? undefined : { message };
  }

  private async scan(): Promise<EraseRequest | string | undefined> {
    const { client, note } = this.context;
    const { secrets, unsearched } = await this.watch("Scanning", () => client.findSecrets());
    for (const line of describeUnsearched(unsearched)) note(line);
    if (secrets.length === 0) return NO_SECRETS_FOUND;
    const [all, some] = [secrets.length > 1 ? "All of them" : "That one", "Choose one by one"];
    const title = `Found ${plural(secrets.length, "likely secret")}. Which should go?`;
    const choice = await this.ask(title, describeSecrets(secrets), [
      "None",
      all,
      ...(secrets.length > 1 ? [some] : []),
    ]);
    const chosen = choice === all ? secrets : choice === some ? await this.chooseAmong(secrets) : [];
    return chosen.length > 0 ? requestFor(chosen) : undefined;
  }

  private async chooseAmong(secrets: LikelySecret[]): Promise<LikelySecret[]> {
    const chosen: LikelySecret[] = [];
    for (const [at, secret] of secrets.entries()) {
      const title = `Should this one go? (${at + 1} of ${secrets.length})`;
      const choice = await this.ask(title, describeSecret(secret), ["It stays", "It goes"]);
      if (choice === undefined) return [];
      if (choice === "It goes") chosen.push(secret);
    }
    return chosen;
  }

  private ask(title: string, text: string | undefined, choices: string[]): Promise<string | undefined> {
    const detail = text === undefined ? undefined : { text, format: "text" as const };
    return this.context.person!.ask({ id: "erase", kind: "question", title, detail, choices });
  }

  private readonly watch: Watch = (stage, work) => {
    const { client, withDialog } = this.context;
    return withDialog!("Erase", (dialog) =>
      dialog.progress ? reporting(client, dialog.progress, stage, work) : watchOnTerminal(client)(stage, work),
    );
  };
}

export async function eraseFromChat(
  args: string,
  context: EraseContext,
  invocation: Invocation,
): Promise<string | void> {
  if (!context.quit) return IN_EDITOR;
  if (!context.person) {
    // The next line is likely to be the text, which must not be sent as a message.
    context.quit();
    throw new AnnalError("usage", IN_SCRIPT);
  }
  const erasure = new ChatErasure(context, invocation);
  // A text that is pasted right behind the command must reach the hidden prompt, so no refusal comes before that.
  const request = (await erasure.requestOf(args)) ?? NOTHING_ERASED;
  if (typeof request === "string") return context.note(request);
  await requireErasable(context.client);
  // The screen would show long output under the line that was typed, which may hold the text.
  (context.report ?? context.note)(await erasure.erase(request));
}
