// Finds what Annal uses of other agents' files, and what more it could bring in. It changes and starts nothing.
import { isAbsolute, resolve } from "node:path";
import { type ImportFile, messageOf, statOf } from "../../../core/index.ts";
import { shownPath } from "../../../plugins/lib/prompt-files.ts";
import { readInstructions } from "../../../plugins/tools/instructions/standing.ts";
import { Catalogue } from "../../../plugins/tools/skills/catalogue.ts";
import { findCommands } from "../../../plugins/tools/skills/command-files.ts";
import type { LoadedSetup } from "../setup/load.ts";
import { otherAgents } from "./agents.ts";
import { findUnusedSettings, type UnusedSettings } from "./claude-settings.ts";
import { findConversations } from "./conversations.ts";
import { recordOf } from "./record.ts";
import { findServers, type FoundServer } from "./servers.ts";

export interface Offer {
  /** `path` is absolute for the user's own, and otherwise from the project's root. */
  instructions: { agent: string; path: string; shown: string }[];
  servers: FoundServer[];
  conversations: { agent: string; files: ImportFile[] }[];
  /** When the search began, in milliseconds. */
  at: number;
}

export interface Findings {
  inUse: { instructions: string[]; skills: string[]; commands: string[] };
  /** Some of what is in use was written for another agent. */
  usesOthers: boolean;
  unused: UnusedSettings[];
  offer: Offer;
  problems: string[];
}

export async function searchOtherAgents(
  setup: LoadedSetup,
  { cwd, project }: { cwd: string; project: string },
  signal?: AbortSignal,
): Promise<Findings> {
  const { home } = setup;
  const at = Date.now();
  const agents = otherAgents();
  const bounds = { home: home.path, credentialsFile: setup.configuration().credentialsFile };
  const around = { ...bounds, cwd, ownerOnly: true, projects: home.projects };
  const reader = await readInstructions(around);
  const { skills, problems: ofSkills } = await new Catalogue().search(around);
  const { commands, problems: ofCommands } = await findCommands(around);
  const inUse = {
    instructions: [
      ...reader.files.map(({ path }) => path),
      ...reader.conditional.map(({ path }) => shownPath(path, project)),
    ],
    skills: skills.map(({ name }) => name),
    commands: commands.map(({ name }) => name),
  };
  const places = [...skills.map(({ folder }) => folder), ...commands.map(({ place }) => place)];
  const usesOthers =
    places.some(({ isClaudes }) => isClaudes) || inUse.instructions.some((path) => /CLAUDE|\.claude\//.test(path));

  // A file is worth offering if it would add something, so not if it is empty, a copy, or only an import of AGENTS.md.
  const instructions: Offer["instructions"] = [];
  for (const { name: agent, instructions: paths } of agents) {
    for (const path of paths.filter((each) => statOf(resolve(project, each)))) {
      const [files, rules] = [reader.files.length, reader.conditional.length];
      await reader.addRules(resolve(project, path), isAbsolute(path) ? undefined : project);
      const adds = reader.files.slice(files).some(({ text }) => !/^@\S*AGENTS\.md$/.test(text));
      if (adds || reader.conditional.length > rules)
        instructions.push({ agent, path, shown: shownPath(resolve(project, path), project) });
    }
  }

  const { servers, problems: ofServers } = findServers(setup, agents, { ...bounds, project });
  const problems = [...reader.problems, ...ofSkills, ...ofCommands, ...ofServers];
  const conversations: Offer["conversations"] = [];
  const since = recordOf(home, project).importedAt ?? 0;
  for (const { name: agent, conversations: place } of agents) {
    try {
      const files = place ? await findConversations(setup, place, { project, since, signal }) : [];
      if (files.length > 0) conversations.push({ agent, files });
    } catch (error) {
      signal?.throwIfAborted();
      problems.push(`The conversations of ${agent} are passed over: ${messageOf(error)}`);
    }
  }
  const unused = findUnusedSettings({ ...bounds, project });
  return {
    inUse,
    usesOthers,
    unused,
    offer: { instructions, servers, conversations, at },
    problems: [...new Set(problems)],
  };
}
