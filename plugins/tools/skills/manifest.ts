// A SKILL.md or a command's file: YAML front matter, then Markdown.
import { formatCount } from "annal/plugin";
import { parseFrontMatter } from "../../lib/front-matter.ts";

const NAME = /^(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*$/;
/** The format's limit. A longer description is still shown to the model, up to twice this. */
const MAX_DESCRIPTION_CHARACTERS = 1024;
const MAX_SUMMARY_CHARACTERS = 200;

export interface Template {
  description: string;
  /** Its arguments, as help shows them. */
  usage?: string;
  /** The names by which its text refers to its arguments, in order. */
  parameters: string[];
  body: string;
}

export interface Manifest extends Template {
  name: string;
  /** Only the user can load it. */
  manual: boolean;
  /** It is no slash command. */
  unlisted: boolean;
  /** Where it departs from the format, each as the end of a sentence. */
  warnings: string[];
}

function argumentsIn(fields: Record<string, unknown>): Pick<Template, "usage" | "parameters"> {
  const words = (value: unknown): string => [value].flat().map(textOf).join(" ").trim();
  return {
    usage: words(fields["argument-hint"]) || undefined,
    parameters: words(fields.arguments).match(/\w+/g) ?? [],
  };
}

/** A command needs no front matter. Without a description, its first line stands for one. */
export function parseCommand(text: string): Template {
  const { fields = {}, body } = parseFrontMatter(text);
  if (!body) throw new Error("it has no text to send.");
  const description = textOf(fields.description) || textOf(body.split("\n", 1)[0]!.replace(/^#+/, ""));
  return { ...argumentsIn(fields), description: description.slice(0, MAX_SUMMARY_CHARACTERS).toWellFormed(), body };
}

/** Throws the cause, as the end of a sentence. `isLenient` takes the format as Claude Code does, with no field required. */
export function parseManifest(text: string, folderName: string, isLenient: boolean): Manifest {
  const { fields: given, body } = parseFrontMatter(text);
  if (!given && (!isLenient || body.startsWith("---"))) {
    throw new Error("SKILL.md must start with `name` and `description` between two lines of ---.");
  }
  const fields = given ?? {};
  const description = textOf(fields.description) || (isLenient ? parseCommand(text).description : "");
  if (!description) throw new Error("its front matter needs a `description`.");
  const declared = textOf(fields.name);
  // A name is one word of a slash command, and stands in quotes in the model's text.
  const name = (declared || folderName)
    .replace(/[^\p{L}\p{M}\p{N}_.:-]+/gu, "-")
    .slice(0, 64)
    .toWellFormed();
  const warnings = [
    !declared && "its front matter has no `name`",
    declared && declared !== folderName && "its `name` is not its folder's",
    !NAME.test(declared || folderName) &&
      "a name should be up to 64 lowercase letters, digits and single inner hyphens",
    description.length > MAX_DESCRIPTION_CHARACTERS &&
      `its description is over ${formatCount(MAX_DESCRIPTION_CHARACTERS)} characters`,
  ];
  return {
    ...argumentsIn(fields),
    name,
    description: description.slice(0, 2 * MAX_DESCRIPTION_CHARACTERS).toWellFormed(),
    manual: String(fields["disable-model-invocation"]).toLowerCase() === "true",
    unlisted: String(fields["user-invocable"]).toLowerCase() === "false",
    body,
    warnings: isLenient ? [] : warnings.filter((warning): warning is string => Boolean(warning)),
  };
}

const textOf = (value: unknown): string => (typeof value === "string" ? value.replace(/\s+/g, " ").trim() : "");
