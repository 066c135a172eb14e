import { join } from "node:path";
import { describeTools, foldersOf, problemOf, sandboxIn, withRules } from "../../../core/index.ts";
import { originOf } from "../../../plugins/lib/worktree-records.ts";
import { distrustProject, noticesOf, trustProject } from "../../services/setup/load.ts";
import { Trust } from "../../services/setup/trust.ts";
import { newPlugin } from "../../services/new-plugin.ts";
import type { CliCommand } from "./command.ts";
import { builtIn } from "./local.ts";

export const trust: CliCommand<{ revoke?: boolean }> = {
  usage: "trust",
  description: "Let this project's configuration, plugins and MCP servers run, until they change",
  flags: { revoke: { type: "boolean", describe: "Work without the project's files from now on" } },
  example: ["annal trust", "After reading annal.config.js, .annal/plugins and .mcp.json"],
  async action(invocation, { revoke }) {
    const { home } = invocation;
    const project = originOf(home.path, invocation.project);
    if (revoke) {
      await distrustProject(home, project);
      return invocation.print({ project, files: [] }, `${project} is not trusted now.`);
    }
    const { describeFiles } = await import("../../services/setup/describe-files.ts");
    const record = new Trust(home, project);
    const { removed } = record.check();
    const files = await trustProject(home, project);
    const lines = [
      ...(removed.length > 0 ? [`Annal goes on without what was removed: ${removed.join(", ")}`] : []),
      ...(files.length > 0 ? [`Trusted in ${project}, until they change:`, ...describeFiles(record, files)] : []),
    ];
    const summary = lines.join("\n") || `${project} has no Annal configuration, plugins or .mcp.json to trust.`;
    await invocation.print({ project, files }, summary);
  },
};

/** `annal plugins` and `annal tools` work with no session, so this process answers in place of a host. */
export const plugins = builtIn("plugins", async (shared, { client, flags = {} }, invocation) => {
  const setup = await invocation.setup();
  if (flags.action !== "new") {
    for (const notice of noticesOf(setup, { withDeclined: true })) invocation.warn(notice);
    return shared({ client: { ...client, plugins: async () => setup.registry.describePlugins() } });
  }
  const folder = join(flags.project ? join(invocation.project, ".annal") : setup.home.path, "plugins");
  const made = await newPlugin(setup.registry, folder, flags.name as string | undefined);
  const trial = `annal run --model demo 'call ${made.tool} {"text": "one two three"}'`;
  const remark = `${flags.project ? "Run `annal trust`, and try" : "Try"} it with no model: ${trial}`;
  return { text: made.path, json: made, remark };
});

export const tools = builtIn("tools", async (shared, { client }, invocation) => {
  await invocation.warnOfSetup();
  const setup = await invocation.setup();
  const { registry, home } = setup;
  const { config } = setup.configuration();
  const mode = invocation.settings.mode ?? (await invocation.statusIfAny())?.settings.mode ?? config.settings.mode;
  const sandbox = sandboxIn(mode, { registry, config }, process.env)?.item;
  const problem = sandbox && (await problemOf(sandbox, foldersOf({ cwd: invocation.cwd, flags: {}, attended: false })));
  const bySandbox = sandbox && (problem === undefined ? ("runs" as const) : ("asks" as const));
  const all = registry.all("tool").map((each) => ({ ...each, bySandbox: each.item.command && bySandbox }));
  const found = withRules(describeTools(all, mode, config), { home, config }, invocation.project);
  return shared({ client: { ...client, tools: async () => found }, flags: { mode } });
});
