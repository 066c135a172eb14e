// Runs `annal buzz`.
import { npubEncode } from "nostr-tools/nip19";
import { AnnalError, type BridgeContext, type PluginApi, withController } from "annal/plugin";
import { Channel } from "./channel.ts";
import { Identity } from "./events.ts";
import { Relay } from "./relay.ts";
import { type Settings, settingsIn } from "./settings.ts";

export async function answerMentions(
  settings: Settings,
  identity: Identity,
  context: Pick<BridgeContext, "openOwn" | "signal">,
  log: (text: string) => void,
): Promise<void> {
  await withController(context.signal, async (running) => {
    const { signal } = running;
    const shared = { settings, relay: new Relay(settings, identity, signal, log), signal, log };
    const channels: Channel[] = [];
    for (const channel of settings.channels) {
      // The mode is passed as a flag, so that it overrides the session's and the configuration's.
      const placement = { cwd: channel.cwd, flags: { mode: channel.mode } };
      const client = await context.openOwn(`${new URL(settings.relay).host}/${channel.id}`, placement);
      if ((await client.status()).title === undefined) await client.rename({ title: `#${channel.name}` });
      channels.push(new Channel(client, channel, shared));
    }
    await Promise.all(channels.map((channel) => channel.run())).finally(() => running.abort());
  });
}

export async function runBuzz(
  annal: PluginApi,
  options: object,
  args: string[],
  context: BridgeContext,
): Promise<string | void> {
  const unknown = args.find((arg) => arg !== "--key");
  if (unknown !== undefined) throw new AnnalError("usage", `Unknown argument: ${unknown}; see \`annal buzz --help\`.`);
  const settings = args.length > 0 ? undefined : settingsIn(options);
  const secret = await context.installation("buzz");
  annal.mask(Buffer.from(secret).toString("hex"));
  const identity = new Identity(secret);
  const { key } = identity;
  if (!settings) return context.json ? JSON.stringify({ key, npub: npubEncode(key) }) : key;
  return answerMentions(
    settings,
    identity,
    context,
    (text) => void process.stderr.write(`${text.replace(/\p{Cc}/gu, " ")}\n`),
  );
}
