// Makes a session the project's chat, and takes the standing rules along.
import {
  backedUpIn,
  canBeMainChat,
  codeOf,
  type Home,
  type Launch,
  mainChatOf,
  messageOf,
  plural,
  projectKeyOf,
  quietly,
  type Setup,
  shortId,
  statOf,
  worktreeKeyOf,
} from "../../core/index.ts";
import {
  bytesOf,
  describeRules,
  type Rule,
  type RuleHistory,
  RULES,
  RULES_BYTES,
  RULES_PLUGIN,
  type SavedRules,
} from "../../plugins/lib/rules.ts";

const READ_SECONDS = 20;

/** What this module needs of a launch of `annal`. */
export interface Switcher {
  home: Home;
  project: string;
  cwd: string;
  visit: Setup["visit"];
  warn(text: string): void;
}

const launchOf = ({ cwd }: Switcher): Launch => ({ cwd, flags: {}, attended: false, leaves: true });

/** Starting afresh is a way out of a damaged chat, so one that cannot be read gives its rules as they were last seen. */
export async function rulesHeldBy(switcher: Switcher, session: string): Promise<RuleHistory> {
  const visit = {
    session,
    launch: launchOf(switcher),
    writes: false,
    signal: AbortSignal.timeout(READ_SECONDS * 1000),
  };
  try {
    return (await switcher.visit(visit, (client) => client.query({ name: "rule-history" }))).result as RuleHistory;
  } catch (error) {
    if (codeOf(error) === "not-found") return { rules: [], ended: [] };
    const rules = quietly(() => backedUpIn<SavedRules>(switcher.home, session, RULES_PLUGIN, RULES))?.rules ?? [];
    const cause = `Session ${shortId(session)} cannot be read (${messageOf(error)})`;
    if (rules.length > 0) switcher.warn(`${cause}, so its standing rules are taken as they were last seen.`);
    return { rules, ended: [] };
  }
}

function isChatOfAnotherProject({ home, project }: Switcher, session: string): boolean {
  const isAnother = (root: string): boolean => !!statOf(root) && projectKeyOf(root) !== projectKeyOf(project);
  return home.projects
    .all()
    .some(({ path }) => path && isAnother(path) && quietly(() => mainChatOf(home, path)) === session);
}

async function carryRules(switcher: Switcher, from: string | undefined, to: string): Promise<void> {
  let history = from ? await rulesHeldBy(switcher, from) : { rules: [], ended: [] };
  if (from && isChatOfAnotherProject(switcher, to)) {
    const left = `so ${plural(history.rules.length, "standing rule")} of this project stayed in session ${shortId(from)}`;
    if (history.rules.length > 0) switcher.warn(`This chat is another project's too, ${left}.`);
    history = { rules: [], ended: [] };
  }
  const visit = { session: to, launch: launchOf(switcher), writes: true, signal: new AbortController().signal };
  const rules =
    history.rules.length + history.ended.length === 0
      ? (await rulesHeldBy(switcher, to)).rules
      : ((await switcher.visit(visit, (client) => client.mutate({ name: "rule-history", input: history })))
          .result as Rule[]);
  const brought = rules.filter(({ id }) => !history.rules.some((rule) => rule.id === id));
  if (brought.length > 0)
    switcher.warn(`This chat brings ${plural(brought.length, "standing rule")}:\n${describeRules(brought)}`);
  if (bytesOf(rules) > RULES_BYTES) switcher.warn("The standing rules are over their limit; /forget ends some.");
}

/** The rules are written first, so that no crash leaves the project without them. */
export async function switchChat(switcher: Switcher, session: string): Promise<void> {
  const { home, project } = switcher;
  // A linked worktree's chat is a side session.
  if (worktreeKeyOf(project) !== projectKeyOf(project)) return home.setCurrent(project, session);
  const before = quietly(() => mainChatOf(home, project));
  const isMain = quietly(() => canBeMainChat(home, session)) ?? true;
  if (isMain && session !== before) await carryRules(switcher, before, session);
  await home.projects.update(project, () => ({ session, mainChat: isMain ? undefined : before }));
  if (!isMain && before && (await rulesHeldBy(switcher, before)).rules.length > 0) {
    const stay = `They stay in session ${shortId(before)}, and hold in the project's private sessions.`;
    switcher.warn(`A public, shared or read-only chat is given no standing rules. ${stay}`);
  }
}
