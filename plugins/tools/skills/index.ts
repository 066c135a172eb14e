// Agent Skills: the model sees names and descriptions, and loads a body when it needs one.
import type { Plugin, PluginContext } from "annal/plugin";
import { Catalogue } from "./catalogue.ts";
import { skillCommand, skillTool } from "./loading.ts";

const NONE = "There are no skills. Put one in .agents/skills/NAME/SKILL.md, in the project or in your home folder.";

const skills: Plugin = (annal) => {
  const catalogue = new Catalogue();
  const told = new Set<string>();

  async function refresh(context: PluginContext): Promise<void> {
    for (const problem of (await catalogue.search(context)).problems) {
      const key = `${context.root} ${problem}`;
      if (!told.has(key)) context.notify(problem);
      told.add(key);
    }
  }

  annal.on("open", (context) => (context.attended ? refresh(context) : undefined));
  annal.on("step", refresh);
  annal.on("missing-tool", refresh);
  annal.tool(skillTool(catalogue));
  annal.command(skillCommand(catalogue));
  annal.command({
    name: "skills",
    description: "List the skills",
    async run(_args, context) {
      const found = await catalogue.search(context);
      const lines = found.skills.map(
        ({ name, folder, manual, description }) =>
          `${name} (${folder.origin}${manual ? ", only by /skill" : ""}): ${description}`,
      );
      return [...lines, ...found.problems].join("\n") || NONE;
    },
  });
};

export default skills;
