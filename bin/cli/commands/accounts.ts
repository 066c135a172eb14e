import { type AccountInfo, type Accounts, AnnalError } from "../../../core/index.ts";
import { credentialOf, describeAccounts, describeModels, filterModels } from "../../../plugins/lib/accounts.ts";
import { table } from "../../../plugins/lib/format.ts";
import { lineDialog } from "../../../tui/line/dialog.ts";
import { Lines } from "../../../tui/line/lines.ts";
import { describeUsage, usageReport } from "../../../plugins/lib/usage.ts";
import { accountsOf } from "../../services/accounts/accounts.ts";
import type { Invocation } from "../invocation.ts";
import { printResult, tell } from "../output.ts";
import { type CliCommand, textFlag } from "./command.ts";

async function openAccounts(invocation: Invocation): Promise<Accounts> {
  await invocation.warnOfSetup();
  return accountsOf(await invocation.setup());
}

async function askWhich(accounts: AccountInfo[], command: string, lines: Lines): Promise<string> {
  const names = accounts.map(({ name }) => name);
  if (!process.stdin.isTTY) throw new AnnalError("usage", `Name the provider: annal ${command} ${names.join("|")}.`);
  tell(table(accounts.map((account, at) => [`${at + 1}`, account.name, account.title, credentialOf(account)])));
  process.stderr.write("Which one? ");
  const typed = (await lines.next())?.trim();
  if (!typed) throw new AnnalError("usage", "No provider was chosen.");
  return names[Number(typed) - 1] ?? typed;
}

export const login: CliCommand<{ provider?: string }> = {
  usage: "login [provider]",
  description: "Store an API key, from a hidden prompt or standard input, or sign in with a browser",
  positionals: { provider: { type: "string", describe: "A provider or profile from `annal auth`" } },
  example: ["annal login openai < key.txt", "Store a key with no prompt"],
  async action(invocation, { provider }) {
    const accounts = await openAccounts(invocation);
    const lines = new Lines();
    const offered = accounts.list().filter((account) => account.login !== "none");
    const name = provider?.split("/")[0] ?? (await askWhich(offered, "login", lines));
    const said = await accounts.login(name, lineDialog(lines));
    const account = accounts.list().find((each) => each.name === name);
    const model = account?.defaultModel ? name : `${name}/MODEL`;
    await printResult(invocation.flags.json, account, () => said);
    tell(`To make it the default for every chat: annal config set model ${model}`);
  },
};

export const logout: CliCommand<{ provider?: string }> = {
  usage: "logout [provider]",
  description: "Remove a stored key or login",
  positionals: { provider: { type: "string", describe: "Needed if several are stored" } },
  example: ["annal logout chatgpt", "Revoke the login, and remove it"],
  async action(invocation, { provider }) {
    const accounts = await openAccounts(invocation);
    const stored = accounts.list().filter((account) => account.stored);
    const name = provider ?? (stored.length > 1 ? await askWhich(stored, "logout", new Lines()) : stored[0]?.name);
    const text = name === undefined ? "No login is stored." : await accounts.logout(name);
    await printResult(invocation.flags.json, { provider: name, text }, () => text);
  },
};

export const auth: CliCommand<object> = {
  usage: "auth",
  description: "Show which providers have a credential, and from where",
  example: ["annal auth --json", "The same, for a script; no secret is printed"],
  async action(invocation) {
    await printResult(invocation.flags.json, (await openAccounts(invocation)).list(), describeAccounts);
  },
};

export const models: CliCommand<{ filter?: string; discover?: string }> = {
  usage: "models [filter]",
  description: "List the known models, with prices and credentials",
  positionals: { filter: { type: "string", describe: "Words that the name must hold" } },
  flags: { discover: textFlag("First ask this provider's server which models it has") },
  example: ["annal models --discover ollama", "List what your Ollama has pulled"],
  async action(invocation, { filter = "", discover }) {
    const accounts = await openAccounts(invocation);
    if (discover !== undefined && !(await accounts.discover(discover))) {
      tell(`${discover} has no way to ask a server for its models; these are the ones that Annal knows.`);
    }
    const found = accounts.models().filter(({ provider }) => provider === (discover ?? provider));
    await printResult(invocation.flags.json, filterModels(found, filter), describeModels);
  },
};

export const usage: CliCommand<object> = {
  usage: "usage",
  description: "Show the session's tokens and cost, by model and by day",
  example: ["annal usage --json", "The same, with exact counts"],
  async action(invocation) {
    await printResult(invocation.flags.json, await usageReport(await invocation.openExisting()), describeUsage);
  },
};
