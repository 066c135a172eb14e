// Describes servers to the user, for `annal mcp list` and for the question whether to trust a project.
import type { Definition } from "./definition.ts";
import { expanded } from "./launch.ts";
import { hideSecrets, secretsOf } from "./secrets.ts";
import { NOT_TRUSTED, parseJsonServers } from "./sources.ts";

/** Of variables and headers it has only the names. */
export type Listed = Pick<Definition, "name" | "source" | "enabled" | "untrusted"> & { variables: string[] } & (
    | { command: string; args: string[]; cwd: string }
    | { url: string; headers: string[]; signedIn: boolean }
  );

const quoted = (word: string): string => (/^[\w@%+=:,./{}$?&-]+$/.test(word) ? word : JSON.stringify(word));

export function listed(definition: Definition, signedIn = false): Listed {
  const { name, source, enabled, untrusted, secrets } = definition;
  const hidden = (text: string): string => hideSecrets(secretsOf(definition), text);
  const { used } = expanded(definition);
  const common = { name, source, enabled, untrusted };
  if ("url" in definition) {
    const headers = Object.keys({ ...definition.headers, ...secrets });
    return { ...common, url: hidden(definition.url), headers, signedIn, variables: used };
  }
  const { command, args, cwd, env, inherit } = definition;
  const variables = [...new Set([...Object.keys(env), ...Object.keys(secrets), ...inherit, ...used])];
  return { ...common, command, args: args.map(hidden), cwd, variables };
}

/** What it runs or connects to, and what it is given. */
export function detailsOf(server: Listed): [target: string, given: string] {
  const given = [...("url" in server ? server.headers : []), ...server.variables].join(", ");
  if ("url" in server) {
    const facts = [given && `with ${given}`, server.signedIn && "signed in"];
    return [quoted(server.url), facts.filter(Boolean).join(", ")];
  }
  const place = server.cwd === "." ? "the project's root" : quoted(server.cwd);
  return [[server.command, ...server.args].map(quoted).join(" "), `in ${place}${given && `, with ${given}`}`];
}

export function describe(server: Listed): string {
  const state = server.untrusted ? NOT_TRUSTED : server.enabled ? "enabled" : "disabled";
  return [`${server.name} (${server.source}): ${state}`, ...detailsOf(server).filter(Boolean)].join("\n  ");
}

/** One line for each server of a project's file, with nothing hidden and no variable filled in. */
export function describeProjectServers(json: string): string[] {
  return parseJsonServers(json, "project").definitions.map((definition) => {
    const [target, given] = detailsOf(listed({ ...definition, untrusted: true }));
    return `${definition.name} ${"url" in definition ? "connects to" : "runs"} ${target}${given && ` (${given})`}`;
  });
}
