// Opens a session on a relay as a sync remote.
import { AnnalError, type Remote, type RemoteOptions } from "annal/plugin";
import { type Timeouts, RelayClient } from "./client.ts";
import { relayFault } from "./faults.ts";
import { follow } from "./follow.ts";
import { PackReader } from "./reader.ts";
import { removePacks } from "./remove.ts";
import { isHex, signingReady } from "./signing.ts";
import { MIN_PART_BYTES, split } from "./wire.ts";

const READ_ONLY = new AnnalError("read-only", "Pushing to a relay takes the session's writer key.");

export async function openRemote(options: RemoteOptions, timeouts: Timeouts): Promise<Remote> {
  await signingReady;
  const { url, address, secret } = options;
  if (!URL.canParse(url) || url.includes("#")) {
    throw new AnnalError("usage", `${url} is not a relay's URL; give one such as wss://relay.example.com.`);
  }
  if (!isHex(address, 64)) throw new AnnalError("input", "The link names no Nostr key; copy it again, whole.");
  const client = await RelayClient.open(options, timeouts);
  const { partBytes } = client.limits;

  return {
    packBytes: Math.max(partBytes, MIN_PART_BYTES),
    async put(pack) {
      if (!secret) throw READ_ONLY;
      if (partBytes < MIN_PART_BYTES) throw relayFault(url, "takes only events too small for a pack; use another");
      const { lead, parts } = split(pack, partBytes);
      // The lead goes last, so that any pack that can be found is complete.
      await Promise.all(parts.map((part) => client.publish(part, secret)));
      await client.publish(lead, secret);
    },
    read: (from) => new PackReader(client, address, from).catchUp(),
    follow: (from) => follow(client, new PackReader(client, address, from), options.waiting),
    async remove(packs) {
      if (!secret) throw READ_ONLY;
      return removePacks(client, address, secret, packs);
    },
    close: () => client.close(),
  };
}
