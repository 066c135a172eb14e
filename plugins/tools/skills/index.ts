// Agent Skills and Markdown commands. The model sees skills' names and descriptions, and loads a body when it needs one.
import type { Plugin, PluginContext } from "annal/plugin";
import { problemTeller } from "../../lib/prompt-files.ts";
import { Catalogue } from "./catalogue.ts";
import { findCommands } from "./command-files.ts";
import { skillTool } from "./loading.ts";
import { promptsOf, skillCommand } from "./slash-commands.ts";

const NONE = "There are no skills. Put one in .agents/skills/NAME/SKILL.md, in the project or in your home folder.";

const skills: Plugin = (annal) => {
  const catalogue = new Catalogue();
  const tell = problemTeller();

  async function refresh(context: PluginContext): Promise<void> {
    tell(context, (await catalogue.search(context)).problems);
  }

  annal.on("step", refresh);
  annal.on("missing-tool", refresh);
  annal.on("commands", async (context) => {
    const [found, { commands, problems }] = await Promise.all([catalogue.search(context), findCommands(context)]);
    if (context.attended || context.wanted) tell(context, [...found.problems, ...problems]);
    return [skillCommand(catalogue), ...promptsOf(found.skills, commands)];
  });
  annal.tool(skillTool(catalogue));
  annal.command({
    name: "skills",
    description: "List the skills and the Markdown commands",
    async run(_args, context) {
      const [found, { commands, problems }] = await Promise.all([catalogue.search(context), findCommands(context)]);
      const lines = [
        ...found.skills.map(
          ({ name, folder, manual, description }) =>
            `${name} (${folder.origin}${manual ? ", only by /skill" : ""}): ${description}`,
        ),
        ...commands.map(({ name, place, description }) => `${name} (${place.origin}, a command): ${description}`),
      ];
      context.commandsChanged();
      return [...lines, ...found.problems, ...problems].join("\n") || NONE;
    },
  });
};

export default skills;
