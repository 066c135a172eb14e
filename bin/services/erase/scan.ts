// Finds the likely secrets in a project's journals, with the formats and known values that mask new events.
import {
  type BySession,
  ERASED_MARKS,
  freeTextOf,
  type Host,
  type LikelySecret,
  MASKED,
  plural,
  type SecretsFound,
  type SecretSpan,
  type SessionEvent,
} from "../../../core/index.ts";
import { findTokens } from "../secrets/formats.ts";
import { isOrdinary } from "../secrets/variables.ts";
import { excerptAround, placeOf } from "./occurrences.ts";
import { SHORTEST_TEXT } from "./target.ts";
import { TextEraser } from "./text-eraser.ts";

/** A shorter part of a private key would be found by chance in other places. */
const SHORTEST_KEY_LINE = 8;
/** The name or the user before a value, as in `PASSWORD=` and `admin:`. */
const LEAD = /\w+\\?["']?[ \t]*(?:=>|[:=])[ \t]*\\?["'`]?$/;
const LEAD_CHARACTERS = 60;
/** A key's next line follows a line break, and any line number or file name. */
const BETWEEN_KEY_LINES = /^[^\n]{0,4}(?:\n|\\n)[^\n]{0,80}$|^ $/;
const KEY_LINE = /^[A-Za-z\d+/=]+$/;
const PRIVATE_KEY = "A private key";
/** A vendor's token begins with at least about this many characters that all its tokens share. */
const SHOWN_CHARACTERS = 4;

const [THIS_SECRET, OTHER_SECRET] = ["[this one]", "***"];

type Found = Pick<LikelySecret, "texts" | "label"> & { at: number };

function labelOf(value: string): string {
  const isToken = [...findTokens(value)].some(({ start }) => start === 0);
  return `${isToken ? `${value.slice(0, SHOWN_CHARACTERS)}…` : "A value"} of ${plural(value.length, "character")}`;
}

/** The lines of a private key are one secret. An ordinary word is a secret only together with its name. */
function secretsIn(text: string, spans: SecretSpan[]): Found[] {
  const found: Found[] = [];
  const hasKey = text.includes("PRIVATE KEY");
  for (const [at, { start, end }] of spans.entries()) {
    const value = text.slice(start, end);
    if (ERASED_MARKS.test(value) || value.includes(MASKED)) continue;
    const last = found.at(-1);
    const isKeyLine = hasKey && KEY_LINE.test(value);
    if (isKeyLine && last?.label === PRIVATE_KEY && BETWEEN_KEY_LINES.test(text.slice(spans[at - 1]!.end, start))) {
      if (value.length >= SHORTEST_KEY_LINE) last.texts.push(value);
    } else if (isOrdinary(value)) {
      const lead = LEAD.exec(text.slice(Math.max(0, start - LEAD_CHARACTERS), start))?.[0];
      if (lead && (lead + value).length >= SHORTEST_TEXT)
        found.push({ texts: [lead + value], label: labelOf(value), at });
    } else if (!isKeyLine || value.length >= SHORTEST_KEY_LINE) {
      found.push({ texts: [value], label: isKeyLine && value.length >= 60 ? PRIVATE_KEY : labelOf(value), at });
    }
  }
  return found;
}

function excerptOf(text: string, spans: SecretSpan[], at: number): string {
  const gaps = [...spans, { start: text.length }].map(({ start }, each) =>
    text.slice(spans[each - 1]?.end ?? 0, start),
  );
  const before = gaps.slice(0, at + 1).join(OTHER_SECRET);
  const after = gaps.slice(at + 1).join(OTHER_SECRET);
  return excerptAround(before + THIS_SECRET + after, before.length, before.length + THIS_SECRET.length);
}

export async function secretsInSession({ session, live, masker: maskerOf }: Host): Promise<LikelySecret[]> {
  const masker = maskerOf();
  masker.refresh();
  const report = live.reporter("Scanning", session.state.events);
  const secrets = new Map<string, LikelySecret>();
  for await (const event of session.journal.scan(0, session.journal.length)) {
    report(event.seq);
    const inEvent = new Set<LikelySecret>();
    for (const text of freeTextOf(event.type, event.body)) {
      const spans = masker.find(text);
      for (const { texts, label, at } of spans.length > 0 ? secretsIn(text, spans) : []) {
        const key = texts.join("\n");
        let secret = secrets.get(key);
        // A message is the place that the user knows.
        if (!secret || (!secret.first.message && event.type === "message")) {
          const first = { ...placeOf(event as SessionEvent), excerpt: excerptOf(text, spans, at) };
          secret = Object.assign(secret ?? { texts, label, events: 0, sessions: [] }, { first });
          secrets.set(key, secret);
        }
        inEvent.add(secret);
      }
    }
    for (const secret of inEvent) secret.events += 1;
  }
  return [...secrets.values()];
}

/** Joins the sessions' findings. A part of a secret, as a summary may hold, counts as that secret. */
export function joinSecrets(found: BySession<{ secrets: LikelySecret[] }>): SecretsFound {
  const all = found.flatMap(({ session, title, ...entry }) =>
    "problem" in entry ? [] : entry.secrets.map((secret) => ({ ...secret, sessions: [{ session, title }] })),
  );
  const secrets: LikelySecret[] = [];
  for (const secret of all.toSorted((a, b) => b.texts.join().length - a.texts.join().length)) {
    const whole = secrets.find(({ texts }) => secret.texts.every((part) => texts.some((text) => text.includes(part))));
    if (!whole) {
      secrets.push(secret);
      continue;
    }
    whole.texts = [...new Set([...whole.texts, ...secret.texts])];
    whole.events += secret.events;
    if (!whole.sessions.some(({ session }) => session === secret.sessions[0]!.session))
      whole.sessions.push(...secret.sessions);
  }
  // A value that is recognised in one place may stand bare in another's excerpt, or in a title.
  const { erase } = new TextEraser(
    secrets.flatMap(({ texts }) => texts),
    { mark: () => OTHER_SECRET, shortestPart: SHORTEST_TEXT },
  );
  const hidden = <Entry extends { title?: string }>(entry: Entry): Entry => ({
    ...entry,
    title: entry.title && erase(entry.title),
  });
  return {
    secrets: secrets
      .sort((a, b) => a.first.date.localeCompare(b.first.date))
      .map(({ first, sessions, ...secret }) => ({
        ...secret,
        sessions: sessions.map(hidden),
        first: { ...first, excerpt: erase(first.excerpt) },
      })),
    unsearched: found.flatMap((entry) => ("problem" in entry ? hidden(entry) : [])),
  };
}
