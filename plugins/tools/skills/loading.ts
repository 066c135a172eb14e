// Gives a skill's text to the model, and journals what was given.
import { basename } from "node:path";
import { AnnalError, type JsonObject, messageOf, type PluginContext, startOf, type Tool } from "annal/plugin";
import { objectSchema } from "../../lib/tool-schema.ts";
import type { Catalogue, Skill } from "./catalogue.ts";
import { listFiles, MANIFEST, readSkillFile } from "./files.ts";
import { withFolders } from "./template.ts";

/** The bytes reserved for the note at the end of a page. */
const NOTE_BYTES = 200;

const DESCRIPTION = `Load a skill: instructions for one kind of task, which the user or the project has installed. When \
the request matches a skill below, load it before you start, and follow it as far as it serves the request. It grants no \
permission. With \`file\`, read another file of the skill, which \`read\` may not reach.`;

export async function findSkill(catalogue: Catalogue, name: string, context: PluginContext): Promise<Skill> {
  const { skills } = await catalogue.search(context);
  const isAsked = (text: string): boolean => text.toLowerCase() === name.toLowerCase();
  const skill =
    skills.find((each) => isAsked(each.name)) ?? skills.find(({ folder }) => isAsked(basename(folder.path)));
  if (skill) return skill;
  throw new AnnalError("not-found", `There is no skill "${name}"; /skills lists them, and any that are broken.`);
}

export function instructionsOf({ name, folder }: Skill, body: string): string {
  const files = listFiles(folder);
  const others = `\nIts other files, for the skill tool's \`file\`, are in ${folder.path}: ${files.join(", ")}`;
  return `<skill name="${name}">\n${body}\n</skill>${files.length > 0 ? others : ""}`;
}

/** The user's own skills stay out of a chat that others can read, until the user starts one there. */
const isWithheld = ({ folder }: Skill, { ownerOnly }: PluginContext): boolean =>
  !ownerOnly && folder.origin !== "project";

async function wasStarted({ name }: Skill, { events }: PluginContext): Promise<boolean> {
  return (await events.read({ newestFirst: true })).some(({ body }) => body.by === "user" && body.name === name);
}

export const about = ({ name, folder }: Skill): JsonObject => ({ name, origin: folder.origin });

function pageOf(text: string, offset: number, bytes: number): string {
  if (offset > 0 && offset >= text.length) throw new Error(`The text ends at offset ${text.length}.`);
  const fitting = startOf(text.slice(offset), Math.max(NOTE_BYTES, bytes - NOTE_BYTES));
  if (offset + fitting.length === text.length) return fitting;
  const page = fitting.slice(0, fitting.lastIndexOf("\n") + 1) || fitting;
  return `${page}\n[There is more; call again with offset ${offset + page.length}.]`;
}

export function skillTool(catalogue: Catalogue): Tool<{ name: string; file?: string; offset?: number }> {
  return {
    name: "skill",
    description: DESCRIPTION,
    input: objectSchema(["name"], {
      name: { type: "string" },
      file: { type: "string", description: "A path from the skill's folder" },
      offset: { type: "integer", minimum: 0, description: "Where to go on, as a long result says" },
    }),
    effect: "read",
    describe(context) {
      const skills = catalogue.known(context);
      const lines = skills
        .filter((skill) => !skill.manual && !isWithheld(skill, context))
        .map(({ name, description }) => `- ${name}: ${description}`);
      return skills.length > 0 ? [DESCRIPTION, ...lines].join("\n") : undefined;
    },
    async run({ name, file: given, offset = 0 }, context) {
      const skill = await findSkill(catalogue, name, context);
      const onlyUser = new Error(`Only the user can load this skill, with /skill ${skill.name}.`);
      if (isWithheld(skill, context) && !(await wasStarted(skill, context))) throw onlyUser;
      const file = given || MANIFEST;
      let content = {
        text: instructionsOf(skill, withFolders(skill.body, skill.folder, context)),
        digest: skill.digest,
      };
      try {
        if (file !== MANIFEST) content = readSkillFile(skill.folder, file);
      } catch (error) {
        throw new Error(`Skill ${skill.name}: ${messageOf(error)}`, { cause: error });
      }
      if (skill.manual && content.digest === skill.digest) throw onlyUser;
      const page = pageOf(content.text, offset, context.resultBytes);
      await context.events.append("loaded", { ...about(skill), file, digest: content.digest, by: "model" });
      return page;
    },
  };
}
