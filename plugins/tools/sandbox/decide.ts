// Decides how a command is confined, and whether the user must first agree to that.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  type CommandRequest,
  type Confinement,
  formatCount,
  isInside,
  resolvePath,
  type SandboxContext,
  type SandboxDecision,
} from "annal/plugin";
import type { GitSettings } from "../../lib/git-settings.ts";
import { resolveLinks } from "../../lib/links.ts";
import { predict } from "../../lib/predict.ts";
import { protectedByName, runnablePaths } from "../../lib/protected.ts";
import { COMMIT_GRANT, coversHost, hostGrant, normalHost, readGrants, writeGrant } from "../../lib/sandbox-grants.ts";
import { mayHoldSecrets } from "../../lib/secret-names.ts";
import { plainGitIn } from "./plain-git.ts";
import { isInAny, isTooWide, type Project, realPathOf } from "./project.ts";
import { MAX_FOLDERS, MAX_GUARDED, MAX_GUARDED_SINGLY } from "./scan.ts";
import { keyStores } from "./secrets.ts";
import { system } from "./this-system.ts";

const RAN_BEFORE = "The sandbox stopped it before, so it may have run in part.";
const HOOKS = "Git's hooks may run the project's code.";

const sentences = (...each: (string | false | undefined)[]): string => each.filter(Boolean).join(" ");
const nearestExisting = (path: string): string => (existsSync(path) ? path : nearestExisting(dirname(path)));

/** Input is as confined as the command that reads it, so it needs no question if a new command would get as much. */
function decideInput({ name, ...running }: Confinement, { mode, askToWrite }: SandboxContext): SandboxDecision {
  if (name === "none") return { ask: "It goes to a command that runs outside the sandbox." };
  const mayWrite = mode !== "plan" && askToWrite === undefined;
  const isFree = !running.git && !running.hosts && !running.paths && (running.readOnly || mayWrite);
  return { confinement: running, ask: isFree ? undefined : "It goes to a command that was allowed more than others." };
}

/** A granted path inside the project is taken as written, since a command could have made it a link. */
async function grantedPaths(written: string[], { folders }: SandboxContext): Promise<string[]> {
  const paths = await Promise.all(written.map(async (path) => (isInAny(folders, path) ? path : resolveLinks(path))));
  return paths.filter((path) => realPathOf(path) === path && !isTooWide(path));
}

/** The paths that are protected whatever their names, such as a plugin's module or a hook's script. */
async function guardedPaths(context: SandboxContext, project: Project, own: string[]): Promise<string[]> {
  const runnable = (await runnablePaths(context)).map(({ path }) => path);
  return [...runnable, ...(await project.protectedPaths(context, project.scan(own).guarded))];
}

/** Why the user must agree before a line may write git's folder, and the grant that would cover that. */
function questionAboutGit(
  plain: string[] | undefined,
  { hooks, hasFilters }: GitSettings,
): [string, string?] | undefined {
  const withHooks = (reason: string): string => sentences(reason, hooks.length > 0 && HOOKS);
  if (!plain) return [withHooks("It could change git's history.")];
  if (plain.includes("commit")) return [withHooks("It would make a commit."), COMMIT_GRANT];
  const checksOut = plain.some((name) => /^(checkout|switch|restore)$/.test(name));
  const wouldRun = ["post-index-change", ...(checksOut ? ["post-checkout", "reference-transaction"] : [])];
  const runsCode = hasFilters || hooks.some((name) => wouldRun.includes(name));
  return runsCode ? ["Git would run a hook or a filter, which could change its history.", COMMIT_GRANT] : undefined;
}

/** `stopped` holds the lines that the sandbox has stopped in this session. */
export async function decide(
  { line, needs = {}, running, readOnly }: CommandRequest,
  context: SandboxContext,
  project: Project,
  stopped: Set<string>,
): Promise<SandboxDecision> {
  if (running) return decideInput(running, context);
  const { cwd, folders, mode } = context;
  const ranBefore = Object.keys(needs).length > 0 && stopped.delete(line) && RAN_BEFORE;
  const outside = (why?: string): SandboxDecision => ({
    ask: sentences(why, "It would run outside the sandbox, with all your access.", ranBefore),
  });
  if (needs.outside) return outside();
  const predicted = predict(line, folders);
  const repository = project.repositoryOf(cwd, context);
  if (predicted.outside && mode !== "plan") {
    const hooks = predicted.outside.startsWith("git ") ? (await repository?.settings())?.hooks : undefined;
    return outside(sentences(`The sandbox would stop ${predicted.outside}.`, hooks?.length ? HOOKS : undefined));
  }
  if (mode === "plan" && (needs.git || needs.write?.length)) {
    throw new Error("Plan mode changes nothing; put this step in the plan.");
  }

  const own = await project.ownFolders(context);
  const hasMany = project.isTooLarge(own, MAX_GUARDED_SINGLY);
  const most = hasMany && (await system.guardsInBulk?.(folders)) ? MAX_GUARDED : MAX_GUARDED_SINGLY;
  if (hasMany && project.isTooLarge(own, most)) {
    const limits = `${formatCount(MAX_FOLDERS)} folders, or over ${formatCount(most)} secret or protected files`;
    return outside(`The project has over ${limits}, too many for the sandbox to guard.`);
  }
  const granted = readGrants(context.grants);
  const hosts = [...new Set(needs.hosts?.map(normalHost))];
  const newHosts = hosts.filter((host) => !granted.hosts.some((allowed) => coversHost(allowed, host)));
  const asks = newHosts.length > 0 ? [`It would reach ${newHosts.join(", ")}.`] : [];
  /** An undefined grant is one that is not offered for good. */
  const grants: (string | undefined)[] = newHosts.map(hostGrant);
  const ask = (reason: string, grant?: string): void => void (asks.push(reason), grants.push(grant));
  const confinement: SandboxDecision["confinement"] = hosts.length > 0 ? { hosts } : {};
  const decision = (): SandboxDecision => {
    if (ranBefore) asks.push(ranBefore);
    const isOffered = grants.every((grant) => grant !== undefined);
    return { confinement, ask: sentences(...asks) || undefined, grants: isOffered ? grants : [] };
  };

  const isOwn = own.includes(folders[0]!);
  const onlyReads = predicted.onlyReads && !needs.git && !needs.write?.length;
  if (mode === "plan" || readOnly || (onlyReads && (!isOwn || context.askToWrite !== undefined))) {
    confinement.readOnly = true;
    return decision();
  }
  if (!isOwn) return outside(`The sandbox cannot guard ${folders[0]}, which is no project's folder.`);
  if (context.askToWrite !== undefined) ask(context.askToWrite);

  const paths = await grantedPaths(granted.paths, context);
  const stores = [context.home, context.credentialsFile, ...keyStores()].map((path) => realPathOf(path) ?? path);
  const { isDotFile } = await project.dotFiles(context);
  const guarded = needs.write?.length ? await guardedPaths(context, project, own) : [];
  for (const written of needs.write ?? []) {
    const wanted = await resolveLinks(resolvePath(cwd, written));
    const path = nearestExisting(wanted);
    const root = own.find((folder) => isInside(folder, wanted));
    const isGuarded = root
      ? protectedByName(`/${wanted.slice(root.length)}`) || isInAny(guarded, wanted)
      : protectedByName(wanted) || isInAny(stores, wanted);
    if (isGuarded || (path === wanted && mayHoldSecrets(path)) || isTooWide(path))
      return outside(`It would change ${wanted}.`);
    const isHeldBack = context.readOnly?.some((each) => isInside(each, path) || isInside(path, each));
    if (isInAny(paths, path) || (root && !isHeldBack)) continue;
    paths.push(path);
    if (root) ask(`It would change ${path}, which cannot be undone.`, writeGrant(path));
    else if (!isDotFile(join(path, "file"))) ask(`It would write ${path}.`, writeGrant(path));
    else ask(`It would write ${path}, which your other programs may run or obey.`);
  }
  if (paths.length > 0) confinement.paths = paths;

  if (repository && (needs.git || predicted.git)) {
    const settings = await repository.settings();
    if (predicted.commits && settings.signsCommits)
      return outside(sentences("Signing needs your keys.", settings.hooks.length > 0 && HOOKS));
    confinement.git = true;
    const plain = repository.root === folders[0] ? await plainGitIn(line, cwd, repository.root) : undefined;
    const [reason, grant] = questionAboutGit(plain, settings) ?? [];
    if (reason && !(grant && granted.commits)) ask(reason, grant);
  }
  return decision();
}
