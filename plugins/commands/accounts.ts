// The commands that sign in and out.
import { AnnalError, type CommandOutput, type LocalCommand, type LocalContext } from "annal/plugin";
import { describeAccounts } from "../lib/accounts.ts";
import { report } from "../lib/reports.ts";
import { describeChoice, pickAccount, setModel } from "./models.ts";

async function login(context: LocalContext, name: string): Promise<CommandOutput> {
  const { client, accounts, flags, withDialog } = context;
  if (!withDialog) throw new AnnalError("usage", "There is no hidden prompt here; run `annal login` in a terminal.");
  if (!flags && /\s/.test(name))
    throw new AnnalError("usage", "Write /login and the provider alone; the key has a prompt of its own.");
  const text = await withDialog(`Sign in: ${name}`, (dialog) => accounts.login(name, dialog));
  const account = accounts.list().find((each) => each.name === name);
  if (flags) {
    const model = account?.defaultModel ? name : `${name}/MODEL`;
    return { text, json: account, remark: `To make it the default for every chat: annal config set model ${model}` };
  }
  const { settings, standIn, noModel } = await client.status();
  if (settings.model.startsWith(`${name}/`)) return `${text} ${await describeChoice(context, "model")}`;
  if ((standIn || noModel) && account?.defaultModel) return `${text} ${await setModel(context, "model", name)}`;
  return `${text} /provider ${name} moves this chat to it.`;
}

export const ACCOUNT_COMMANDS: LocalCommand[] = [
  {
    name: "login",
    usage: "[PROVIDER]",
    description: "Store a key, or sign in",
    cli: {
      usage: "[provider]",
      description: "Store an API key, from a hidden prompt or standard input, or sign in with a browser",
      positionals: { provider: { type: "string", describe: "A provider or profile from `annal auth`" } },
      example: ["annal login openai < key.txt", "Store a key with no prompt"],
      aboutSetup: true,
    },
    run(args, context) {
      if (args) return login(context, context.flags ? args.split("/")[0]! : args);
      const accounts = context.accounts.list().filter((account) => account.login !== "none");
      return pickAccount(context, ["login", "Sign in"], accounts, (name) => login(context, name));
    },
  },
  {
    name: "logout",
    usage: "[PROVIDER]",
    description: "Remove a stored key or login",
    cli: {
      usage: "[provider]",
      positionals: { provider: { type: "string", describe: "Needed if several are stored" } },
      example: ["annal logout chatgpt", "Revoke the login, and remove it"],
      aboutSetup: true,
    },
    run(args, context) {
      const { accounts, flags } = context;
      async function logout(provider: string): Promise<CommandOutput> {
        const text = await accounts.logout(provider);
        return { text, json: { provider, text } };
      }
      // An empty name, as from a script's unset variable, must not remove the only login.
      if (args || flags?.provider !== undefined) return logout(args);
      const stored = accounts.list().filter((account) => account.stored);
      if (stored.length === 0) return "No login is stored.";
      if (flags && stored.length === 1) return logout(stored[0]!.name);
      return pickAccount(context, ["logout", "Sign out"], stored, logout);
    },
  },
  {
    name: "auth",
    harmless: true,
    description: "Show which providers have a credential",
    cli: {
      description: "Show which providers have a credential, and from where",
      example: ["annal auth --json", "The same, for a script; no secret is printed"],
      aboutSetup: true,
    },
    run: (_, { accounts }) => report(accounts.list(), describeAccounts),
  },
];
