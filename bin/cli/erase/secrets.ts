// Lists the likely secrets of a project in a form that does not reveal them, and reads the user's choice among them.
import { AnnalError, type EraseRequest, type LikelySecret, plural } from "../../../core/index.ts";
import { describePlace, describeSession } from "./preview.ts";

export const NO_SECRETS_FOUND =
  "No likely secret was found. The scan knows the formats and values that Annal masks, and no others.";

export function describeSecret({ label, events, sessions, first }: LikelySecret): string {
  const where = sessions.length > 1 ? plural(sessions.length, "session") : `session ${describeSession(sessions[0]!)}`;
  return `${label}, in ${plural(events, "event")} of ${where}\n   ${describePlace(first)}: ${first.excerpt}`;
}

export const describeSecrets = (secrets: LikelySecret[]): string =>
  secrets.map((secret, at) => `${at + 1}. ${describeSecret(secret)}`).join("\n");

export const withoutTexts = ({ texts: _texts, ...shown }: LikelySecret): Omit<LikelySecret, "texts"> => shown;

export const requestFor = (secrets: LikelySecret[]): EraseRequest => ({ texts: secrets.flatMap(({ texts }) => texts) });

/** The secrets that an answer such as `1, 3-5` or `all` names. */
export function secretsChosen(answer: string, secrets: LikelySecret[]): LikelySecret[] {
  if (/^all$/i.test(answer)) return secrets;
  if (/^(n|no|none|)$/i.test(answer)) return [];
  const ranges = answer.split(/[\s,]+/).filter(Boolean);
  const chosen = ranges.flatMap((range) => {
    const [, from = "0", to = from] = /^(\d+)(?:-(\d+))?$/.exec(range) ?? [];
    if (+from >= 1 && +from <= +to && +to <= secrets.length) return secrets.slice(+from - 1, +to);
    throw new AnnalError("input", `Nothing was erased; answer with numbers from 1 to ${secrets.length}, or with all.`);
  });
  return [...new Set(chosen)];
}
