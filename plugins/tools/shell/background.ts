// Commands that go on between calls: a server, a watcher, a long build.
import { randomBytes } from "node:crypto";
import {
  AnnalError,
  type Confinement,
  type Needs,
  oneLine,
  type PluginApi,
  type PluginContext,
  startOf,
  type Tool,
  type ToolContext,
  type ToolResult,
} from "annal/plugin";
import { objectSchema } from "../../lib/tool-schema.ts";
import { checked, type Command, withNotes } from "../../lib/shell-run.ts";
import { needsSchema } from "./needs.ts";
import { coverCommand } from "./rules.ts";

const MOST_RUNNING = 8;
/** How many ended commands are kept until they are polled. */
const MOST_KEPT = 32;
const FIRST_POLL_SECONDS = 0.5;
const MAX_WAIT_SECONDS = 600;

interface Job {
  /** The id is random, so that one from before a restart names no other command. */
  id: string;
  session: string;
  text: string;
  command: Command;
  sandbox?: Confinement;
  startedAt: number;
  ended: boolean;
}

const ID = { type: "string", description: "From shell_start" };

function describe({ id, command, startedAt, ended }: Job): string {
  if (ended) return `Command ${id} has ended. ${command.failure ?? "Exit status 0."}`;
  return `Command ${id} has been running for ${Math.round((performance.now() - startedAt) / 1000)} s.`;
}

class Jobs {
  private all: Job[] = [];

  of(session: string): Job[] {
    return this.all.filter((job) => job.session === session);
  }

  find(id: string, { session }: PluginContext): Job {
    const job = this.of(session).find((each) => each.id === id);
    if (job) return job;
    const message = `There is no background command ${id}; commands end when Annal closes. ${this.list(session)}`;
    throw new AnnalError("not-found", message);
  }

  list(session: string): string {
    const lines = this.of(session).map((job) => `${describe(job)} ${startOf(oneLine(job.text), 200)}`);
    return lines.join("\n") || "None is running.";
  }

  add(text: string, command: Command, { session, sandbox }: ToolContext): Job {
    const job = {
      id: randomBytes(3).toString("hex"),
      session,
      text,
      command,
      sandbox,
      startedAt: performance.now(),
      ended: false,
    };
    void command.finished.then(() => (job.ended = true));
    const ended = this.of(session).filter((each) => each.ended);
    if (ended.length >= MOST_KEPT) this.forget((each) => each === ended[0]);
    this.all.push(job);
    return job;
  }

  async stop({ command, ended }: Job, reason: string): Promise<void> {
    if (ended) return;
    await command.stop(reason);
    await command.finished;
  }

  forget(which: (job: Job) => boolean): void {
    this.all = this.all.filter((job) => !which(job));
  }

  /** Waits until the command ends, the time passes or the call is cancelled. Returns the output since the last poll. */
  async poll(job: Job, seconds: number, context: ToolContext): Promise<ToolResult> {
    const { command } = job;
    let wake!: () => void;
    const woken = new Promise<void>((resolve) => (wake = resolve));
    const timer = setTimeout(wake, context.signal.aborted ? 0 : seconds * 1000);
    context.signal.addEventListener("abort", wake);
    await command.showing(Promise.race([woken, command.finished]), context);
    clearTimeout(timer);
    context.signal.removeEventListener("abort", wake);

    const { text, dropped } = command.output.take(job.ended);
    if (job.ended) this.forget((each) => each === job);
    return {
      text: withNotes(text, [describe(job), ...command.notes]),
      dropped,
      failed: job.ended && command.failure !== undefined,
      running: command.finished,
    };
  }
}

export function addBackgroundTools(
  annal: PluginApi,
  start: (text: string, context: ToolContext) => Promise<Command>,
): void {
  const jobs = new Jobs();
  annal.on("close", ({ session }) => jobs.forget((job) => job.session === session));

  /** Plan mode has a shell where there is a sandbox, but the agent could not end a background command there. */
  const exceptInPlans = (name: string, description: string): Pick<Tool, "name" | "description" | "describe"> => ({
    name,
    description,
    describe: ({ mode, permissionOf }) => (mode === "plan" && permissionOf(name) !== "off" ? undefined : description),
  });

  annal.tool<{ command: string; needs?: Needs }>({
    ...exceptInPlans(
      "shell_start",
      "Start a bash command in the background, such as a server or a long build, and get its id and first output. " +
        `It has no terminal, and ends when Annal closes. Up to ${MOST_RUNNING} run at once.`,
    ),
    input: objectSchema(["command"], { command: { type: "string", minLength: 1 }, needs: needsSchema("As for shell") }),
    effect: "execute",
    command: ({ command, needs }) => ({ line: command, needs }),
    display: { kind: "execute", output: "end", about: ({ command }) => ({ subject: command }) },
    partOf: "shell",
    cover: ({ command }, rules, context) => coverCommand(command, rules, context),
    preview: ({ command }) => ({ text: checked(command), format: "command" }),
    async run({ command: text }, context) {
      const { session } = context;
      if (jobs.of(session).filter(({ ended }) => !ended).length >= MOST_RUNNING) {
        throw new Error(`${MOST_RUNNING} commands are running already; cancel one.\n${jobs.list(session)}`);
      }
      return jobs.poll(jobs.add(text, await start(text, context), context), FIRST_POLL_SECONDS, context);
    },
  });

  annal.tool<{ id?: string; wait?: number }>({
    name: "shell_poll",
    description: "Get a background command's output since the last look, and its state. With no id, list them.",
    input: objectSchema([], {
      id: ID,
      wait: { type: "number", minimum: 0, maximum: MAX_WAIT_SECONDS, description: "Seconds to wait for it to end" },
    }),
    effect: "read",
    display: { output: "end" },
    alone: true,
    run: ({ id, wait = 0 }, context) =>
      id ? jobs.poll(jobs.find(id, context), wait, context) : jobs.list(context.session),
  });

  annal.tool<{ id: string; text: string; close?: boolean }>({
    ...exceptInPlans(
      "shell_input",
      "Send text to a background command, exactly as given: end a line with \\n. Returns its next output.",
    ),
    input: objectSchema(["id", "text"], {
      id: ID,
      text: { type: "string" },
      close: { type: "boolean", description: "End its input" },
    }),
    // Input to a shell or an interpreter is a command.
    effect: "execute",
    command: ({ id, text }, { session }) => ({
      line: text,
      running: jobs.of(session).find((job) => job.id === id)?.sandbox ?? { name: "none" },
    }),
    display: { kind: "execute", output: "end" },
    partOf: "shell",
    preview: ({ id, text }, context) => ({
      text: `Input for: ${startOf(oneLine(jobs.find(id, context).text), 200)}\n${text}`,
      format: "command",
    }),
    run({ id, text, close = false }, context) {
      const job = jobs.find(id, context);
      if (!job.ended) job.command.send(text, close);
      return jobs.poll(job, FIRST_POLL_SECONDS, context);
    },
  });

  annal.tool<{ id: string }>({
    name: "shell_cancel",
    description: "End a background command and all that it started. Returns its last output.",
    input: objectSchema(["id"], { id: ID }),
    effect: "edit",
    display: { output: "end" },
    preview: ({ id }, context) => ({ text: jobs.find(id, context).text, format: "command" }),
    async run({ id }, context) {
      const job = jobs.find(id, context);
      await jobs.stop(job, "It was cancelled.");
      return { ...(await jobs.poll(job, FIRST_POLL_SECONDS, context)), failed: false };
    },
  });

  annal.command({
    name: "jobs",
    usage: "[ID]",
    description: "List the background commands, or end one",
    async run(id, context) {
      if (id) await jobs.stop(jobs.find(id, context), "The user ended it.");
      return jobs.list(context.session);
    },
  });
}
