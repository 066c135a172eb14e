// Keeps secrets from a command, since `base64 .env` would pass any mask on its output.
import { createHash, randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { isKeyFile, type ProcessSpec, quietly, type SandboxContext, type SecretSpan, statOf } from "annal/plugin";
import { stampOf } from "../../lib/git-settings.ts";
import type { Repository } from "./git.ts";

/** It is one word, so that `source .env` still works. */
export const HIDDEN = "hidden-by-sandbox";
const MAX_FILE_BYTES = 1_000_000;

/** The usual stores of keys and logins, from the user's home. */
const STORES = `.annal .ssh .gnupg .aws .azure .kube .docker .oci .password-store .pki .1password .vault-token .netrc
  .git-credentials .pgpass .my.cnf .pypirc .s3cfg .cargo/credentials .cargo/credentials.toml .gem/credentials
  .terraform.d/credentials.tfrc.json .cache/huggingface/token .claude .claude.json .codex .gemini .pi .mozilla
  .bash_history .zsh_history .local/share/fish .local/share/keyrings .local/share/opencode .config/gcloud .config/gh
  .config/glab-cli .config/hub .config/op .config/sops .config/rclone .config/git/credentials .config/github-copilot
  .config/containers/auth.json .config/google-chrome .config/chromium Library/Keychains Library/Cookies`.split(/\s+/);
/** Programs need these files, which often hold a token too. */
const SETTINGS = `.env .npmrc .yarnrc.yml .gitconfig .profile .bashrc .bash_profile .zshrc .zshenv .zprofile
  .config/fish/config.fish .config/pip/pip.conf .gradle/gradle.properties`.split(/\s+/);
/** These lead to an agent or a daemon that acts with the user's rights. */
const AGENT_VARIABLES = /^(SSH_AUTH_SOCK|SSH_AGENT_PID|GPG_AGENT_INFO|DBUS_SESSION_BUS_ADDRESS|TMUX|DOCKER_HOST)$/;
const NEVER_SECRET = /^(PATH|HOME|PWD|USER|GIT_CONFIG_KEY_\d+)$/;

function inHome(name: string): string[] {
  const moved = name.startsWith(".config/") && process.env.XDG_CONFIG_HOME;
  return [join(homedir(), name), ...(moved ? [join(moved, name.slice(".config/".length))] : [])];
}

export const keyStores = (): string[] => STORES.flatMap(inHome);
export const homeSettings = (): string[] => SETTINGS.flatMap(inHome);

export function withoutSecrets(env: ProcessSpec["env"], { secrets }: SandboxContext): ProcessSpec["env"] {
  const lines = Object.entries(env).map(([name, value = ""]) => ({ name, text: `${name}=${value}\n` }));
  const spans = secrets.find(lines.map(({ text }) => text).join(""));
  const kept = { ...env };
  let start = 0;
  for (const { name, text } of lines) {
    const end = start + text.length;
    const isSecret = !NEVER_SECRET.test(name) && spans.some((span) => span.start < end && span.end > start);
    // Git refuses to run if one of its numbered settings has no value.
    if (isSecret && name.startsWith("GIT_CONFIG_VALUE_")) kept[name] = "";
    else if (isSecret || AGENT_VARIABLES.test(name)) delete kept[name];
    start = end;
  }
  return kept;
}

/** Windows PowerShell saves as UTF-16. */
const encodingOf = (bytes: Buffer): BufferEncoding => (bytes[0] === 0xff && bytes[1] === 0xfe ? "utf16le" : "utf8");

const hide = (text: string, spans: SecretSpan[]): string =>
  spans.map(({ start }, at) => text.slice(spans[at - 1]?.end ?? 0, start) + HIDDEN).join("") +
  text.slice(spans.at(-1)?.end ?? 0);

export interface Tracked {
  repository: Repository;
  blob: string;
  /** The command may stage files, and must not stage a mask. It is shown the version in git's index. */
  mayBeStaged: boolean;
}

/** The files that a command is shown in place of those with secrets. They are kept in `folder`. */
export class MaskedCopies {
  private readonly copies = new Map<string, string | undefined>();
  private blankCopy: string | undefined;

  constructor(private readonly folder: string) {}

  /** A copy for any file that is hidden whole. It is a comment, so that `source` still works. */
  get blank(): string {
    return (this.blankCopy ??= this.save(`# ${HIDDEN}\n`));
  }

  /** The copy's path, or undefined if the file has nothing to hide. `name` tells its kind, and `path` has no links. */
  async of(name: string, path: string, context: SandboxContext, tracked?: Tracked): Promise<string | undefined> {
    const key = [name, stampOf(path), tracked?.blob, tracked?.mayBeStaged].join();
    if (!this.copies.has(key)) {
      const content = await maskedContent(name, path, context, tracked);
      this.copies.set(key, content && this.save(content));
    }
    return this.copies.get(key);
  }

  save(content: Buffer | string): string {
    const copy = join(this.folder, randomBytes(8).toString("hex"));
    writeFileSync(copy, content, { mode: 0o400 });
    return copy;
  }
}

/** Whether git's id is that of these bytes. Asking git would start a process for each tracked file. */
function isBlob(id: string, bytes: Buffer): boolean {
  return (
    createHash(id.length === 40 ? "sha1" : "sha256")
      .update(`blob ${bytes.length}\0`)
      .update(bytes)
      .digest("hex") === id
  );
}

async function maskedContent(
  name: string,
  path: string,
  { secrets }: SandboxContext,
  tracked?: Tracked,
): Promise<Buffer | undefined> {
  const stats = statOf(path);
  const bytes = stats?.isFile() && stats.size <= MAX_FILE_BYTES ? quietly(() => readFileSync(path)) : undefined;
  if (!bytes) return undefined;
  if (tracked && isBlob(tracked.blob, bytes)) return undefined;
  const inGit = await tracked?.repository.blob(tracked.blob);
  if (isKeyFile(name)) return inGit && tracked?.mayBeStaged ? inGit : Buffer.from(`${HIDDEN}\n`);
  const encoding = encodingOf(bytes);
  const text = bytes.toString(encoding);
  secrets.learn(name, text);
  // What git holds cannot be hidden, since `git show` prints it.
  const known = inGit?.toString(encoding) ?? "";
  const spans = secrets.find(text).filter(({ start, end }) => !known.includes(text.slice(start, end)));
  if (spans.length === 0) return undefined;
  return tracked?.mayBeStaged ? inGit : Buffer.from(hide(text, spans), encoding);
}
