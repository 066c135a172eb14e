// The nostr transport as the sync engine uses it, with made-up packs.
import { createHash } from "node:crypto";
import { expect } from "chai";
import { type Pack, type Remote, sha256, type Transport } from "../../../core/index.ts";
import nostr from "../../../plugins/sync/nostr/index.ts";
import { afterTest } from "../../support/scratch.ts";

export const keyOf = (fill: number) => new Uint8Array(32).fill(fill);
export const [WRITER, INSTALLATION] = [keyOf(1), keyOf(2)];

async function transportOf(options = {}) {
  let transport!: Transport;
  await nostr({ transport: (given) => (transport = given), bridge() {} } as any, options);
  return transport;
}

export const addressOf = async (secret: Uint8Array) => (await transportOf()).address(secret);

export async function openRemote(url: string, { secret = WRITER, installation = INSTALLATION, ...options }: any = {}) {
  const stop = new AbortController();
  const waits: string[] = [];
  const [address, waiting] = [await addressOf(secret), (reason) => void waits.push(reason)];
  const transport = await transportOf(options);
  const remote = await transport.open({ url, address, secret, installation, signal: stop.signal, waiting });
  afterTest(() => remote.close());
  return Object.assign(remote, { stop, waits });
}

/** Its bytes depend on all that is given, so that no two packs pass for each other. */
export function packOf(first: number, count: number, size = 40, branch = ""): Pack {
  const name = `${first}+${count}${branch}`;
  const bytes = createHash("shake256", { outputLength: size }).update(name).digest();
  return { first, count, head: createHash("sha256").update(name).digest("hex"), bytes };
}

export const chainOf = (length: number, count = 1, size = 40) =>
  Array.from({ length }, (_, index) => packOf(index * count, count, size));

export const versionOf = ({ bytes, ...name }: Pack) => ({ ...name, digest: sha256(bytes) });

export const putAll = (remote: Remote, packs: Pack[]) => Promise.all(packs.map((pack) => remote.put(pack)));

/** Fills `into` as the packs come, so that it shows what came before a failure. */
export async function collect(packs: AsyncIterable<Pack>, into: Pack[] = []) {
  for await (const pack of packs) into.push(pack);
  return into;
}

const fingerprint = ({ first, count, head, bytes }: Pack) =>
  `${first}+${count} ${head} ${createHash("sha256").update(bytes).digest("hex")}`;

export function expectPacks(actual: Pack[], expected: Pack[]) {
  expect(actual.map(fingerprint)).to.deep.equal(expected.map(fingerprint));
}

export const failureOf = (work: Promise<unknown>) =>
  work.then(
    () => expect.fail("It did not fail."),
    (error: Error) => error.message,
  );
