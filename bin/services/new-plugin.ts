// Writes the starting file of a plugin, for `annal plugins new`.
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { AnnalError, codeOf, type Registry, writeAtomically } from "../../core/index.ts";

const starter = (tool: string): string => `/** @type {import("annal/plugin").Plugin} */
export default (annal) => {
  annal.tool({
    name: "${tool}",
    // The model decides by this when to call the tool.
    description: "Count the words in a text.",
    // A JSON Schema. Annal checks the input against it before \`run\`.
    input: {
      type: "object",
      properties: { text: { type: "string", description: "The text to count" } },
      required: ["text"],
    },
    // "read" runs unasked. Write "edit" if it changes files, and "execute" if it does anything else.
    effect: "read",
    // Return text for the model, or throw to fail the call. \`context\` has cwd, signal, store, ask and more.
    async run({ text }, context) {
      return String(text.split(/\\s+/).filter(Boolean).length);
    },
  });
};
`;

export async function newPlugin(
  registry: Registry,
  folder: string,
  name = "",
): Promise<{ path: string; tool: string }> {
  if (!/^[a-z][\w-]{0,63}$/i.test(name) || name === "index") {
    throw new AnnalError(
      "usage",
      "Name the plugin with letters, digits, - and _, as in `annal plugins new word-count`.",
    );
  }
  const tool = name.replaceAll("-", "_");
  if (registry.find("tool", tool) || registry.describePlugins().some((plugin) => plugin.name === name)) {
    throw new AnnalError("usage", `There is a plugin or tool named ${name} already; choose another name.`);
  }
  const path = join(folder, `${name}.mjs`);
  await mkdir(folder, { recursive: true });
  await writeAtomically(path, starter(tool), { exclusive: true }).catch((error: unknown) => {
    throw codeOf(error) === "EEXIST" ? new AnnalError("usage", `${path} exists already; choose another name.`) : error;
  });
  return { path, tool };
}
