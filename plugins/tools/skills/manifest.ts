// SKILL.md: YAML front matter, then Markdown.
import { parseDocument } from "yaml";
import { formatCount, isObject } from "annal/plugin";

const NAME = /^(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*$/;
/** The format's limit. A longer description is still shown to the model, up to twice this. */
const MAX_DESCRIPTION_CHARACTERS = 1024;
/** The YAML parser's time grows faster than its input. */
const MAX_FRONT_MATTER_CHARACTERS = 16_000;

const UNQUOTED_DESCRIPTION = /^(description):[ \t]+(?=[^\s|>"'])/m;
const ANY_VALUE = /^(?!(?:name|disable-model-invocation):)([\w-]+):[ \t]+(?=[^\s|>])/gm;

export interface Manifest {
  name: string;
  description: string;
  /** Only `/skill` loads it. */
  manual: boolean;
  body: string;
  /** Where it departs from the format, each as the end of a sentence. */
  warnings: string[];
}

function fieldsIn(yaml: string): Record<string, unknown> {
  const parse = (text: string): ReturnType<typeof parseDocument> => parseDocument(text, { schema: "failsafe" });
  // People write prose after a key, with colons and `#` in it. As a block, YAML takes that word for word.
  const asProse = (values: RegExp): string => yaml.replace(values, "$1: >-\n ");
  const readings = [asProse(UNQUOTED_DESCRIPTION), yaml, asProse(ANY_VALUE)];
  const sound = readings.map(parse).find(({ errors }) => errors.length === 0);
  if (!sound) throw new Error(`its front matter is not YAML (${parse(yaml).errors[0]!.message.split(":\n")[0]}).`);
  const fields: unknown = sound.toJS();
  return isObject(fields) ? fields : {};
}

/** Throws the cause, as the end of a sentence. */
export function parseManifest(text: string, folderName: string): Manifest {
  const [, before = "", yaml, body = ""] = /(\s*)^---[ \t]*$(.*?)^---[ \t]*$(.*)/msy.exec(text) ?? [];
  if (yaml === undefined) {
    throw new Error("SKILL.md must start with `name` and `description` between two lines of ---.");
  }
  if (yaml.length > MAX_FRONT_MATTER_CHARACTERS) {
    throw new Error(`its front matter is over ${formatCount(MAX_FRONT_MATTER_CHARACTERS)} characters.`);
  }
  // With the lines before it, an error's line is the file's. No-break spaces come with text copied from a page.
  const fields = fieldsIn((before + yaml).replaceAll("\u00a0", " "));
  const description = textOf(fields.description);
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
    name,
    description: description.slice(0, 2 * MAX_DESCRIPTION_CHARACTERS).toWellFormed(),
    manual: String(fields["disable-model-invocation"]).toLowerCase() === "true",
    body: body.trim(),
    warnings: warnings.filter((warning): warning is string => Boolean(warning)),
  };
}

const textOf = (value: unknown): string => (typeof value === "string" ? value.replace(/\s+/g, " ").trim() : "");
