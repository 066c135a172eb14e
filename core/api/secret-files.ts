// Recognises files that hold secrets by their names.
import { basename } from "node:path";

const ENV_FILE =
  /^(\.env([._~-].*)?|.+\.env(\.(local|bak|old|dev|development|prod|production|staging|test))?|\.envrc(\..+)?|\.flaskenv|\.dev\.vars(\..+)?|\.secrets)$/is;
/** A template is meant to be committed, and `.env.ts` is source code. */
const NO_ENV_FILE = /(^|[._-])(example|sample|template|tmpl|dist|defaults|schema)([._-]|$)|\.([cm]?[jt]sx?|py|md)$/i;
const KEY_FILE = /^id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]+)?(\.(bak|old))?$|\.(key|ppk|p8)$/i;

export const isEnvFile = (path: string): boolean => ENV_FILE.test(basename(path)) && !NO_ENV_FILE.test(basename(path));

/** A `.pem` file may be a certificate, so only its content tells. */
export const isKeyFile = (path: string): boolean => KEY_FILE.test(basename(path));
