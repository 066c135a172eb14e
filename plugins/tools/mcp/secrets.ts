// Which parts of a server's definition must never be shown, journaled or sent to a model.
import { MASKED } from "annal/plugin";
import { type Definition, environmentOf } from "./definition.ts";

/** Annal masks secrets of eight characters or more. In a server's own output, shorter ones are masked too. */
const SHORTEST_SECRET = 4;

const SECRET_NAME = /(?:(?:^|[_-])(?:key|pat|pass)|apikey|token|secret|password|authorization)$/i;
const IN_TEXT = /:\/\/[^\s/:@]*:([^\s/]+)@|\bBearer +([^\s"']+)/gi;
const ASSIGNMENT = /(?:^|[?&])([\w-]+)=([^&]+)/g;

export const soundsSecret = (name: string): boolean => SECRET_NAME.test(name);

function secretsInText(text: string): string[] {
  const assigned = [...text.matchAll(ASSIGNMENT)].flatMap(([, name, value]) => (soundsSecret(name!) ? [value!] : []));
  return [...assigned, ...[...text.matchAll(IN_TEXT)].map(([, password, token]) => (password ?? token)!)];
}

/** The declared secrets and the values that look like secrets, also as JSON escapes them, longest first. */
export function secretsOf(definition: Definition): string[] {
  const { args, secrets, inherit } = definition;
  const inVariables = Object.entries(environmentOf(definition)).flatMap(([name, value]) =>
    Object.hasOwn(secrets, name) || inherit.includes(name) || soundsSecret(name) ? [value] : secretsInText(value),
  );
  const followsSecretFlag = (at: number): boolean =>
    /^-[\w-]+$/.test(args[at - 1] ?? "") && soundsSecret(args[at - 1]!);
  const inArguments = args.flatMap((arg, at) => (followsSecretFlag(at) ? [arg] : secretsInText(arg)));
  const spellings = [...inVariables, ...inArguments].flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]);
  return [...new Set(spellings)].filter(({ length }) => length >= SHORTEST_SECRET).sort((a, b) => b.length - a.length);
}

export function hideSecrets(secrets: string[], text: string): string {
  return secrets.reduce((hidden, secret) => hidden.replaceAll(secret, MASKED), text);
}
