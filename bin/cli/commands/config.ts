import { AnnalError, quietly } from "../../../core/index.ts";
import { table } from "../../../plugins/lib/format.ts";
import { checkingChoices, CHOICES, choicesLostWith } from "../../services/config/choices.ts";
import { editConfig, pathOf, valueAt, withValue } from "../../services/config/edit.ts";
import { type EffectiveSetting, effectiveSettings, REMEMBERED } from "../../services/config/effective.ts";
import { addRule, forget, noticeOfOverride, setOverride } from "../../services/config/permissions.ts";
import type { Invocation } from "../invocation.ts";
import { tell } from "../output.ts";
import { type CliCommand, textFlag } from "./command.ts";

interface ConfigFlags {
  action?: keyof typeof ACTIONS;
  key?: string;
  value?: string;
  provider?: string;
  endpoint?: string;
  credential?: string;
  default?: boolean;
}

const shown = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

const describeSettings = (settings: EffectiveSetting[]): string =>
  table(settings.map(({ key, value, source }) => [key, shown(value), source]));

function required(given: string | undefined, form: string): string {
  if (given !== undefined) return given;
  throw new AnnalError("usage", `Write it as \`annal config ${form}\`.`);
}

async function report(invocation: Invocation, file: string, text: string): Promise<void> {
  await invocation.print({ file }, `${text} in ${file}.`);
}

async function override(invocation: Invocation, { action, key }: ConfigFlags): Promise<void> {
  const tool = required(key, `${action} TOOL`);
  const file = await setOverride(invocation.home.path, tool, action!);
  const notice = noticeOfOverride(await invocation.setup(), tool);
  if (notice) tell(notice);
  await report(invocation, file, `Set ${tool} to ${action}`);
}

const ACTIONS = {
  async show(invocation: Invocation): Promise<void> {
    await invocation.warnOfSetup();
    await invocation.print(await effectiveSettings(invocation), describeSettings);
  },

  async get(invocation: Invocation, flags: ConfigFlags): Promise<void> {
    const key = pathOf(required(flags.key, "get KEY")).join(".");
    const found = (await effectiveSettings(invocation)).filter((each) => `${each.key}.`.startsWith(`${key}.`));
    if (found.length === 0) throw new AnnalError("not-found", `${key} is not set; \`annal config\` shows what is.`);
    await invocation.print(found, found[0]!.key === key ? shown(found[0]!.value) : describeSettings(found));
  },

  async set(invocation: Invocation, flags: ConfigFlags): Promise<void> {
    const path = pathOf(required(flags.key, "set KEY VALUE"));
    const typed = required(flags.value, "set KEY VALUE");
    const value = quietly(() => JSON.parse(typed) as unknown) ?? typed;
    const isChoice = [...CHOICES, "profiles"].includes(path[0]!);
    const accept = isChoice ? checkingChoices(() => invocation.setup()) : undefined;
    const file = await editConfig(invocation.home.path, (values) => withValue(values, path, value), accept);
    await report(invocation, file, `Set ${path.join(".")}`);
  },

  async unset(invocation: Invocation, flags: ConfigFlags): Promise<void> {
    const path = pathOf(required(flags.key, "unset KEY"));
    if (path.slice(0, 2).join(".") === REMEMBERED) {
      throw new AnnalError("usage", "Remove a remembered rule with `annal config forget TOOL [RULE]`.");
    }
    const removed = [path];
    const file = await editConfig(invocation.home.path, (values) => {
      if (valueAt(values, path) === undefined) {
        throw new AnnalError("not-found", `Your configuration does not set ${path.join(".")}.`);
      }
      removed.push(...choicesLostWith(values, path).map((key) => [key]));
      return removed.reduce((rest, each) => withValue(rest, each, undefined), values);
    });
    await report(invocation, file, `Removed ${removed.map((each) => each.join(".")).join(" and ")}`);
  },

  async allow(invocation: Invocation, flags: ConfigFlags): Promise<void> {
    if (flags.value === undefined) return override(invocation, flags);
    const file = await addRule(await invocation.setup(), flags.key!, flags.value);
    await report(invocation, file, `Added the rule "${flags.value}" to ${flags.key}, for every project,`);
  },

  ask: override,
  deny: override,

  async forget(invocation: Invocation, flags: ConfigFlags): Promise<void> {
    const tool = required(flags.key, "forget TOOL [RULE]");
    const files = await forget(await invocation.setup(), invocation.project, tool, flags.value);
    await invocation.print({ files }, `Removed it from ${files.join(" and ")}.`);
  },

  async profile(invocation: Invocation, flags: ConfigFlags): Promise<void> {
    const name = required(flags.key, "profile NAME --provider PROVIDER");
    const { model, compactor } = invocation.flags;
    const { provider, endpoint, credential } = flags;
    const given = Object.entries({ provider, model, compactor, endpoint, credential }).filter(([, value]) => value);
    const path = ["profiles", name];
    const change = (values: Record<string, unknown>): Record<string, unknown> => {
      const profile = { ...(valueAt(values, path) as object), ...Object.fromEntries(given) };
      return { ...withValue(values, path, profile), ...(flags.default ? { model: name } : {}) };
    };
    const file = await editConfig(
      invocation.home.path,
      change,
      checkingChoices(() => invocation.setup(), name),
    );
    await report(invocation, file, `Saved the profile ${name}${flags.default ? " as the default" : ""}`);
    if (endpoint && !credential) tell(`If that endpoint needs a key: annal login ${name}`);
  },
};

export const config: CliCommand<ConfigFlags> = {
  usage: "config [action] [key] [value]",
  description: "Show the settings in effect and where each came from, or change yours",
  positionals: {
    action: {
      choices: Object.keys(ACTIONS),
      describe:
        "get KEY, set KEY VALUE, unset KEY, profile NAME, allow TOOL [RULE], ask TOOL, deny TOOL, or forget TOOL [RULE]",
    },
    key: { type: "string", describe: "Such as model, reviewer or ui.theme; or a tool, which may end in *" },
    value: { type: "string", describe: 'Text or JSON; or a rule, such as "git status"' },
  },
  flags: {
    provider: textFlag("A profile's provider; --model and --compactor name its models"),
    endpoint: textFlag("A profile's base URL"),
    credential: textFlag("env:VARIABLE, or the name of a stored login"),
    default: { type: "boolean", describe: "Make the profile the default" },
  },
  example: [
    "annal config profile local --provider compatible --endpoint http://127.0.0.1:8080/v1 --model qwen --default",
    "Use a server of your own",
  ],
  async action(invocation, flags) {
    if (flags.value !== undefined && !["set", "allow", "forget"].includes(flags.action ?? "")) {
      throw new AnnalError(
        "usage",
        `Only \`annal config set\`, \`allow\` and \`forget\` take a value; see \`annal config --help\`.`,
      );
    }
    await ACTIONS[flags.action ?? "show"](invocation, flags);
  },
};
