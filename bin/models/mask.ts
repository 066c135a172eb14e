import { MASKED } from "../../core/index.ts";

/** Masking anything shorter would mangle ordinary words. */
const SHORTEST_SECRET = 8;
/** A tool that cuts a long line may leave a credential's start or end. From this length on, that is masked too. */
const SHORTEST_PIECE = 24;

/** A session's key, as a tool would print it from Annal's home. */
const SESSION_KEY = /((?:writer|reader|local)\\?": ?\\?")[0-9a-f]{64}/g;

function maskPieces(text: string, secret: string): string {
  if (![secret.slice(0, SHORTEST_PIECE), secret.slice(-SHORTEST_PIECE)].some((end) => text.includes(end))) return text;
  // The header of a JSON Web Token is the same in countless others.
  const shortestStart = SHORTEST_PIECE + (secret.startsWith("eyJ") ? secret.indexOf(".") + 1 : 0);
  let masked = text;
  for (let length = secret.length - 1; length >= SHORTEST_PIECE; length--) {
    if (length >= shortestStart) masked = masked.replaceAll(secret.slice(0, length), MASKED);
    masked = masked.replaceAll(secret.slice(-length), MASKED);
  }
  return masked;
}

export function maskerOf(credentials: unknown[]): (text: string) => string {
  const secrets = credentials
    .map((secret) => (typeof secret === "string" ? secret.trim() : ""))
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    // Or one credential that begins with another would keep its end.
    .sort((a, b) => b.length - a.length);
  return (text) =>
    text.length < SHORTEST_SECRET
      ? text
      : secrets.reduce(
          maskPieces,
          secrets.reduce(
            (masked, secret) => masked.replaceAll(secret, MASKED),
            text.replace(SESSION_KEY, `$1${MASKED}`),
          ),
        );
}
