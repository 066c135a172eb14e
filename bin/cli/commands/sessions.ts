import { AnnalError, oneLine, parseSetting, plural, type SessionInfo, SETTABLE, shortId } from "../../../core/index.ts";
import { describeSettings } from "../../../plugins/lib/reports.ts";
import { describeRules, type Rule } from "../../../plugins/lib/rules.ts";
import { describeSessions } from "../../../tui/session-text.ts";
import { moveIfLeft } from "../../services/projects.ts";
import type { Invocation } from "../invocation.ts";
import { confirm, tell } from "../output.ts";
import { type CliCommand, textFlag } from "./command.ts";

export const use: CliCommand<{ match: string }> = {
  usage: "use <match>",
  description: "Make a session this project's chat",
  positionals: { match: { type: "string", describe: "As for --session" } },
  example: ["annal use 3f9a", "Go on with a chat after its folder was moved"],
  async action(invocation, { match }) {
    const { home, project } = invocation;
    const session = home.find(match);
    await moveIfLeft(home, project, session);
    await invocation.makeCurrent(session);
    await invocation.print({ session }, `Session ${shortId(session)} is now this project's chat.`);
  },
};

function matches({ session, title = "", project = "" }: SessionInfo, search: string): boolean {
  const plain = (text: string): string => text.normalize("NFKC").toLowerCase();
  const names = plain(`${title}\n${project}`);
  return plain(search)
    .split(/\s+/)
    .every((word) => names.includes(word) || session.startsWith(word));
}

export const list: CliCommand<{ search?: string }> = {
  usage: "list",
  description: "List the sessions, the latest first",
  flags: {
    search: textFlag("Only those that have each of these words in their title or project, or as their id's start"),
  },
  example: ["annal list --search parser", "Find a session by its title"],
  async action(invocation, { search = "" }) {
    const current = invocation.home.current(invocation.project);
    const found = invocation.home.list().filter((info) => matches(info, search));
    const sessions = found.map((info) => ({ ...info, current: info.session === current }));
    await invocation.print(sessions, describeSessions(found, current, search));
  },
};

/** The standing rules that end with a session. A former main chat holds only old copies. */
async function rulesLostWith(invocation: Invocation, session: string): Promise<Rule[]> {
  const { home, project, cwd, warn } = invocation;
  if (!home.projects.all().some((record) => record.session === session || record.mainChat === session)) return [];
  const { rulesHeldBy } = await import("../../services/switch-chat.ts");
  // Unlike the invocation's, the setup's visit has closed the session by the time it returns.
  const visit: Invocation["visit"] = async (...call) => (await invocation.setup()).visit(...call);
  return (await rulesHeldBy({ home, project, cwd, warn, visit }, session)).rules;
}

export const deleteCommand: CliCommand<{ match?: string }> = {
  usage: "delete [match]",
  description: "Delete a session from this machine, with its keys and its mirror",
  positionals: { match: { type: "string", describe: "As for --session" } },
  example: ["annal delete 3f9a", "It asks first, unless --yes is given"],
  async action(invocation, { match }) {
    const { home, flags } = invocation;
    if (match !== undefined && flags.session !== undefined) {
      throw new AnnalError("usage", "Name the session once, with or without --session.");
    }
    const session = match === undefined ? invocation.chosen() : home.find(match);
    if (!session) throw new AnnalError("not-found", "This project has no chat; name a session from `annal list`.");
    const { title, messages } = home.list().find((info) => info.session === session) ?? {};
    const about = [title && `"${oneLine(title)}"`, messages !== undefined && plural(messages, "message")].filter(
      Boolean,
    );
    const name = `session ${shortId(session)}${about.length > 0 ? ` (${about.join(", ")})` : ""}`;
    const { childrenOf } = await import("../../services/store/children.ts");
    const { deleteSession } = await import("../../services/store/delete.ts");
    const children = childrenOf(home, session);
    const all = children.length > 0 ? `${name} and ${plural(children.length, "child session")}` : name;
    const rules = await rulesLostWith(invocation, session);
    if (rules.length > 0) tell(`Deleting it ends ${plural(rules.length, "standing rule")}:\n${describeRules(rules)}`);
    if (!flags.yes && !(await confirm(`Delete ${all} for good, with its keys and its exports in Annal's home?`))) {
      throw new AnnalError("input", "Nothing was deleted; answer y, or add --yes.");
    }
    await deleteSession(home, session, children);
    await invocation.print({ session, children }, `Deleted ${all}.`);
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
    await invocation.print((await client.status()).settings, describeSettings);
  },
};
