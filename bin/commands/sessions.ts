import { parseSetting, SETTABLE } from "../../core/index.ts";
import { describeSessions, describeSettings, describeStatus } from "../../tui/reports.ts";
import type { NewSession } from "../invocation.ts";
import { printResult } from "../output.ts";
import { type CliCommand, NEW_SESSION_FLAGS } from "./command.ts";

export const newSession: CliCommand<NewSession> = {
  usage: "new",
  description: "Make a session, make it this project's chat, and print its id",
  flags: NEW_SESSION_FLAGS,
  example: ["annal new --title rewrite", "Start afresh; the old chat stays in `annal list`"],
  async action(invocation, flags) {
    const { session } = await invocation.create(flags);
    await invocation.home.setCurrent(invocation.project, session);
    await printResult(invocation.flags.json, { session }, () => session);
  },
};

export const list: CliCommand<object> = {
  usage: "list",
  description: "List the sessions, the latest first",
  example: ["annal list --json", "Every session, as an array"],
  async action({ home, project, flags }) {
    const current = home.current(project);
    const sessions = home.list().map((info) => ({ ...info, current: info.session === current }));
    await printResult(flags.json, sessions, () => describeSessions(sessions, current));
  },
};

export const set: CliCommand<{ name: string; value: string }> = {
  usage: "set <name> <value>",
  description: "Change a setting of the session, for good",
  positionals: {
    name: { type: "string", choices: SETTABLE },
    value: { type: "string", describe: 'As for the flag of that name, or "default"' },
  },
  example: ["annal set mode approve", "Ask before every edit and command"],
  async action(invocation, { name, value }) {
    const change = parseSetting(name, value);
    const client = await invocation.openCurrent();
    await client.set(change);
    await printResult(invocation.flags.json, (await client.status()).settings, describeSettings);
  },
};

export const status: CliCommand<object> = {
  usage: "status",
  description: "Show the session's size, head, settings and pending work",
  example: ["annal status --json", "The same, for a script"],
  async action(invocation) {
    const client = await invocation.openExisting();
    await printResult(invocation.flags.json, await client.status(), describeStatus);
  },
};
