// Makes each skill and Markdown command a slash command.
import { AnnalError, isCommandName, type PluginContext, type PromptCommand } from "annal/plugin";
import { excerpt } from "../../lib/format.ts";
import type { Catalogue, Skill } from "./catalogue.ts";
import { type CommandFile, commandNameOf, findCommands } from "./command-files.ts";
import { MANIFEST } from "./files.ts";
import { about, findSkill, instructionsOf } from "./loading.ts";
import type { Template } from "./manifest.ts";
import type { Place } from "./places.ts";
import { withArguments, withFolders } from "./template.ts";

async function expandSkill(skill: Skill, args: string, context: PluginContext): Promise<string> {
  const body = withArguments(withFolders(skill.body, skill.folder, context), skill, args);
  await context.events.append("loaded", { ...about(skill), file: MANIFEST, digest: skill.digest, by: "user" });
  return `Use the skill ${skill.name}${args ? `: ${args}` : "."}\n\n${instructionsOf(skill, body)}`;
}

const expandCommand = (command: CommandFile, args: string, context: PluginContext): string =>
  withArguments(withFolders(command.body, command.place, context), command, args);

function listingOf(name: string, { description, usage }: Template, { origin }: Place): Omit<PromptCommand, "expand"> {
  // Enter runs a command whose usage is in brackets at once, and one with a hint wants its arguments.
  const hint = usage ? excerpt(usage.replace(/^\[([^\]]*)\]/, "<$1>"), 40) : "[ARGS]";
  return { name, usage: hint, description: `${excerpt(description, 100)} (${origin})`, mentions: true };
}

/** A skill comes before a command of its name, and no file can pose as an MCP server's prompt. */
export function promptsOf(skills: Skill[], commands: CommandFile[]): PromptCommand[] {
  const all: PromptCommand[] = [
    ...skills
      .filter(({ unlisted }) => !unlisted)
      .map((skill) => ({
        ...listingOf(commandNameOf(skill.name), skill, skill.folder),
        expand: (args: string, context: PluginContext) => expandSkill(skill, args, context),
      })),
    ...commands.map((command) => ({
      ...listingOf(command.name, command, command.place),
      expand: (args: string, context: PluginContext) => expandCommand(command, args, context),
    })),
  ];
  return all.filter(({ name }) => isCommandName(name) && !name.startsWith("mcp__"));
}

export function skillCommand(catalogue: Catalogue): PromptCommand {
  return {
    name: "skill",
    usage: "NAME [ARGS]",
    description: "Start a skill or a command, even if a built-in command has its name",
    mentions: true,
    async expand(args, context) {
      const [, name, request = ""] = /^\/?(\S+)\s*(.*)$/s.exec(args.trim()) ?? [];
      if (!name) throw new AnnalError("usage", "Write /skill NAME [ARGS]; /skills lists them.");
      const skill = await findSkill(catalogue, name, context).catch((error: Error) => error);
      if (!(skill instanceof Error)) return expandSkill(skill, request, context);
      const command = (await findCommands(context)).commands.find((each) => each.name === commandNameOf(name));
      if (!command) throw skill;
      return expandCommand(command, request, context);
    },
  };
}
