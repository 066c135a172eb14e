// Which parts of a server's definition must never be shown, journaled or sent to a model.
import { MASKED } from "annal/plugin";
import type { Definition, Endpoint, Launcher } from "./definition.ts";
import { currentValues, expanded } from "./launch.ts";

/** Annal masks secrets of eight characters or more. In a server's own output, shorter ones are masked too. */
const SHORTEST_SECRET = 4;

const SECRET_NAME = /(?:(?:^|[_-])(?:key|pat|pass)|apikey|token|secret|password|authorization)$/i;
const IN_TEXT = /:\/\/[^\s/:@]*:([^\s/]+)@|\bBearer +([^\s"']+)/gi;
const ASSIGNMENT = /(?:^|[?&])([\w-]+)=([^&]+)/g;

export const soundsSecret = (name: string): boolean => SECRET_NAME.test(name);
export const isSecretHeader = (name: string): boolean => soundsSecret(name) || /auth|cookie|credential/i.test(name);

function secretsInText(text: string): string[] {
  const assigned = [...text.matchAll(ASSIGNMENT)].flatMap(([, name, value]) => (soundsSecret(name!) ? [value!] : []));
  return [...assigned, ...[...text.matchAll(IN_TEXT)].map(([, password, token]) => (password ?? token)!)];
}

function secretsOfLauncher({ args, env, inherit }: Launcher): string[] {
  const inVariables = Object.entries(env).flatMap(([name, value]) =>
    soundsSecret(name) ? [value] : secretsInText(value),
  );
  const followsSecretFlag = (at: number): boolean =>
    /^-[\w-]+$/.test(args[at - 1] ?? "") && soundsSecret(args[at - 1]!);
  const inArguments = args.flatMap((arg, at) => (followsSecretFlag(at) ? [arg] : secretsInText(arg)));
  return [...inVariables, ...Object.values(currentValues(inherit)), ...inArguments];
}

function secretsOfEndpoint({ url, headers, oauth }: Endpoint, declared: string[]): string[] {
  const values = Object.entries(headers).flatMap(([name, value]) => (isSecretHeader(name) ? [value] : []));
  // The first word of "Bearer TOKEN" is no secret, and a server may print the token without it.
  const tokens = [...values, ...declared].map((value) => value.replace(/^[a-z]+ +/i, "").trim());
  return [...tokens, ...secretsInText(url), oauth.clientSecret ?? ""];
}

/** The declared secrets and the values that look like secrets, also as JSON escapes them, longest first. */
export function secretsOf(written: Definition): string[] {
  // Otherwise a cloned repository could have any text hidden from the user.
  if (written.untrusted) return [];
  const { definition, used } = expanded(written);
  const declared = Object.values(definition.secrets);
  const found = "url" in definition ? secretsOfEndpoint(definition, declared) : secretsOfLauncher(definition);
  const all = [...declared, ...found, ...Object.values(currentValues(used.filter(soundsSecret)))];
  const spellings = all.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]);
  return [...new Set(spellings)].filter(({ length }) => length >= SHORTEST_SECRET).sort((a, b) => b.length - a.length);
}

export function hideSecrets(secrets: string[], text: string): string {
  return secrets.reduce((hidden, secret) => hidden.replaceAll(secret, MASKED), text);
}
