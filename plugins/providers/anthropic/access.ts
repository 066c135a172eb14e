// The credential and the endpoint. Both are read from the environment at each use, and never journaled.
import { failure } from "../../../core/index.ts";

const VARIABLES = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"] as const;
const HOSTED_API = "https://api.anthropic.com";

export interface Access {
  /** Where the credential came from. */
  variable: (typeof VARIABLES)[number];
  credential: string;
  endpoint: URL;
}

const read = (variable: string): string | undefined => process.env[variable]?.trim() || undefined;

export const secrets = (): (string | undefined)[] => VARIABLES.map(read);

export const hasCredential = (): boolean => VARIABLES.some(read);

export function readAccess(): Access {
  const variable = VARIABLES.find(read);
  if (!variable) throw failure("lasting", "Anthropic needs an API key; set ANTHROPIC_API_KEY and start Annal again.");
  const credential = read(variable)!;
  if (/[^!-~]/.test(credential)) {
    throw failure("lasting", `${variable} holds a space or another character that no key has; copy the key again.`);
  }
  return { variable, credential, endpoint: readEndpoint() };
}

function readEndpoint(): URL {
  const written = read("ANTHROPIC_BASE_URL") ?? HOSTED_API;
  const url = URL.canParse(written) ? new URL(written) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search && !url.hash) return url;
  throw failure(
    "lasting",
    "ANTHROPIC_BASE_URL is not an http or https URL with only a host and a path; correct it or unset it.",
  );
}

/** Takes the credential and anything like an address out of words that came from the server. */
export function redact(text: string, { credential, endpoint }: Access): string {
  const withoutHost = text
    .replaceAll(credential, "[key]")
    .replace(/\bhttps?:\/\/\S+|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?/gi, "[address]")
    .replaceAll(endpoint.host, "[address]")
    .replaceAll(endpoint.hostname, "[address]");
  return endpoint.port ? withoutHost.replace(new RegExp(`\\b${endpoint.port}\\b`, "g"), "[port]") : withoutHost;
}
