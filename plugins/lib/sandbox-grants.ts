// What the user can allow for good: `host NAME[:PORT]`, `write PATH` and `git commit`.
import { isAbsolute } from "node:path";
import { AnnalError, expandPath } from "annal/plugin";

export const COMMIT_GRANT = "git commit";
export const hostGrant = (host: string): string => `host ${host}`;
export const writeGrant = (path: string): string => `write ${path}`;

const HOST = /^(\*\.)?([a-z\d_-]+(\.[a-z\d_-]+)*|\[[\da-f:.]+\])(:\d{1,5})?$/;
const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\])(?=:|$)/;

/** One spelling for a host, which may be given as a URL. With no port, it stands for 80 and 443. */
export function normalHost(written: string): string {
  const bare = written
    .trim()
    .toLowerCase()
    .replace(/^\w+:\/\/|\/.*/g, "")
    .replace(LOOPBACK, "localhost");
  const host = bare.replace(/\.?(:(80|443))?$/, "");
  if (HOST.test(host) && !(Number(/:(\d+)$/.exec(host)?.[1]) > 65_535)) return host;
  throw new AnnalError("usage", `"${written}" is no host; write example.org, *.example.org or localhost:5432.`);
}

export const coversHost = (allowed: string, host: string): boolean =>
  allowed === host || (allowed.startsWith("*.") && host.endsWith(allowed.slice(1)));

export interface Grants {
  hosts: string[];
  paths: string[];
  commits: boolean;
}

/** Throws at a grant that means nothing. */
export function readGrants(rules: string[]): Grants {
  const grants: Grants = { hosts: [], paths: [], commits: false };
  for (const rule of rules) {
    const [, kind, what = ""] = /^(host|write) +(.+)$/s.exec(rule.trim()) ?? [];
    if (kind === "host") grants.hosts.push(normalHost(what));
    else if (kind === "write" && isAbsolute(expandPath(what))) grants.paths.push(expandPath(what));
    else if (rule.trim() === COMMIT_GRANT) grants.commits = true;
    else {
      const forms = `"host NAME", "write /ABSOLUTE/PATH" or "${COMMIT_GRANT}"`;
      throw new AnnalError("usage", `The sandbox's rule "${rule}" means nothing; write ${forms}.`);
    }
  }
  return grants;
}
