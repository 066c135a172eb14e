// Validates `pluginOptions.buzz`. A missing or misspelt setting is an error, and never falls back to a wider default.
import { isAbsolute } from "node:path";
import { decode, NostrTypeGuard } from "nostr-tools/nip19";
import * as z from "zod/mini";
import english from "zod/v4/locales/en.js";
import { AnnalError, type Mode, MODES, quietly, expandPath } from "annal/plugin";

export interface ChannelSettings {
  id: string;
  name: string;
  mode: Mode;
  cwd: string;
  /** The owner's name for each public key that may ask. */
  authors: Map<string, string>;
}

export interface Settings {
  relay: string;
  name: string;
  catchUpMinutes: number;
  mentionsPerHour: number;
  channels: ChannelSettings[];
}

/** The directory of a channel with no `cwd`, so that its model reads no project's instructions. */
const NO_PROJECT = "/";

const label = z.string().check(z.regex(/^[^\p{Cc}]{1,64}$/u, "expected a name of up to 64 characters"));

const schema = z.strictObject({
  relay: z.string(),
  name: z._default(label, "Annal"),
  catchUpMinutes: z._default(z.int().check(z.minimum(1)), 60),
  mentionsPerHour: z._default(z.int().check(z.minimum(1)), 30),
  authors: z.record(label, z.string()),
  channels: z.record(
    z.string(),
    z.strictObject({
      name: z.optional(label),
      mode: z._default(z.enum(MODES), "chat"),
      cwd: z.optional(z.string()),
      authors: z.optional(z.array(z.string())),
    }),
  ),
});

type Written = z.infer<typeof schema>;

const wrong = (path: string, problem: string): AnnalError =>
  new AnnalError(
    "config",
    `pluginOptions.buzz${path && "."}${path} in the configuration: ${problem}; see docs/use/team-chat.md.`,
  );

function relayIn(text: string): string {
  const url = quietly(() => new URL(text.trim()));
  if (!url || !["ws:", "wss:"].includes(url.protocol) || url.username || url.password || url.hash)
    throw wrong("relay", "expected a ws:// or wss:// URL, with no login in it");
  return url.href.replace(/\/$/, "");
}

function keyIn(name: string, text: string): string {
  const key = text
    .trim()
    .toLowerCase()
    .replace(/^nostr:/, "");
  const hex = NostrTypeGuard.isNPub(key) ? quietly(() => decode(key).data) : key;
  if (hex !== undefined && /^[0-9a-f]{64}$/.test(hex)) return hex;
  // What was given may be a secret, so it is not repeated.
  throw wrong(`authors.${name}`, "expected a public key, as an npub or 64 hex digits");
}

function channelIn(written: string, channel: Written["channels"][string], keys: Map<string, string>): ChannelSettings {
  const path = `channels.${written}`;
  const id = written.trim().toLowerCase();
  if (!/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(id)) throw wrong(path, "expected the channel's id, a UUID");
  const { name = id.slice(0, 8), mode, authors = [...keys.keys()] } = channel;
  const cwd = channel.cwd && expandPath(channel.cwd);
  if (cwd === undefined && mode !== "chat") throw wrong(path, `${mode} mode needs a "cwd" to work in`);
  if (cwd !== undefined && !isAbsolute(cwd)) throw wrong(`${path}.cwd`, "expected an absolute path");
  const unknown = authors.find((author) => !keys.has(author));
  if (unknown !== undefined) throw wrong(`${path}.authors`, `"${unknown}" is not a name in "authors"`);
  if (authors.length === 0) throw wrong(channel.authors ? `${path}.authors` : "authors", "list at least one author");
  return { id, name, mode, cwd: cwd ?? NO_PROJECT, authors: new Map(authors.map((each) => [keys.get(each)!, each])) };
}

export function settingsIn(options: object): Settings {
  if (Object.keys(options).length === 0) {
    const way =
      "list a relay, channels and authors under pluginOptions.buzz in the configuration, as docs/use/team-chat.md shows";
    throw new AnnalError("config", `The Buzz bridge is off; ${way}.`);
  }
  const parsed = z.safeParse(schema, options, { error: english().localeError });
  if (!parsed.success) throw wrong(parsed.error.issues[0]!.path.join("."), parsed.error.issues[0]!.message);
  const { relay, authors, channels: listed, ...others } = parsed.data;
  const keys = new Map(Object.entries(authors).map(([name, key]) => [name, keyIn(name, key)]));
  const channels = Object.entries(listed).map(([id, channel]) => channelIn(id, channel, keys));
  if (channels.length === 0) throw wrong("channels", "list at least one channel");
  if (new Set(channels.map(({ id }) => id)).size < channels.length)
    throw wrong("channels", "a channel is listed twice");
  return { ...others, relay: relayIn(relay), channels };
}
