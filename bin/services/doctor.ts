// The checks of `annal doctor`.
import { execFileSync } from "node:child_process";
import { accessSync, constants, existsSync, statfsSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import {
  chosenCompactor,
  chosenModel,
  foldersOf,
  messageOf,
  plural,
  problemOf,
  quietly,
  sandboxIn,
  shortId,
} from "../../core/index.ts";
import type { Home, Settings, Status } from "../../core/index.ts";
import { BUILT_INS } from "./built-ins.ts";
import { describeInUse, describeUnused, describeOffer, describeRepositoryServers } from "./other-agents/describe.ts";
import type { Findings } from "./other-agents/search.ts";
import { type LoadedSetup, noticesOf } from "./setup/load.ts";

const LOW_SPACE_BYTES = 500_000_000;
const PROGRAMS = {
  mkfifo: ["problem", "no shell command can run"],
  bash: ["warning", "commands run in sh"],
  ps: ["warning", "a cancelled command's descendants may be missed"],
  stty: ["warning", "a key is echoed as you type it"],
} as const;

export interface Finding {
  check: string;
  level: "ok" | "warning" | "problem";
  text: string;
}

/** The launch that is checked. */
interface Subject {
  home: Home;
  cwd: string;
  settings: Partial<Settings>;
  setup(): Promise<LoadedSetup>;
  statusIfAny(): Promise<Status | undefined>;
}

type Verdict = Omit<Finding, "check">;

const ok = (text: string): Verdict => ({ level: "ok", text });
const warning = (text: string): Verdict => ({ level: "warning", text });
const problem = (text: string): Verdict => ({ level: "problem", text });
const orElse = (found: Verdict[], fine: string): Verdict[] => (found.length > 0 ? found : [ok(fine)]);

const isOpenToOthers = (path: string): boolean =>
  ((statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o077) !== 0;

function checkHome({ home: { path } }: Subject): Verdict[] {
  accessSync(path, constants.W_OK);
  const { bavail, bsize } = statfsSync(path);
  const found: Verdict[] = [];
  if (isOpenToOthers(path)) found.push(warning(`Other users can look into ${path}; run chmod 700 on it.`));
  if (bavail * bsize < LOW_SPACE_BYTES) found.push(warning(`The disk of ${path} has under 500 MB left; free some.`));
  return orElse(found, path);
}

async function checkConfiguration(subject: Subject): Promise<Verdict[]> {
  const setup = await subject.setup();
  const notices = noticesOf(setup, { withDeclined: true });
  const { untrusted, configFiles } = setup.configuration();
  const found = notices.map((text, at) =>
    untrusted && (untrusted.state !== "changed" || untrusted.onlyOptional) && at === notices.length - 1
      ? warning(text)
      : problem(text),
  );
  return orElse(found, configFiles.map(({ path }) => path).join(", ") || "None; the defaults hold.");
}

/** A plugin may have a built-in's name by chance, and nothing else would show what it has switched off. */
async function checkPlugins(subject: Subject): Promise<Verdict[]> {
  const setup = await subject.setup().catch(() => undefined);
  return (setup?.registry.describePlugins() ?? [])
    .filter(({ name, origin }) => origin === "user" && Object.hasOwn(BUILT_INS, name))
    .map(({ name, path }) => warning(`${path} replaces the built-in plugin ${name}; rename it to have both.`));
}

async function checkModels(subject: Subject): Promise<Verdict[]> {
  const setup = await subject.setup().catch(() => undefined);
  if (!setup) return [];
  const { path } = setup.credentials;
  setup.credentials.all();
  if (isOpenToOthers(path)) return [problem(`Other users can read ${path}; run chmod 600 on it.`)];

  const status = await subject.statusIfAny();
  if (status?.noModel) return [problem(status.noModel)];
  const settings = status?.settings ?? { ...setup.configuration().config.settings, ...subject.settings };
  const [agent, compactor] = [chosenModel(setup, settings), chosenCompactor(setup, settings)];
  if (agent.standIn)
    return [warning("No model is connected, so the demo answers; run `annal login`, or `annal config set model`.")];
  for (const name of compactor.includes("/") ? [agent.name, compactor] : [agent.name]) {
    const route = setup.models.route(name);
    route.checkKey(route.account());
    if (route.provider.login && !route.isReady)
      return [problem(`You are not signed in to ${route.title}; ${route.keyAdvice}.`)];
  }
  return [ok(`${agent.name}, with summaries from ${compactor}. Neither was contacted.`)];
}

async function checkPrograms(): Promise<Verdict[]> {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const missing = Object.entries(PROGRAMS).filter(
    ([name]) => !folders.some((folder) => existsSync(join(folder, name))),
  );
  const found: Verdict[] = missing.map(([name, [level, effect]]) => ({
    level,
    text: `${name} is not on the PATH, so ${effect}; install it.`,
  }));
  const ripgrep = await import("@vscode/ripgrep").catch(() => undefined);
  if (!quietly(() => execFileSync(ripgrep!.rgPath, ["--version"]))) {
    found.push(
      problem("The ripgrep that comes with Annal does not run, so nothing can be searched; install Annal again."),
    );
  }
  return orElse(found, `Node ${process.versions.node}, ripgrep, ${Object.keys(PROGRAMS).join(", ")}`);
}

async function checkSandbox(subject: Subject): Promise<Verdict[]> {
  const setup = await subject.setup().catch(() => undefined);
  if (!setup) return [];
  const sandbox = sandboxIn(
    "review",
    { registry: setup.registry, config: setup.configuration().config },
    process.env,
  )?.item;
  if (!sandbox) return [ok("You have turned it off, so commands ask.")];
  const found = await problemOf(sandbox, foldersOf({ cwd: subject.cwd, flags: {}, attended: false }));
  return [
    found === undefined
      ? ok(`Commands run in ${sandbox.name}.`)
      : warning(`It cannot start, so commands ask: ${found}`),
  ];
}

function checkTerminal(): Verdict[] {
  const { TERM, LC_ALL, LC_CTYPE, LANG } = process.env;
  const locale = LC_ALL || LC_CTYPE || LANG;
  const found: Verdict[] = [];
  if (TERM === "dumb") found.push(warning("TERM is dumb, so the chat opens in line mode; use another terminal."));
  if (locale && !/utf-?8/i.test(locale))
    found.push(warning(`The locale is ${locale}, and Annal writes UTF-8; choose one that ends in .UTF-8.`));
  return orElse(found, TERM ?? "None");
}

function checkSessions({ home }: Subject): Verdict[] {
  const sessions = home.list();
  const found = sessions.flatMap((info) =>
    info.problem ? [problem(`Session ${shortId(info.session)}: ${info.problem}`)] : [],
  );
  return orElse(
    found,
    `${plural(sessions.length, "session")}, none known to be damaged; \`annal verify\` reads one whole.`,
  );
}

async function checkOtherAgents(_subject: Subject, searched: Promise<Findings | undefined>): Promise<Verdict[]> {
  const findings = await searched;
  if (!findings) return [];
  const { offer, problems } = findings;
  const lines = [
    ...describeInUse(findings),
    ...describeRepositoryServers(offer.servers, "annal bring-in"),
    ...describeOffer(offer),
  ];
  return orElse(
    [...lines.map(ok), ...[...describeUnused(findings), ...problems].map(warning)],
    "No instructions, skills or commands, and nothing to bring in.",
  );
}

const CHECKS: Record<
  string,
  (subject: Subject, searched: Promise<Findings | undefined>) => Verdict[] | Promise<Verdict[]>
> = {
  home: checkHome,
  configuration: checkConfiguration,
  plugins: checkPlugins,
  model: checkModels,
  programs: checkPrograms,
  sandbox: checkSandbox,
  terminal: checkTerminal,
  sessions: checkSessions,
  agents: checkOtherAgents,
};

/** A check that throws has found a problem, and the error's message says what to do. */
export async function runChecks(subject: Subject, searched: Promise<Findings | undefined>): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [check, look] of Object.entries(CHECKS)) {
    const verdicts = await (async () => look(subject, searched))().catch((error: unknown) => [
      problem(messageOf(error)),
    ]);
    findings.push(...verdicts.map((verdict) => ({ check, ...verdict })));
  }
  return findings;
}
