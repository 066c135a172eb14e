import { type AccountInfo, AnnalError, parseSetting, REASONING_LEVELS, type Settings } from "../../core/index.ts";
import {
  credentialOf,
  describeAccounts,
  describeModels,
  filterModels,
  modelFacts,
} from "../../plugins/lib/accounts.ts";
import { describeUsage, usageReport } from "../../plugins/lib/usage.ts";
import type { CommandContext, Offer, SlashCommand } from "./registry.ts";

type ModelSetting = "model" | "compactor";

async function describeChoice({ client, workspace }: CommandContext, setting: ModelSetting): Promise<string> {
  const { settings, noModel, turn } = await client.status();
  if (setting === "model" && noModel) return noModel;
  const choice = settings[setting];
  const account = workspace.accounts.list().find(({ name }) => choice.startsWith(`${name}/`));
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

/** A model's own name is enough, if only one provider has it or only one of them can be used. */
function inFull({ workspace: { accounts } }: CommandContext, typed: string): string {
  if (accounts.list().some(({ name }) => name === typed.split("/")[0])) return typed;
  const named = accounts.models().filter(({ model, provider }) => model === `${provider}/${typed}`);
  const found = named.length > 1 ? named.filter(({ ready }) => ready) : named;
  return found.length === 1 ? found[0]!.model : typed;
}

async function setModel(context: CommandContext, setting: ModelSetting, typed: string): Promise<string> {
  await context.client.set(parseSetting(setting, inFull(context, typed)));
  return describeChoice(context, setting);
}

async function offerModels(context: CommandContext, setting: ModelSetting, provider?: string): Promise<string | void> {
  const models = context.workspace.accounts.models().filter((entry) => !provider || entry.provider === provider);
  if (!context.screen) return `${describeModels(models)}\n${await describeChoice(context, setting)}`;
  const current = (await context.client.status()).settings[setting];
  const offer = (label: string, detail?: string, value = label): Offer => ({
    label,
    detail,
    key: label === current ? "in use" : undefined,
    run: () => setModel(context, setting, value),
  });
  const offers = [
    ...(setting === "compactor" ? [offer("extractive", "no model, and free")] : []),
    ...models.map((entry) => offer(entry.model, modelFacts(entry).filter(Boolean).toReversed().join(" · "))),
    ...(provider ? [] : [offer("default", "what the configuration or your keys choose")]),
  ];
  const other = (typed: string): Offer => offer(typed, "use this name", provider ? `${provider}/${typed}` : typed);
  context.screen.offer(setting === "model" ? "Model" : "Compactor", offers, other);
}

async function useProvider(context: CommandContext, name: string): Promise<string | void> {
  const { accounts } = context.workspace;
  const account = accounts.list().find((each) => each.name === name);
  if (!account || account.defaultModel) return setModel(context, "model", name);
  await accounts.discover(name);
  return offerModels(context, "model", name);
}

function offerAccounts(
  { screen }: CommandContext,
  title: string,
  accounts: AccountInfo[],
  run: (name: string) => Promise<string | void>,
): string | void {
  if (!screen) return describeAccounts(accounts);
  const offers = accounts.map((account) => ({
    label: account.name,
    detail: `${account.title} · ${credentialOf(account)}`,
    run: () => run(account.name),
  }));
  screen.offer(title, offers);
}

async function login(context: CommandContext, name: string): Promise<string> {
  const { client, workspace } = context;
  if (/\s/.test(name))
    throw new AnnalError("usage", "Write /login and the provider alone; the key has a prompt of its own.");
  const said = await context.converse(`Sign in: ${name}`, (dialog) => workspace.accounts.login(name, dialog));
  const { settings, standIn, noModel } = await client.status();
  if (settings.model.startsWith(`${name}/`)) return `${said} ${await describeChoice(context, "model")}`;
  const hasDefault = workspace.accounts.list().some((each) => each.name === name && each.defaultModel);
  if ((standIn || noModel) && hasDefault) return `${said} ${await setModel(context, "model", name)}`;
  return `${said} /provider ${name} moves this chat to it.`;
}

function reasoningCommand(name: string, setting: keyof Settings, whose: string, otherwise: string): SlashCommand {
  const choices = [...REASONING_LEVELS, "default"];
  return {
    name,
    usage: "[LEVEL]",
    description: `Choose how much ${whose} thinks`,
    choices,
    async run(args, { client, screen }) {
      const level = async (): Promise<string> => String((await client.status()).settings[setting] ?? otherwise);
      async function set(choice: string): Promise<string> {
        await client.set(parseSetting(name, choice));
        return `The reasoning of ${whose} is ${await level()}; a model gets the nearest level that it has.`;
      }
      if (args) return set(args);
      const current = await level();
      if (!screen) return `The reasoning of ${whose} is ${current}. The levels are ${choices.join(", ")}.`;
      const offers = choices.map((label) => ({ label, key: label === current ? "in use" : "", run: () => set(label) }));
      return screen.offer(`Reasoning of ${whose}`, offers);
    },
  };
}

export const MODEL_COMMANDS: SlashCommand[] = [
  {
    name: "model",
    harmless: "bare",
    usage: "[MODEL]",
    description: "Choose the agent's model",
    run: (args, context) => (args ? setModel(context, "model", args) : offerModels(context, "model")),
  },
  {
    name: "models",
    harmless: true,
    usage: "[FILTER]",
    description: "List the models, with prices and credentials",
    run: (args, { workspace }) => describeModels(filterModels(workspace.accounts.models(), args)),
  },
  {
    name: "provider",
    harmless: "bare",
    usage: "[NAME]",
    description: "Choose a provider or profile",
    run(args, context) {
      const use = (name: string): Promise<string | void> => useProvider(context, name);
      return args ? use(args) : offerAccounts(context, "Provider", context.workspace.accounts.list(), use);
    },
  },
  {
    name: "compactor",
    harmless: "bare",
    usage: "[MODEL]",
    description: "Choose what writes the summaries",
    run: (args, context) => (args ? setModel(context, "compactor", args) : offerModels(context, "compactor")),
  },
  reasoningCommand("reasoning", "reasoning", "the agent", "default"),
  reasoningCommand("compactor-reasoning", "compactorReasoning", "the compactor", "off"),
  {
    name: "login",
    usage: "[PROVIDER]",
    description: "Store a key, or sign in",
    run(args, context) {
      if (args) return login(context, args);
      const accounts = context.workspace.accounts.list().filter((account) => account.login !== "none");
      return offerAccounts(context, "Sign in", accounts, (name) => login(context, name));
    },
  },
  {
    name: "logout",
    usage: "[PROVIDER]",
    description: "Remove a stored key or login",
    run(args, context) {
      const { accounts } = context.workspace;
      if (args) return accounts.logout(args);
      const stored = accounts.list().filter((account) => account.stored);
      return stored.length === 0 ? "No login is stored." : offerAccounts(context, "Sign out", stored, accounts.logout);
    },
  },
  {
    name: "auth",
    harmless: true,
    description: "Show which providers have a credential",
    run: (_, { workspace }) => describeAccounts(workspace.accounts.list()),
  },
  {
    name: "usage",
    harmless: true,
    description: "Show tokens and cost, by model and by day",
    run: async (_, { client }) => describeUsage(await usageReport(client)),
  },
];
