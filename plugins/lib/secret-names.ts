// Recognises by its name a file whose secrets the agent must not see.
import { basename } from "node:path";
import { isEnvFile, isKeyFile } from "annal/plugin";

const HOLDS_LOGINS = /^(\.npmrc|\.yarnrc\.yml|\.pypirc|[._]netrc|\.pgpass)$|\.pem$/;

export const mayHoldSecrets = (path: string): boolean =>
  isEnvFile(path) || isKeyFile(path) || HOLDS_LOGINS.test(basename(path));
