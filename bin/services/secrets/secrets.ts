// Collects every secret that this process learns of, and finds them in text. A secret is never forgotten.
import { unescape } from "node:querystring";
import { isEnvFile, isKeyFile, MASKED, type Masker, type SecretSpan } from "../../../core/index.ts";
import { variablesIn } from "./env-file.ts";
import { findTokens } from "./formats.ts";
import { KnownValues } from "./known-values.ts";
import { loginsIn } from "./login-files.ts";
import { findPrivateKeys } from "./private-keys.ts";
import { ProjectFiles } from "./project-files.ts";
import { isClearlySecretName, isHarmless, isOrdinary, isPlainName, isSecretName, looksRandom } from "./variables.ts";

/** A credential has no name to go by, and masking a shorter one everywhere would mangle ordinary words. */
const SHORTEST_CREDENTIAL = 8;
const SHORTEST_KEY_LINE = 16;

/** A session's key, as a tool would print it from Annal's home. */
const SESSION_KEY = /(?:writer|reader|local)\\?": ?\\?"[0-9a-f]{64}/g;
/** A name, and all up to its value, as an env file, JSON, YAML or source code has it. */
const NAME = /(?:\\[nt]|\b)(\w+)(?:\\?["'])?[ \t]{0,40}(?:=>|[:=])[ \t]{0,40}(?:\\?["'`])?/g;
/** What could be a name before the next separator. Searching for this is far quicker than trying `NAME` at each word. */
const BEFORE_SEPARATOR = /[:=](?<=(\\?\w*\\?["']?[ \t]{0,40}).)/g;
const GENERATED_VALUE = /[\w+/~!@#%^*-]{16,4000}={0,2}(?![\w+/~!@#%^*(.-])/y;
const URL_PASSWORD = /:\/\/([^\s:/"'`]{0,200}):([^\s/"`]{1,500})@(?=[\w[$])/g;
const PLACEHOLDER = /^[$<{[%]|\$[{(]|^(pass(word|wd)?|pwd?|secret|token|x+|\*+|\.+|…|x-oauth-basic|\d+[?#].*)$/i;
/** Under a name that does not say "secret", an env file's number, address or phrase is taken for a setting. */
const SETTING = /^[\d\W]*$|^\p{L}+[ ,][\p{L} ,]+$|^[\w.+-]+@[\w.-]+$|^[\w-]+(\.[\w-]+)+(:\d+)?$|^\w+:\d+$/u;

/** A private key's first or last line, or the next variable after a quote that was never closed. */
const NO_SECRET_LINE = /^-----[A-Z\d ]+-----$|^[A-Z_]+=[^=]/;

export interface Terminal {
  cwd: string;
  env: Record<string, string | undefined>;
}

export class Secrets {
  private readonly credentials = new KnownValues();
  private readonly values = new KnownValues();
  /** Values that are masked only beside their name, by the last word of that name. */
  private readonly byName = new Map<string, Set<string>>();
  private readonly ordinary = new Set<string>();
  /** Each `user:password` of a known URL. */
  private readonly logins = new Set<string>();
  private readonly files = new ProjectFiles((path, text) => this.learn(path, text));
  private readonly unread: Terminal[] = [];

  /** Nothing is read until there is text to mask. */
  add({ cwd, env }: Terminal): void {
    this.unread.push({ cwd, env: { ...env } });
  }

  /** Use the masker at once: it checks the files and asks for `credentials` only once, when first needed. */
  masker(credentials: () => unknown[] = () => []): Masker {
    let isCurrent = false;
    const update = (everywhere?: true): void => {
      for (const { cwd, env } of this.unread.splice(0)) {
        for (const [name, value = ""] of Object.entries(env)) this.addVariable(name, value.trim());
        this.files.add(cwd);
      }
      this.files.update(everywhere);
      for (const credential of credentials()) if (typeof credential === "string") this.addCredential(credential.trim());
      isCurrent = true;
    };
    return {
      find: (text) => {
        if (text === "") return [];
        if (!isCurrent) update();
        return this.find(text);
      },
      learn: (path, text) => this.learn(path, text),
      refresh: () => update(true),
    };
  }

  private addCredential(value: string): void {
    if (value.length >= SHORTEST_CREDENTIAL && !this.ordinary.has(value)) this.credentials.add(value);
  }

  private learn(path: string, text: string): void {
    if (isEnvFile(path)) for (const [name, value] of variablesIn(text)) this.addFromFile(name, value.trim());
    for (const [name, value] of loginsIn(path, text)) if (!isHarmless(value)) this.addSecret(name, value.trim());
    const keyLines = findPrivateKeys(text).map(({ start, end }) => text.slice(start, end));
    // Some keys, such as Rails' master.key, have no first and last lines to know them by.
    const lines = isKeyFile(path) && !text.includes("\0") ? text.split("\n").map((line) => line.trim()) : [];
    for (const line of lines) if (/^\S+$/.test(line) && !line.startsWith("-----")) keyLines.push(line);
    for (const line of keyLines) if (line.length >= SHORTEST_KEY_LINE) this.values.add(line);
  }

  /** An env file is where secrets are kept, so there a value may be one under any name. */
  private addFromFile(name: string, value: string): void {
    this.addVariable(name, value);
    if (value.includes("://")) return this.addTokensOfUrl(value);
    if (isSecretName(name) || isHarmless(value) || isPlainName(name)) return;
    if (value.includes("\n") || value.split(/[\s.,]/).some(looksRandom)) this.addSecret(name, value);
    else if (!isOrdinary(value) && !SETTING.test(value)) this.addBesideName(name, value);
  }

  private addVariable(name: string, value: string): void {
    const url = /proxy$/i.test(name) && !value.includes("://") ? `http://${value}` : value;
    for (const [, user, password] of url.matchAll(URL_PASSWORD)) {
      if (isHarmless(password!)) continue;
      this.logins.add(`${user}:${password}`);
      if (url !== value) this.values.add(`${user}:${password}`);
      for (const form of [password!, unescape(password!)]) if (!isOrdinary(form)) this.values.add(form);
    }
    // A connection string or a query has names of its own, as in "Server=db;Password=…".
    for (const [, inner, part] of value.matchAll(/(?:^|[?&; ])(\w+)=([^&;\s]+)/g)) {
      if (isSecretName(inner!) && !isHarmless(part!)) this.addSecret(inner!, part!);
    }
    if (/^\w+:\/\//.test(value) && /HOOK|DSN/i.test(name)) {
      this.addTokensOfUrl(value);
    } else if (isSecretName(name) && !isHarmless(value)) {
      this.addSecret(name, value);
    }
  }

  /** Some services put a key in a URL's path, query or user name. A host's name is no secret, however it looks. */
  private addTokensOfUrl(url: string): void {
    const host = /^[^/]*\/\/(?:[^/]*@)?([^/?#]*)/.exec(url)?.[1] ?? "";
    for (const part of url.split(/[^\w-]/)) if (looksRandom(part) && !host.includes(part)) this.values.add(part);
  }

  private addSecret(name: string, value: string): void {
    if (isOrdinary(value)) {
      this.ordinary.add(value);
      return this.addBesideName(name, value);
    }
    // Tools put numbers before lines, so each line must be known alone.
    const lines = value.split(/\r?\n/).map((line) => line.trim());
    if (lines.length > 1) this.addBesideName(name, lines[0]!.startsWith("-----") ? "" : lines[0]!);
    for (const line of lines) {
      if (isOrdinary(line) || (lines.length > 1 && NO_SECRET_LINE.test(line))) continue;
      const forms = [line, JSON.stringify(line).slice(1, -1), encodeURIComponent(line.toWellFormed())];
      for (const form of forms) if (!form.includes(MASKED) && !MASKED.includes(form)) this.values.add(form);
    }
  }

  private addBesideName(name: string, value: string): void {
    const key = name.split(/\W/).at(-1)!;
    if (value !== "") this.byName.set(key, (this.byName.get(key) ?? new Set<string>()).add(value));
  }

  private find(text: string): SecretSpan[] {
    const sessionKeys = [...text.matchAll(SESSION_KEY)].map(({ 0: { length }, index }) => index + length);
    const own = [...this.credentials.find(text), ...sessionKeys.map((end) => ({ start: end - 64, end }))];
    return merged(text, [
      ...own.map((span) => ({ ...span, own: true })),
      ...this.values.find(text),
      ...this.findBesideNames(text),
      ...this.findUrlPasswords(text),
      ...findPrivateKeys(text),
      ...findTokens(text),
    ]);
  }

  private *findBesideNames(text: string): Generator<SecretSpan> {
    for (const { 0: lead, 1: name, index } of namesIn(text)) {
      const start = index + lead.length;
      for (const value of this.byName.get(name!) ?? []) {
        const end = start + value.length;
        if (text.startsWith(value, start) && !/\w/.test(text.charAt(end))) yield { start, end };
      }
      GENERATED_VALUE.lastIndex = start;
      const value = GENERATED_VALUE.exec(text)?.[0];
      if (value && isClearlySecretName(name!) && looksRandom(value)) yield { start, end: start + value.length };
    }
  }

  private *findUrlPasswords(text: string): Generator<SecretSpan> {
    for (const { 0: whole, 1: user, 2: password, index } of text.matchAll(URL_PASSWORD)) {
      const isExample = password === user || PLACEHOLDER.test(password!);
      const end = index + whole.length - 1;
      if (!isExample || this.logins.has(`${user}:${password}`)) yield { start: end - password!.length, end };
    }
  }
}

function* namesIn(text: string): Generator<RegExpExecArray> {
  for (let from = 0; ;) {
    BEFORE_SEPARATOR.lastIndex = from;
    const separator = BEFORE_SEPARATOR.exec(text);
    if (!separator) return;
    NAME.lastIndex = Math.max(from, separator.index - separator[1]!.length);
    const name = NAME.exec(text);
    if (!name) return;
    from = NAME.lastIndex;
    yield name;
  }
}

/** Joins spans that overlap and splits those that cross a line break, so that masking keeps the lines' numbers. */
function merged(text: string, spans: SecretSpan[]): SecretSpan[] {
  const joined: SecretSpan[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (!last || span.start >= last.end) joined.push({ ...span });
    else Object.assign(last, { end: Math.max(last.end, span.end), own: last.own ?? span.own });
  }
  return joined.flatMap(({ start, end, own }) =>
    [...text.slice(start, end).matchAll(/[^\r\n]+/g)].map(({ 0: { length }, index }) => ({
      start: start + index,
      end: start + index + length,
      own,
    })),
  );
}
