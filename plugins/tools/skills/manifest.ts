// SKILL.md: YAML front matter, then Markdown.
import { parseDocument } from "yaml";
import { formatCount, isObject } from "../../../core/index.ts";

const NAME = /^(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*$/;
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
}

/** People write prose after a key, with colons and `#` in it. As a block, YAML takes that word for word. */
function asProse(yaml: string, values: RegExp): string {
  return yaml.replace(values, "$1: >-\n ");
}

function fieldsIn(yaml: string): Record<string, unknown> {
  const parse = (text: string): ReturnType<typeof parseDocument> => parseDocument(text, { schema: "failsafe" });
  const readings = [asProse(yaml, UNQUOTED_DESCRIPTION), yaml, asProse(yaml, ANY_VALUE)];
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
  if (!NAME.test(folderName)) {
    throw new Error("its folder's name must be up to 64 lowercase letters, digits and single inner hyphens.");
  }
  if (fields.name !== folderName)
    throw new Error(`its front matter needs \`name: ${folderName}\`, as the folder is named.`);
  const description = typeof fields.description === "string" ? fields.description.replace(/\s+/g, " ").trim() : "";
  if (!description) throw new Error("its front matter needs a `description`.");
  if (description.length > MAX_DESCRIPTION_CHARACTERS) {
    throw new Error(`its description is over ${formatCount(MAX_DESCRIPTION_CHARACTERS)} characters.`);
  }
  return {
    name: folderName,
    description,
    manual: String(fields["disable-model-invocation"]).toLowerCase() === "true",
    body: body.trim(),
  };
}
