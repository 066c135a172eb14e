// The chat as lines in and lines out, for a plain terminal, a pipe or a script.
import { randomUUID } from "node:crypto";
import { AnnalError, type Client, messageOf, type Question } from "../../core/index.ts";
import { CommandRegistry, parseLine } from "../commands/registry.ts";
import { plural, titleOf } from "../format.ts";
import { READ_ONLY_NOTICE } from "../reports.ts";
import { sanitize } from "../text/sanitize.ts";
import { adopt, openChoice, type SessionChoice, type Workspace } from "../workspace.ts";
import { lineDialog } from "./dialog.ts";
import { Lines } from "./lines.ts";
import { DEMO_NOTICE, Printer } from "./printer.ts";
import { describeQuestion, onEachQuestion, parseAnswer } from "./questions.ts";

/** In a script, a key or one of these words waits for the question that it answers. */
const ANSWER_WORDS = /^([a-z1-9]|yes|turn|always|no|retry|done|failed)$/i;

const print = (text: string): void => void process.stdout.write(sanitize(text));
const tell = (text: string): void => void process.stderr.write(`${sanitize(text)}\n`);

class LineMode {
  private readonly commands = new CommandRegistry();
  private readonly interactive = process.stdin.isTTY;
  /** Starts the id of each input from here, which the user has seen already. */
  private readonly mark = randomUUID();
  private linesEntered = 0;
  private question: Question | undefined;
  private onQuestion: () => void = () => {};
  private quitting = false;
  private failed = false;
  private prompting = false;
  private lines!: Lines;
  /** A plugin's command may ask a question, and lines must go on being read while it waits for the answer. */
  private entered: Promise<unknown> = Promise.resolve();

  constructor(
    private client: Client,
    private readonly workspace: Workspace,
  ) {}

  async run(): Promise<void> {
    await this.workspace.onWarning(tell);
    await this.attach(this.client);
    await this.readLines();
    await this.finishWork();
    const { turn } = await this.client.status();
    if (turn?.calls.some(({ phase }) => phase === "outcome-unknown")) {
      throw new AnnalError(
        "outcome-unknown",
        "A call's outcome is still unknown; settle it with `annal resolve retry|done|failed`.",
      );
    }
    if (this.failed && !this.interactive) process.exitCode = 1;
  }

  private async readLines(): Promise<void> {
    // Lines before a /cancel may be waiting for the very turn that it is to end.
    this.lines = new Lines((line) => {
      if (line.trim() !== "/cancel") return false;
      void this.client.cancel().then(({ cancelled }) => cancelled || this.lines.add(line));
      return true;
    });
    void this.prompt();
    while (!this.quitting) {
      const line = await this.lines.next();
      if (line === undefined) return;
      await this.take(line);
    }
    this.lines.close();
  }

  private async attach(client: Client): Promise<void> {
    this.client = client;
    client.subscribe(new Printer({ progress: tell, reply: print, usersCallFailed: () => (this.failed = true) }).take);
    client.subscribe((notification) => {
      if (notification.type !== "event" || notification.received) return;
      const { type, body } = notification.event;
      if (type === "message" && body.input && !body.input.startsWith(this.mark)) tell(`user: ${body.text}`);
      if (type !== "turn.ended") return;
      const { outcome, error } = body;
      if (outcome !== "answered") tell(error ?? "Cancelled.");
      this.failed ||= outcome === "failed";
    });
    const status = await client.status();
    tell(
      `Session ${titleOf(status)}, ${plural(status.messages, "message")}, ${status.settings.model}. /help lists the commands.`,
    );
    if (status.readOnly) tell(READ_ONLY_NOTICE);
    else if (status.standIn) tell(DEMO_NOTICE);
    if (status.noModel) tell(status.noModel);
    await onEachQuestion(client, (question) => {
      this.question = question;
      if (!question) return;
      process.stderr.write(`${describeQuestion(question)}\n${this.interactive ? "> " : ""}`);
      this.onQuestion();
    });
    await this.commands.loadFromPlugins(client);
    await client.attend({ attended: true });
    await client.start({ summaries: "eager" });
  }

  private async take(line: string): Promise<void> {
    const parsed = parseLine(line);
    const waits =
      parsed.type === "command" ? !["quit", "exit", "cancel"].includes(parsed.name) : ANSWER_WORDS.test(line.trim());
    if (waits && !this.interactive) await this.unlessAsked(this.client.idle());
    try {
      if (line.includes("\ufffd")) tell("That line held bytes that are not UTF-8; they are sent as \ufffd.");
      const answer = this.question && parseAnswer(this.question, line);
      if (answer) await this.client.answer({ question: this.question!.id, ...answer });
      else if (line.trim()) await this.enterUntilAsked(line);
      await this.unlessAsked(this.entered);
    } catch (error) {
      this.fail(error);
    }
    void this.prompt();
  }

  private fail(error: unknown): void {
    tell(messageOf(error));
    this.failed = true;
  }

  private enterUntilAsked(line: string): Promise<unknown> {
    const entering = this.enter(line).catch((error: unknown) => this.fail(error));
    const parsed = parseLine(line);
    if (parsed.type !== "command" || !this.commands.isFromPlugin(parsed.name)) return entering;
    this.entered = Promise.all([this.entered, entering]);
    return Promise.race([entering, this.nextQuestion()]);
  }

  private async enter(line: string): Promise<void> {
    const { client, workspace, commands } = this;
    const output = await commands.enter(line, {
      client,
      workspace,
      commands,
      inputId: `${this.mark}-${this.linesEntered++}`,
      quit: () => void (this.quitting = true),
      note: tell,
      mustReturn: this.interactive,
      converse: (_title, work) => work(lineDialog(this.lines)),
      switchTo: (session) => this.switchTo(session),
    });
    if (output) print(`${output}\n`);
  }

  private async switchTo(session: SessionChoice): Promise<void> {
    if (session === this.client.session) return;
    const next = await openChoice(this.workspace, session);
    await this.finishWork();
    await this.client.close();
    await adopt(this.workspace, next.session);
    await this.attach(next);
  }

  /** No line can answer a question any more, so what needs an answer is refused. */
  private async finishWork(): Promise<void> {
    await this.client.attend({ attended: false });
    await this.entered;
    await this.client.idle();
  }

  private async unlessAsked(work: Promise<unknown>): Promise<void> {
    if (!this.question) await Promise.race([work, this.nextQuestion()]);
  }

  private nextQuestion(): Promise<void> {
    return new Promise((resolve) => (this.onQuestion = resolve));
  }

  private async prompt(): Promise<void> {
    if (!this.interactive || this.prompting) return;
    this.prompting = true;
    await this.client.idle();
    this.prompting = false;
    if (!this.quitting && !this.question) process.stderr.write("> ");
  }
}

/** Returns at the end of input or /quit, once the accepted turns are done. If `stopped` rejects, they are suspended. */
export function runChat(client: Client, workspace: Workspace, stopped: Promise<never>): Promise<void> {
  return Promise.race([stopped, new LineMode(client, workspace).run()]);
}
