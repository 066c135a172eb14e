// Parses the flags of `annal relay`, and runs the relay.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { decode, NostrTypeGuard, npubEncode } from "nostr-tools/nip19";
import { abortable, AnnalError, type BridgeContext, messageOf, quietly, resolvePath } from "annal/plugin";
import { publicKeyOf, signingReady } from "./signing.ts";

const FLAGS = {
  port: { type: "string", default: "4817" },
  host: { type: "string", default: "127.0.0.1" },
  allow: { type: "string", multiple: true },
  name: { type: "string", multiple: true },
  open: { type: "boolean" },
  rate: { type: "string", default: "1000" },
  data: { type: "string" },
  key: { type: "boolean" },
} as const;

type Flags = ReturnType<typeof parseArgs<{ options: typeof FLAGS }>>["values"];

const wrongUsage = (cause: string): AnnalError => new AnnalError("usage", `${cause}; see \`annal relay --help\`.`);

function flagsIn(args: string[]): Flags {
  try {
    return parseArgs({ args, options: FLAGS }).values;
  } catch (error) {
    throw wrongUsage(messageOf(error).split(/\.(\s|$)/)[0]!);
  }
}

function numberIn(flag: string, text: string, least: number, most: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw wrongUsage(`${flag} is a whole number from ${least} to ${most}, not "${text}"`);
}

function keyIn(text: string): string {
  const key = text.toLowerCase();
  const hex = NostrTypeGuard.isNPub(key) ? quietly(() => decode(key).data) : key;
  if (hex !== undefined && /^[0-9a-f]{64}$/.test(hex)) return hex;
  // What was given may be a secret, so it is not repeated.
  throw wrongUsage("--allow takes a public key, as `annal relay --key` prints it (64 hex digits) or as an npub");
}

function hostNameIn(flag: string, text: string): string {
  const url = text.includes("://") ? text : `ws://${/^[^[]*:.*:/.test(text) ? `[${text}]` : text}`;
  // The port of a name makes no difference, but one in --host would be passed over in silence.
  if (URL.canParse(url) && (flag === "--name" || !/:\d+\/?$/.test(url))) return new URL(url).hostname;
  throw wrongUsage(`${flag} takes a host name or an address alone, not "${text}"`);
}

export async function runRelay(args: string[], context: BridgeContext): Promise<string | void> {
  const flags = flagsIn(args);
  const others = (flags.allow ?? []).flatMap((list) => list.trim().split(/[\s,]+/)).map(keyIn);
  if (flags.open && others.length > 0) throw wrongUsage("--open lets in anyone, so it cannot go with --allow");
  if (flags.data === "") throw wrongUsage("--data needs a value");
  const settings = {
    port: numberIn("--port", flags.port, 0, 65_535),
    rate: numberIn("--rate", flags.rate, 1, 1_000_000),
    host: hostNameIn("--host", flags.host),
    names: (flags.name ?? []).map((name) => hostNameIn("--name", name)),
    directory: flags.data === undefined ? join(context.home, "relay") : resolvePath(context.cwd, flags.data),
  };
  await signingReady;
  const ownKey = publicKeyOf(await context.installation("nostr"));
  if (flags.key) return context.json ? JSON.stringify({ key: ownKey, npub: npubEncode(ownKey) }) : ownKey;

  const { startRelay } = await import("./relay-server.ts");
  const allowed = flags.open ? undefined : new Set([ownKey, ...others]);
  const warn = (text: string): void => void process.stderr.write(`${text}\n`);
  const relay = await startRelay({ ...settings, allowed, warn });
  const listed = others.length > 0 ? "this installation and those allowed" : "this installation alone";
  const audience = allowed ? listed : "anyone who can reach it";
  process.stdout.write(`${relay.url}\n`);
  warn(`The relay is open to ${audience}, and keeps its events in ${settings.directory}. Ctrl+C stops it.`);
  await abortable(relay.failed, context.signal).finally(() => relay.close());
}
