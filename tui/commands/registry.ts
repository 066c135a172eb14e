// Looks up and runs slash commands, for the screen and line mode.
import { AnnalError, type Client, type Input, type LocalCommand } from "../../core/index.ts";
import { table } from "../../plugins/lib/format.ts";
import { sendPrompt, takesArguments, textOf, withHostCommands } from "../../plugins/lib/commands.ts";
import { pastedIn } from "../composer/pasted-files.ts";
import { parseLine } from "../parse-line.ts";
import { SECRET_CHOICES, secretQuestion } from "../secret-question.ts";
import type { Workspace } from "../workspace.ts";
import { type ChatContext, INTERFACE_COMMANDS, SESSION_COMMANDS, type SlashCommand } from "./command.ts";

/** The terminal's own commands and the plugins' local ones, in the order of /help. The terminal's keep their names. */
export function slashCommands<Local extends Omit<LocalCommand, "run">>(local: Local[]): (SlashCommand | Local)[] {
  const taken = [...INTERFACE_COMMANDS, ...SESSION_COMMANDS].map(({ name }) => name);
  const others: (SlashCommand | Local)[] = local.filter(({ name, hidden }) => !hidden && !taken.includes(name));
  const afterSessions = others.findIndex(({ name }) => name === "sessions") + 1;
  return [...INTERFACE_COMMANDS, ...others.toSpliced(afterSessions, 0, ...SESSION_COMMANDS)];
}

const attachmentsOf = (line: string, { note }: ChatContext): Input["attachments"] =>
  pastedIn(line, (name) => note(`${name} is no longer here, so only its name is sent.`));

export class CommandRegistry {
  all: SlashCommand[] = [];
  /** `all` holds the prompt commands too. Finding them reads files, so a launch goes without them. */
  hasPrompts = false;
  private local: SlashCommand[] = [];
  private wantsPrompts = false;
  private addingPrompts: Promise<void> | undefined;

  async load(client: Client, workspace: Workspace): Promise<void> {
    this.local = slashCommands(await workspace.commands());
    await this.listAgain(client);
  }

  /** Asks the host for its commands, some of which come and go. */
  async listAgain(client: Client): Promise<void> {
    const noPrompts = !this.wantsPrompts;
    const all = await withHostCommands(this.local, client, { noPrompts });
    if (noPrompts && this.hasPrompts) return;
    this.all = all.filter(({ name, prompt }) => !(prompt && isAlias(name)));
    this.hasPrompts = !noPrompts;
  }

  /** Call it before the list is shown or searched. A host that cannot be asked leaves the list as it is. */
  addPrompts(client: Client): Promise<void> {
    this.wantsPrompts = true;
    return (this.addingPrompts ??= this.listAgain(client).catch(() => void (this.hasPrompts = true)));
  }

  runsInHost(name: string): boolean {
    return this.all.some((command) => (command.inHost ?? command.callsHost) && command.name === name);
  }

  describe(): string {
    const rows = this.all.map(({ name, usage = "", description }) => [`/${name} ${usage}`, description]);
    return `${table(rows)}\n\n!COMMAND runs a shell command into the chat.`;
  }

  /** Runs a command and returns its output, or else sends the line to the session. */
  async enter(line: string, context: ChatContext): Promise<string | void> {
    const parsed = parseLine(line);
    if (parsed.type === "command") return this.run(line, parsed, context);
    const { client, workspace, person, inputId: id } = context;
    if (parsed.type === "shell") {
      await client.submit({ id, text: line, call: { name: "shell", input: { command: parsed.command } } });
      return;
    }
    // With nobody to ask, the host masks the message and says so.
    const masked = person ? workspace.mask(line) : line;
    const choice = masked === line ? undefined : await person?.ask(secretQuestion(masked));
    const typed = masked === line ? context.typed : undefined;
    const input = { id, steer: true, attachments: attachmentsOf(line, context) };
    if (masked === line || choice === SECRET_CHOICES.masked) await client.submit({ ...input, text: masked, typed });
    else if (choice === SECRET_CHOICES.typed) await client.submit({ ...input, text: line, keepSecrets: true });
    else person?.edit(line);
  }

  /** A command that does not exist is harmless too. */
  isHarmless(name: string, args: string): boolean {
    const command = this.lookUp(name);
    return !command || command.harmless === true || (command.harmless === "bare" && !args);
  }

  private async run(
    line: string,
    { name, args }: { name: string; args: string },
    context: ChatContext,
  ): Promise<string | void> {
    if (name.toLowerCase() === "help") await this.addPrompts(context.client);
    const command = this.lookUp(name) ?? (await this.promptNamed(name, context.client));
    const problem = command
      ? `/${command.name} takes nothing after it; a space before it sends the line as a message.`
      : `There is no command /${name}; ${pointerFor(name.toLowerCase())}.`;
    if (!command || (args && !takesArguments(command))) throw new AnnalError("usage", problem);
    if (command.prompt)
      return sendPrompt(context.client, command.name, { text: line, attachments: attachmentsOf(line, context) });
    if (context.screen && Object.hasOwn(context.screen, command.name))
      return textOf(await context.screen[command.name]!(args));
    const output = await command.run(args, { ...context, describeCommands: () => this.describe() });
    if (command.name === "reload") await this.load(context.client, context.workspace);
    return textOf(output);
  }

  /** A prompt command may be newer than the list. Any other that is stays unknown, as it was when it passed for harmless. */
  private async promptNamed(name: string, client: Client): Promise<SlashCommand | undefined> {
    return (await withHostCommands([], client, { wanted: name })).find(
      (each) => each.prompt && [name, name.toLowerCase()].includes(each.name),
    );
  }

  private lookUp(name: string): SlashCommand | undefined {
    return (
      this.all.find((each) => each.name === name) ??
      this.all.find((each) => each.name === (ALIASES[name] ?? name.toLowerCase()))
    );
  }
}

/** The names that other programs give these commands. */
const ALIASES: Record<string, string> = { exit: "quit", q: "quit", resume: "sessions", cost: "usage" };

/** Where to find what other programs have under these names. */
const POINTERS = new Map([
  ["memory", "/remember lists the standing rules, /instructions the instruction files, and /view the chat's memory"],
  ["hooks", "hooks are set under `hooks` in the configuration, which `annal config` shows"],
  ["config", "`annal config` in a shell shows and changes the settings, and /status shows this chat's"],
  ["permissions", "/mode sets how much is asked, /tools shows what that means, and `annal config` allows or denies"],
]);

const pointerFor = (name: string): string =>
  POINTERS.get(name) ?? "/help lists them, and a space before it sends it as a message";

export const aliasedBy = (name: string): string | undefined => (isAlias(name) ? ALIASES[name] : undefined);

export const isAlias = (name: string): boolean => Object.hasOwn(ALIASES, name);
