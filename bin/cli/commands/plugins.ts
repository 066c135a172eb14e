import { join } from "node:path";
import { describeTools, withRules } from "../../../core/index.ts";
import { describePlugins, describeToolList } from "../../../plugins/lib/reports.ts";
import { distrustProject, noticesOf, trustProject } from "../../services/setup/load.ts";
import { Trust } from "../../services/setup/trust.ts";
import { newPlugin } from "../../services/new-plugin.ts";
import { tell } from "../output.ts";
import type { CliCommand } from "./command.ts";

export const trust: CliCommand<{ revoke?: boolean }> = {
  usage: "trust",
  description: "Let this project's configuration and plugins run, until they change",
  flags: { revoke: { type: "boolean", describe: "Work without the project's files from now on" } },
  example: ["annal trust", "After reading annal.config.js and .annal/plugins"],
  async action(invocation, { revoke }) {
    const { home, project } = invocation;
    if (revoke) {
      await distrustProject(home, project);
      return invocation.print({ project, files: [] }, `${project} is not trusted now.`);
    }
    const { removed } = new Trust(home, project).check();
    const files = await trustProject(home, project);
    const lines = [
      ...(removed.length > 0 ? [`Annal goes on without what was removed: ${removed.join(", ")}`] : []),
      ...(files.length > 0 ? [`Trusted in ${project}, until they change:`, ...files.map((file) => `  ${file}`)] : []),
    ];
    const summary = lines.join("\n") || `${project} has no Annal configuration or plugins to trust.`;
    await invocation.print({ project, files }, summary);
  },
};

export const plugins: CliCommand<{ action?: "new"; name?: string; project?: boolean }> = {
  usage: "plugins [action] [name]",
  description: "List the plugins and what each provides, or write the start of a new one",
  positionals: { action: { choices: ["new"] }, name: { type: "string", describe: "Of the plugin and its first tool" } },
  flags: { project: { type: "boolean", describe: "Put it in this project's .annal/plugins, not in your own" } },
  example: ["annal plugins new word-count", "Write ~/.annal/plugins/word-count.mjs, with a tool that works"],
  async action(invocation, { action, name, project }) {
    const setup = await invocation.setup();
    if (action !== "new") {
      for (const notice of noticesOf(setup, { withDeclined: true })) invocation.warn(notice);
      return invocation.print(setup.registry.describePlugins(), describePlugins);
    }
    const folder = join(project ? join(invocation.project, ".annal") : setup.home.path, "plugins");
    const made = await newPlugin(setup.registry, folder, name);
    await invocation.print(made, made.path);
    const trial = `annal run --model demo 'call ${made.tool} {"text": "one two three"}'`;
    tell(`${project ? "Run `annal trust`, and try" : "Try"} it with no model: ${trial}`);
  },
};

export const tools: CliCommand<object> = {
  usage: "tools",
  description: "List the tools, and what a mode does with each",
  example: ["annal tools --mode approve", "See what would ask in that mode"],
  async action(invocation) {
    await invocation.warnOfSetup();
    const setup = await invocation.setup();
    const { registry, home } = setup;
    const { config } = setup.configuration();
    const mode = invocation.settings.mode ?? (await invocation.statusIfAny())?.settings.mode ?? config.settings.mode;
    const found = withRules(describeTools(registry.all("tool"), mode, config), { home, config }, invocation.project);
    await invocation.print(found, describeToolList(found, mode));
  },
};
