// Finds secrets by their form: secretlint's rules, and patterns for the common forms that those lack.
import { createRequire } from "node:module";
import type { SecretSpan } from "../../../core/index.ts";
import { looksRandom } from "./variables.ts";

/** Every token has a long run that is not just a hash or an id. Text without one does not load the detector. */
const LONG_RUN = /(?![\da-f-]+(?![\w-]))[\w-]*?(\d|[A-Z][a-z]*[A-Z])/y;
const LONG_RUN_CHARACTERS = 20;
const TOKEN_OF_SHORT_RUNS = /\b(glc|ops)_|hooks\.slack/;
const IS_IN_RUN = Uint8Array.from({ length: 128 }, (_, code) => Number(/[\w-]/.test(String.fromCharCode(code))));

/** It reads backwards from where a long run would end, and so skips most characters. */
function hasLongRun(text: string): boolean {
  const isInRun = (at: number): boolean =>
    at < text.length && text.charCodeAt(at) < 128 && IS_IN_RUN[text.charCodeAt(at)] === 1;
  for (let start = 0; start + LONG_RUN_CHARACTERS <= text.length;) {
    let at = start + LONG_RUN_CHARACTERS - 1;
    while (at >= start && isInRun(at)) at--;
    if (at < start) {
      LONG_RUN.lastIndex = start;
      if (LONG_RUN.test(text)) return true;
      for (at = start + LONG_RUN_CHARACTERS; isInRun(at);) at++;
    }
    start = at + 1;
  }
  return false;
}

const PATTERNS = [
  /sk-(?:ant-[a-z]{3,5}\d\d|or-v1|proj|svcacct|admin)-[\w-]{32,}/, // Anthropic, OpenRouter, OpenAI
  /sk-[A-Za-z\d]{32,}/, // DeepSeek and others
  /xai-[A-Za-z\d]{60,}/,
  /AIza[\w-]{35}|ya29\.[\w-]{40,}|GOCSPX-[\w-]{28}/, // Google
  /(?:[sr]k_(?:live|test)|whsec)_[A-Za-z\d]{20,}/, // Stripe
  /(?:AKIA|ASIA)(?![A-Z\d]{9}EXAMPLE)[A-Z\d]{16}\b/, // AWS
  /pypi-AgE[\w-]{50,}|do[por]_v1_[a-f\d]{64}|hf_[A-Za-z\d]{34}\b/, // PyPI, DigitalOcean, Hugging Face
  /eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}/, // JSON Web Token
  /nsec1[a-z\d]{58}|AGE-SECRET-KEY-1[A-Z\d]{58}/, // Nostr, age
];
/** These escapes end in a letter, which would make the token after them seem part of a word. */
const ESCAPE = /\\[nrt]|\x1b\[[\d;]{0,20}[mK]|%(?:20|3[AD])/g;
/** A token may follow the dash before a line of a diff or of grep's context. */
const TOKEN = new RegExp(
  String.raw`(?<=^|[^\w-]|(?:^|\n|-\d{1,9})-)(?:${PATTERNS.map(({ source }) => source).join("|")})`,
  "g",
);
const AUTHORIZATION = /\b(?:Bearer|Authorization["']?: ["']?(?:Basic|Token)) ([\w.~+/-]{16,}=*)/gi;
/** A sentence that gives a secret away, such as "the password for staging is …". */
const STATED =
  /(?:pass(?:word|wd|phrase|code)|secret|token|(?<!(?:public|primary|foreign|cache|sort) )key)(?: (?:for|of|to|on)(?: [\w.-]{1,40}){1,3})? (?:is|was)(?: now)?:? ["'`“‘]?([\w+/~!@#$%^&*=-]{8,4000})(?![\w+/~!@#$%^&*=(-]|\.\w)/gi;

/** The sentence is a sign too, so a shorter value counts than would beside a name. */
function looksGenerated(value: string): boolean {
  const switches = value.match(/\d(?=[a-z])|[a-z](?=\d)/gi)?.length ?? 0;
  const hasBothCases = /[a-z]/.test(value) && /[A-Z]/.test(value);
  return looksRandom(value) || (switches >= 3 && (hasBothCases || /^[a-z\d]{10,}$/i.test(value)));
}

/** Private keys and URLs have their own code, which masks less of the text. A comment must not switch masking off. */
const UNUSED_RULES = /-(privatekey|gcp|basicauth|database-connection-string|filter-comments)$/;
/** One of the rules recurses for each word of a token, so the detector gets a long text in overlapping parts. */
const PART = 100_000;
const OVERLAP = 2000;

interface Report {
  range: [number, number];
  message: { id: string; data?: { KEY?: string } };
}

interface Rule {
  meta: { id: string };
  create(context: object, options: object): { file(source: { content: string }): void };
}

let detect: ((content: string) => Report[]) | undefined;

/** secretlint's own engine is asynchronous and slows with every call, so its rules are called directly. */
function loadDetector(): (content: string) => Report[] {
  const { rules } = createRequire(import.meta.url)("@secretlint/secretlint-rule-preset-recommend") as { rules: Rule[] };
  const reports: Report[] = [];
  const context = {
    createTranslator: () => (id: string, data: object) => ({ id, data }),
    report: (report: Report) => reports.push(report),
  };
  const scanners = rules.filter(({ meta }) => !UNUSED_RULES.test(meta.id)).map((rule) => rule.create(context, {}));
  return (content) => {
    for (const scanner of scanners) scanner.file({ content });
    return reports.splice(0);
  };
}

export function* findTokens(written: string): Generator<SecretSpan> {
  const text = written.replace(ESCAPE, (escape) => " ".repeat(escape.length));
  for (const { 0: whole, 1: token, index } of text.matchAll(AUTHORIZATION)) {
    if (looksRandom(token!)) yield { start: index + whole.length - token!.length, end: index + whole.length };
  }
  for (const { 0: whole, 1: value, index } of text.matchAll(STATED)) {
    if (looksGenerated(value!)) yield { start: index + whole.length - value!.length, end: index + whole.length };
  }
  if (!hasLongRun(text) && !TOKEN_OF_SHORT_RUNS.test(text)) return;
  for (const { 0: token, index } of text.matchAll(TOKEN)) yield { start: index, end: index + token.length };
  detect ??= loadDetector();
  for (let from = 0; from < text.length; from += PART) {
    const part = text.slice(from, from + PART + OVERLAP);
    for (const { range, message } of detect(part)) {
      // This rule's range has the secret's length, but begins at its name.
      const start = message.id === "AWSSecretAccessKey" ? part.indexOf(message.data!.KEY!, range[0]) : range[0];
      const end = start + range[1] - range[0];
      // Slack's rule also takes words such as "xoxo-love".
      if (end - start >= 20) yield { start: from + start, end: from + end };
    }
  }
}
