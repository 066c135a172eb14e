// The commands that choose models.
import { AnnalError, parseSetting, REASONING_LEVELS } from "annal/plugin";
import type { AccountInfo, CommandOption, CommandOutput, LocalCommand, LocalContext, Settings } from "annal/plugin";
import { credentialOf, describeAccounts, describeModels, filterModels, modelFacts } from "../lib/accounts.ts";
import { report } from "../lib/reports.ts";

type ModelSetting = "model" | "compactor";

export async function describeChoice({ client, accounts }: LocalContext, setting: ModelSetting): Promise<string> {
  const { settings, noModel, turn } = await client.status();
  if (setting === "model" && noModel) return noModel;
  const choice = settings[setting];
  const account = accounts.list().find(({ name }) => choice.startsWith(`${name}/`));
  return [
    setting === "model"
      ? `The model is ${choice}, and summaries come from ${settings.compactor}.`
      : `Summaries come from ${choice}.`,
    account?.ready === false && `It has no credential yet: /login ${account.name}.`,
    turn && setting === "model" && "The running turn changes over at its next context.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** The provider can be left out if only one provider has the model, or only one of them can be used. */
function fullName({ accounts }: LocalContext, typed: string): string {
  if (accounts.list().some(({ name }) => name === typed.split("/")[0])) return typed;
  const named = accounts.models().filter(({ model, provider }) => model === `${provider}/${typed}`);
  const found = named.length > 1 ? named.filter(({ ready }) => ready) : named;
  return found.length === 1 ? found[0]!.model : typed;
}

export async function setModel(context: LocalContext, setting: ModelSetting, typed: string): Promise<string> {
  await context.client.set(parseSetting(setting, fullName(context, typed)));
  return describeChoice(context, setting);
}

async function pickModel(context: LocalContext, setting: ModelSetting, provider?: string): Promise<CommandOutput> {
  const models = context.accounts.models().filter((entry) => !provider || entry.provider === provider);
  if (!context.pick) return `${describeModels(models)}\n${await describeChoice(context, setting)}`;
  const current = (await context.client.status()).settings[setting];
  const option = (label: string, details: string[], value = label): CommandOption => ({
    label,
    details,
    inUse: label === current,
    run: () => setModel(context, setting, value),
  });
  const options = [
    ...(setting === "compactor" ? [option("extractive", ["no model, and free"])] : []),
    ...models.map((entry) => option(entry.model, modelFacts(entry).filter(Boolean).toReversed())),
    ...(provider ? [] : [option("default", ["what the configuration or your keys choose"])]),
  ];
  return context.pick(setting === "model" ? "Model" : "Compactor", options, (typed) =>
    option(typed, ["use this name"], provider ? `${provider}/${typed}` : typed),
  );
}

async function useProvider(context: LocalContext, name: string): Promise<CommandOutput> {
  const { accounts } = context;
  const account = accounts.list().find((each) => each.name === name);
  if (!account || account.defaultModel) return setModel(context, "model", name);
  await accounts.discover(name);
  return pickModel(context, "model", name);
}

/** With no way to pick, a chat lists the accounts, and the shell asks for a name. */
export function pickAccount(
  { pick, flags }: LocalContext,
  [command, title]: [command: string, title: string],
  accounts: AccountInfo[],
  run: (name: string) => Promise<CommandOutput>,
): Promise<CommandOutput> | CommandOutput {
  const names = accounts.map(({ name }) => name).join("|");
  if (!pick && flags) throw new AnnalError("usage", `Name the provider: annal ${command} ${names}.`);
  if (!pick) return describeAccounts(accounts);
  const option = (label: string, details?: string[]): CommandOption => ({ label, details, run: () => run(label) });
  const options = accounts.map((account) => option(account.name, [account.title, credentialOf(account)]));
  return pick(title, options, flags && option);
}

function reasoningCommand(name: string, setting: keyof Settings, whose: string, otherwise: string): LocalCommand {
  const choices = [...REASONING_LEVELS, "default"];
  return {
    name,
    usage: "[LEVEL]",
    description: `Choose how much ${whose} thinks`,
    choices,
    async run(args, { client, pick }) {
      const level = async (): Promise<string> => String((await client.status()).settings[setting] ?? otherwise);
      async function set(choice: string): Promise<string> {
        await client.set(parseSetting(name, choice));
        return `The reasoning of ${whose} is ${await level()}; a model gets the nearest level that it has.`;
      }
      if (args) return set(args);
      const current = await level();
      if (!pick) return `The reasoning of ${whose} is ${current}. The levels are ${choices.join(", ")}.`;
      const options = choices.map((label) => ({ label, inUse: label === current, run: () => set(label) }));
      return pick(`Reasoning of ${whose}`, options);
    },
  };
}

export const MODEL_COMMANDS: LocalCommand[] = [
  {
    name: "model",
    harmless: "bare",
    usage: "[MODEL]",
    description: "Choose the agent's model",
    run: (args, context) => (args ? setModel(context, "model", args) : pickModel(context, "model")),
  },
  {
    name: "models",
    harmless: true,
    usage: "[FILTER]",
    description: "List the models, with prices and credentials",
    cli: {
      usage: "[filter]",
      description: "List the known models, with prices and credentials",
      positionals: { filter: { type: "string", describe: "Words that the name must hold" } },
      flags: { discover: { type: "string", describe: "First ask this provider's server which models it has" } },
      example: ["annal models --discover ollama", "List what your Ollama has pulled"],
      aboutSetup: true,
    },
    async run(filter, { accounts, flags, note }) {
      const discover = flags?.discover as string | undefined;
      if (discover !== undefined && !(await accounts.discover(discover)))
        note(`${discover} has no way to ask a server for its models; these are the ones that Annal knows.`);
      const found = accounts.models().filter(({ provider }) => provider === (discover ?? provider));
      return report(filterModels(found, filter), describeModels);
    },
  },
  {
    name: "provider",
    harmless: "bare",
    usage: "[NAME]",
    description: "Choose a provider or profile",
    run(args, context) {
      const use = (name: string): Promise<CommandOutput> => useProvider(context, name);
      return args ? use(args) : pickAccount(context, ["provider", "Provider"], context.accounts.list(), use);
    },
  },
  {
    name: "compactor",
    harmless: "bare",
    usage: "[MODEL]",
    description: "Choose what writes the summaries",
    run: (args, context) => (args ? setModel(context, "compactor", args) : pickModel(context, "compactor")),
  },
  reasoningCommand("reasoning", "reasoning", "the agent", "default"),
  reasoningCommand("compactor-reasoning", "compactorReasoning", "the compactor", "off"),
];
