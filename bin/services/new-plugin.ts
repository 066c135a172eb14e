// `annal plugins new`: the starting file of a plugin.
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { AnnalError, codeOf, writeAtomically } from "../../core/index.ts";
import type { Invocation } from "../cli/invocation.ts";
import { printResult, tell } from "../cli/output.ts";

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

export async function newPlugin(invocation: Invocation, name = "", inProject = false): Promise<void> {
  if (!/^[a-z][\w-]{0,63}$/i.test(name) || name === "index") {
    throw new AnnalError(
      "usage",
      "Name the plugin with letters, digits, - and _, as in `annal plugins new word-count`.",
    );
  }
  const tool = name.replaceAll("-", "_");
  const { registry } = await invocation.setup();
  if (registry.find("tool", tool) || registry.describePlugins().some((plugin) => plugin.name === name)) {
    throw new AnnalError("usage", `There is a plugin or tool named ${name} already; choose another name.`);
  }
  const folder = join(inProject ? join(invocation.project, ".annal") : invocation.home.path, "plugins");
  const path = join(folder, `${name}.mjs`);
  await mkdir(folder, { recursive: true });
  await writeAtomically(path, starter(tool), { exclusive: true }).catch((error: unknown) => {
    throw codeOf(error) === "EEXIST" ? new AnnalError("usage", `${path} exists already; choose another name.`) : error;
  });
  await printResult(invocation.flags.json, { path, tool }, () => path);
  const trial = `annal run --model demo 'call ${tool} {"text": "one two three"}'`;
  tell(`${inProject ? "Run `annal trust`, and try" : "Try"} it with no model: ${trial}`);
}
