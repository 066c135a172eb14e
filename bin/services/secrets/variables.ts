// Judges by a variable's name and value whether it is a secret.

const SECRET_WORD = /(PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|APIKEY|MNEMONIC)(_|\d|$)/;
const KIND_OF_KEY = /(^|_)(API|ACCESS|PRIVATE|AUTH|SIGNING|ENCRYPTION|MASTER|LICENSE)_KEYS?(_|\d|$)/;
/** These words have other meanings too, so they count only at the end of a name. */
const SECRET_ENDING =
  /((^|_)(KEYS?|PASS|PW|PIN|PAT|AUTH|SALT|PEPPER|COOKIE|CREDENTIALS?|CREDS|SECRETS|DSN)|_PWD)_?\d*$/;
/** A name with this ending describes something, as TOKEN_FILE or AWS_REGION does. */
const PLAIN_ENDING = new RegExp(
  `(^|_)(${`FILE PATH DIR URL URI ENDPOINT HOST DOMAIN PORT NAME ID USER USERNAME EMAIL TYPE MODE ENV LEVEL REGION BUCKET MODEL
    VERSION SHA COMMIT PREFIX HEADER ALGORITHM PROVIDER STORE BACKEND COMMAND TTL EXPIRY IN TIMEOUT LENGTH LIMIT ENABLED`
    .split(/\s+/)
    .join("|")})$`,
);
const PUBLIC = /(^|_)(PUBLIC|PUBLISHABLE)_KEY/;
const SWITCH = /^(true|false|yes|no|on|off|null|none|[01])$/i;
const PATH = /^(~|\.{1,2})\/|^(\/[a-z\d_.-]+)+\/?$|^\/(home|Users|tmp|var|etc|run|opt|usr)\//;
const REFERENCE = /^\$(\{[^}]*\}|\(.*\)|[A-Z_][A-Z\d_]*)$/;

const wordsOf = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[.-]/g, "_")
    .toUpperCase();

export const isPlainName = (name: string): boolean => PLAIN_ENDING.test(wordsOf(name)) || PUBLIC.test(wordsOf(name));

/** The name says "secret" wherever it stands, in source code too. */
export function isClearlySecretName(name: string): boolean {
  const words = wordsOf(name);
  return (SECRET_WORD.test(words) || KIND_OF_KEY.test(words)) && !isPlainName(name);
}

export function isSecretName(name: string): boolean {
  return isClearlySecretName(name) || (SECRET_ENDING.test(wordsOf(name)) && !isPlainName(name));
}

/** A switch, a path or a reference to another variable is no secret under any name. */
export const isHarmless = (value: string): boolean =>
  value === "" || SWITCH.test(value) || PATH.test(value) || REFERENCE.test(value);

/** An ordinary word or number also occurs elsewhere, so masking it everywhere would mangle text and reveal it. */
export function isOrdinary(value: string): boolean {
  if (value.length < 6 || /^\d{1,7}$/.test(value)) return true;
  return /^([A-Z]?[a-z]{1,14}|[A-Z]{1,14})$/.test(value) && !/[^aeiouy]{5}/i.test(value);
}

/** Generated text changes between digits, small letters and capitals far more often than a name does. */
export function looksRandom(value: string): boolean {
  if (value.length < 16) return false;
  const start = value.slice(0, 200);
  const count = (pattern: RegExp): number => start.match(pattern)?.length ?? 0;
  return count(/\d(?=[a-z])|[a-z](?=\d)/gi) >= 4 || count(/[a-z][A-Z]/g) >= start.length / 5;
}
