// Signs in and out, and lists the models that this installation knows.
import { join } from "node:path";
import {
  type AccountInfo,
  type Accounts,
  AnnalError,
  type Dialog,
  type DiscoveredModel,
  messageOf,
  type ModelEntry,
  quietly,
  readJson,
  withFileLock,
  writeJson,
} from "../../../core/index.ts";
import { withBrowser } from "../../../plugins/lib/browser.ts";
import type { LoadedSetup } from "../setup/load.ts";
import { explain, MODEL_LIST } from "./explain.ts";
import type { Route } from "./route.ts";

const DISCOVERY_MS = 10_000;
const MAX_KEY_LENGTH = 16_384;

const SUBSCRIPTION_NAME = /^(?:claude\b|anthropic[-_ ](?:subscription|oauth|pro|max)$)/i;
const SUBSCRIPTION_TOKEN = /^sk-ant-o[ar]t/;
const NO_CLAUDE_SUBSCRIPTION =
  "Anthropic does not allow other apps to sign in with a Claude subscription; store an API key with `annal login anthropic`.";

function infoOf(route: Route): AccountInfo {
  const { name, title, provider, keyVariable, keyVariables, isSignedIn, takesKey } = route;
  const login = provider.login ? "browser" : takesKey ? "key" : "none";
  const needsNone = login === "none" ? !provider.ready || route.isReady : provider.access?.keyOptional === true;
  const source = keyVariable ? "environment" : isSignedIn ? "stored" : needsNone ? "not-needed" : "missing";
  return {
    name,
    provider: provider.name,
    title,
    ready: source !== "missing",
    source,
    variable: keyVariable ?? keyVariables[0],
    stored: isSignedIn,
    label: quietly(() => route.account().stored()?.label),
    login,
    defaultModel: route.defaults.agent && `${name}/${route.defaults.agent}`,
  };
}

const discoveredFile = (setup: LoadedSetup): string => join(setup.home.path, "models.json");

/** The file is only a cache, so a damaged one is ignored. */
function readDiscovered(setup: LoadedSetup): Map<string, DiscoveredModel[]> {
  const entries = Object.entries(quietly(() => readJson<object>(discoveredFile(setup))) ?? {});
  return new Map(entries.filter(([, ids]) => Array.isArray(ids)));
}

function windowsById(discovered: DiscoveredModel[]): Map<string, number | undefined> {
  const windows = new Map<string, number | undefined>();
  for (const model of discovered) {
    if (typeof model === "string") windows.set(model, undefined);
    else if (typeof model?.id === "string") windows.set(model.id, Number(model.window) || undefined);
  }
  return windows;
}

function modelsOf(setup: LoadedSetup, route: Route, discovered: DiscoveredModel[] = []): ModelEntry[] {
  const windows = windowsById(discovered);
  const { name, provider, profile, defaults } = route;
  const { ready, source: credential } = infoOf(route);
  const configured = Object.keys(setup.configuration().config.models).filter((model) => model.startsWith(`${name}/`));
  // Another endpoint need not have the provider's own models.
  const known = profile?.endpoint && name !== provider.name ? [] : Object.keys(provider.models ?? {});
  const ids = [defaults.agent, ...known, ...configured.map((model) => model.slice(name.length + 1)), ...windows.keys()];
  return [...new Set(ids.flatMap((id) => id ?? []))].map((id) => {
    const { window, price, reasoning } = setup.models.corrected(route, id, {
      window: windows.get(id),
      ...provider.models?.[id],
    });
    return { model: `${name}/${id}`, provider: name, ready, credential, window, price, reasoning };
  });
}

async function discover(setup: LoadedSetup, route: Route): Promise<boolean> {
  if (!route.provider.discover) return false;
  const signal = AbortSignal.timeout(DISCOVERY_MS);
  try {
    const found = await route.provider.discover(route.account(), signal);
    const path = discoveredFile(setup);
    await withFileLock(path, () =>
      writeJson(path, Object.fromEntries(readDiscovered(setup).set(route.name, [...found]))),
    );
    return true;
  } catch (error) {
    if (!signal.aborted) throw explain(error, route, MODEL_LIST);
    throw new AnnalError(
      "not-found",
      `${route.title} did not list its models in time; check ${route.endpointSetting}.`,
    );
  }
}

/** People paste keys with quotes, or as a line of a .env file. */
function keyIn(typed: string | undefined): string {
  const key = typed
    ?.trim()
    .replace(/^(?:export +)?[A-Z][A-Z0-9_]*_(?:KEY|TOKEN) *= */, "")
    .replace(/^(["'])(.*)\1$/, "$2");
  if (!key) throw new AnnalError("input", "No key was given, so nothing was stored.");
  if (SUBSCRIPTION_TOKEN.test(key)) throw new AnnalError("input", NO_CLAUDE_SUBSCRIPTION);
  if (key.length <= MAX_KEY_LENGTH && /^[!-~]+$/.test(key)) return key;
  throw new AnnalError(
    "input",
    "That holds a space or another character that no key has, or is too long; copy the key again.",
  );
}

/** A login that was made under one name is not replaced or removed under another. */
function checkOwnLogin(setup: LoadedSetup, { name, storedAs, isSignedIn }: Route): void {
  if (storedAs === name || !isSignedIn || setup.models.routes().get(storedAs)?.storedAs !== storedAs) return;
  const own = `give it one of its own with \`annal config profile ${name} --credential ${name}\``;
  throw new AnnalError("usage", `The profile ${name} shares the login of ${storedAs}; name that instead, or ${own}.`);
}

async function signIn(setup: LoadedSetup, name: string, dialog: Dialog): Promise<string> {
  if (SUBSCRIPTION_NAME.test(name) && !setup.models.routes().has(name))
    throw new AnnalError("usage", NO_CLAUDE_SUBSCRIPTION);
  const route = setup.models.route(name);
  const { provider, title, keyVariable } = route;
  // A corrupt file is reported before anything is typed.
  setup.credentials.all();
  checkOwnLogin(setup, route);
  if (provider.login) {
    await provider.login(route.account(), withBrowser(dialog)).catch((error: unknown) => {
      throw dialog.signal.aborted
        ? new AnnalError("closed", "The login was given up.")
        : explain(error, route, "the login");
    });
    const { label } = infoOf(route);
    return `Signed in to ${title}${label ? ` as ${label}` : ""}.`;
  }
  if (!route.takesKey) throw new AnnalError("usage", `${title} needs no login; choose it with --model or /provider.`);
  if (provider.access?.keyPage && !route.profile?.endpoint) dialog.show(`Keys are made at ${provider.access.keyPage}`);
  const key = keyIn(await dialog.ask(`API key for ${title} (not shown):`));
  await setup.credentials.update(route.storedAs, () => ({ secrets: { key }, origin: route.origin }));
  return `The key for ${title} is stored.${keyVariable ? ` While ${keyVariable} is set, that is used instead.` : ""}`;
}

async function signOut(setup: LoadedSetup, name: string): Promise<string> {
  const { credentials } = setup;
  // The login of a profile or plugin that is gone can still be removed.
  const route = credentials.all().has(name) ? setup.models.routes().get(name) : setup.models.route(name);
  const still = route?.keyVariable ? ` ${route.keyVariable} is still set, and in use.` : "";
  if (route && !route.isSignedIn) return `No login to ${route.title} is stored.${still}`;
  if (route) checkOwnLogin(setup, route);
  let notRevoked = "";
  try {
    await route?.provider.logout?.(route.account());
  } catch (error) {
    notRevoked = ` It could not be revoked at the provider: ${messageOf(explain(error, route!, "the login"))}`;
  }
  await credentials.update(route?.storedAs ?? name, (old) => old?.details && { secrets: {}, details: old.details });
  return `The login to ${route?.title ?? name} is removed.${notRevoked}${still}`;
}

export function accountsOf(setup: LoadedSetup): Accounts {
  const routes = (): Route[] => [...setup.models.routes().values()];
  return {
    list: () => routes().map(infoOf),
    models() {
      const discovered = readDiscovered(setup);
      const rank = (route: Route): number => (route.provider.standIn ? 2 : Number(!infoOf(route).ready));
      const ordered = routes().toSorted((a, b) => rank(a) - rank(b));
      return ordered.flatMap((route) => modelsOf(setup, route, discovered.get(route.name)));
    },
    discover: (name) => discover(setup, setup.models.route(name)),
    login: (name, dialog) => signIn(setup, name, dialog),
    logout: (name) => signOut(setup, name),
  };
}
