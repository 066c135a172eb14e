// A session and its children in one file, under a password: for each, a manifest and then packs.
// docs/internals/journal.md gives the format.
import { createHash, randomBytes, scrypt } from "node:crypto";
import { type FileHandle, open } from "node:fs/promises";
import {
  AnnalError,
  MAX_PACK_BYTES,
  packsOf,
  PROJECTION_VERSION,
  projectionHash,
  type Session,
  type SessionKeys,
  type State,
  isCarried,
  unpack,
} from "../../../core/index.ts";
import { BUNDLE_MAGIC } from "./recognise.ts";
import type { Expected } from "./staged-session.ts";
import nacl from "tweetnacl";
import * as z from "zod/mini";

/** A bundle with no children keeps version 1, so that an earlier Annal reads it. */
const VERSION = 2;
const RANDOM_BYTES = 16;
const SALT_BYTES = 24;
const CHECK_BYTES = 8;
const MAX_MANIFEST_BYTES = 65_536;
/** Fixed by the version, so that no file can ask for more. */
const SCRYPT = { N: 2 ** 17, r: 8, p: 1, maxmem: 256 * 2 ** 20 };

const hex = z.string().check(z.regex(/^[0-9a-f]{64}$/));
const MANIFEST = z.object({
  session: hex,
  events: z.int().check(z.minimum(1)),
  head: hex,
  projection: z.object({ version: z.int(), hash: hex }),
  packKey: hex,
  reader: z.optional(hex),
  writer: z.optional(hex),
  /** Another session follows this one. */
  more: z.optional(z.boolean()),
});
type Manifest = z.infer<typeof MANIFEST>;

/** A session as read from a file. Nothing in it is verified yet. */
export interface SessionContents {
  keys: SessionKeys;
  expected: Expected;
  events: AsyncIterable<unknown>;
  /** How many events the file claims to have, if it says. */
  length?: number;
  /** A backup's child sessions. Ask for them once `events` are read, and read each before the next. */
  children?: AsyncIterable<SessionContents>;
}

function deriveKey(password: string, salt: Buffer): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    // Keyboards compose accents in different ways.
    scrypt(password.trim().normalize("NFC"), salt, 32, SCRYPT, (error, key) => (error ? reject(error) : resolve(key)));
  });
}

export type BundleKind = "share" | "backup";

/** The salt ends in a tag, from which whoever knows the session's id can tell the bundle's kind without a password. */
function saltOf(random: Buffer, kind: BundleKind, session: string): Buffer {
  return Buffer.concat([random, createHash("sha256").update(random).update(kind).update(session).digest()], SALT_BYTES);
}

/** Returns false for a file that is no bundle, too. */
export async function isBundleOf(path: string, kind: BundleKind, session: string): Promise<boolean> {
  await using file = await open(path);
  const salt = Buffer.alloc(SALT_BYTES);
  await file.read(salt, 0, SALT_BYTES, BUNDLE_MAGIC.length + 1);
  return salt.equals(saltOf(salt.subarray(0, RANDOM_BYTES), kind, session));
}

/** Each bundle has its own key, so a frame's number serves as its nonce, and fixes its position. */
function nonceOf(frame: number): Buffer {
  const nonce = Buffer.alloc(nacl.secretbox.nonceLength);
  nonce.writeUInt32BE(frame, nonce.length - 4);
  return nonce;
}

function lengthOf(bytes: Uint8Array): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(bytes.length);
  return length;
}

/** This checksum needs no password, so a damaged file can be told from a wrong password. */
const checkOf = (salt: Buffer, sealedManifest: Uint8Array): Buffer =>
  createHash("sha256").update(salt).update(sealedManifest).digest().subarray(0, CHECK_BYTES);

export interface Bundled {
  journal: Parameters<typeof packsOf>[0];
  state: State;
  /** The bundle holds these keys and no others. */
  keys: Pick<SessionKeys, "reader" | "writer">;
}

/** Writes the session as it is when the first chunk is requested. Each child is read when its turn comes. */
export async function* writeBundle(
  { journal, state }: Session,
  keys: Bundled["keys"],
  password: string,
  report?: (done: number) => void,
  children: Iterator<Bundled> = [].values(),
): AsyncGenerator<Uint8Array> {
  const salt = saltOf(randomBytes(RANDOM_BYTES), keys.writer ? "backup" : "share", journal.id);
  const key = await deriveKey(password, salt);
  let frames = 0;
  const seal = (clear: Uint8Array): Uint8Array => nacl.secretbox(clear, nonceOf(frames++), key);

  for (let current: Bundled | undefined = { journal, state, keys }; current;) {
    const isFirst = frames === 0;
    const next = children.next().value as Bundled | undefined;
    const manifest = manifestOf(current, next !== undefined);
    const box = seal(Buffer.from(JSON.stringify(manifest)));
    const header = isFirst ? [BUNDLE_MAGIC, Buffer.of(next ? VERSION : 1), salt, checkOf(salt, box)] : [];
    yield Buffer.concat([...header, lengthOf(box), box]);
    for await (const pack of packsOf(current.journal, { until: manifest.events, key: manifest.packKey })) {
      if (isFirst) report?.(pack.first);
      const sealed = seal(pack.bytes);
      yield Buffer.concat([lengthOf(sealed), sealed]);
    }
    current = next;
  }
}

function manifestOf({ journal, state, keys }: Bundled, more: boolean): Manifest {
  return {
    session: journal.keys.session,
    events: state.events,
    head: state.head!,
    projection: { version: PROJECTION_VERSION, hash: projectionHash(state) },
    packKey: randomBytes(32).toString("hex"),
    reader: keys.reader,
    writer: keys.writer,
    more: more || undefined,
  };
}

class BundleFile {
  position = BUNDLE_MAGIC.length;
  /** The number of the next frame. */
  frames = 0;

  constructor(
    private readonly file: FileHandle,
    private readonly size: number,
    readonly path: string,
  ) {}

  get ended(): boolean {
    return this.position >= this.size;
  }

  fault(what: string): AnnalError {
    return new AnnalError("unverified", `${this.path} ${what}; get a fresh copy of the bundle.`);
  }

  async take(length: number): Promise<Buffer> {
    if (this.position + length > this.size) throw this.fault("is cut short");
    const { buffer } = await this.file.read(Buffer.alloc(length), 0, length, this.position);
    this.position += length;
    return buffer;
  }

  async frame(maxBytes: number): Promise<Buffer> {
    const length = (await this.take(4)).readUInt32BE();
    if (length > maxBytes + nacl.secretbox.overheadLength) throw this.fault("was altered");
    this.frames += 1;
    return this.take(length);
  }

  async openFrame(maxBytes: number, key: Buffer): Promise<Uint8Array> {
    const nonce = nonceOf(this.frames);
    const clear = nacl.secretbox.open(await this.frame(maxBytes), nonce, key);
    if (!clear) throw this.fault("was altered");
    return clear;
  }
}

/** Calls `use` with the bundle's contents, which are read on demand. It asks for the password after the header. */
export async function readBundle<Result>(
  path: string,
  askPassword: () => Promise<string>,
  use: (contents: SessionContents) => Promise<Result>,
): Promise<Result> {
  await using handle = await open(path);
  const file = new BundleFile(handle, (await handle.stat()).size, path);
  const { manifest, key } = await readManifest(file, askPassword);
  if (manifest.more) await checkToEnd(file, manifest, key);
  return await use({ ...contentsOf(file, manifest, key), children: childrenAfter(file, manifest, key) });
}

function contentsOf(file: BundleFile, manifest: Manifest, key: Buffer): SessionContents {
  const { session, reader, writer, head, projection } = manifest;
  // Another version folds to another hash. The head alone already pins every event.
  const expected = { head, projection: projection.version === PROJECTION_VERSION ? projection.hash : undefined };
  const events = readEvents(file, manifest, key);
  return { keys: { session, reader, writer }, expected, events, length: manifest.events };
}

async function* childrenAfter(file: BundleFile, first: Manifest, key: Buffer): AsyncGenerator<SessionContents> {
  for (let manifest = first; manifest.more;) {
    manifest = parseManifest(file, await file.openFrame(MAX_MANIFEST_BYTES, key));
    yield contentsOf(file, manifest, key);
  }
}

/** Reads and discards a session's events, to reach what follows them in the file. */
export async function skipEvents({ events }: SessionContents): Promise<void> {
  for await (const _ of events);
}

/** The sessions are stored one by one, so a file that is cut or altered further on is refused before the first. */
async function checkToEnd(file: BundleFile, first: Manifest, key: Buffer): Promise<void> {
  const { position, frames } = file;
  await skipEvents(contentsOf(file, first, key));
  for await (const child of childrenAfter(file, first, key)) await skipEvents(child);
  Object.assign(file, { position, frames });
}

async function readManifest(
  file: BundleFile,
  askPassword: () => Promise<string>,
): Promise<{ manifest: Manifest; key: Buffer }> {
  const { path } = file;
  const version = (await file.take(1)).readUInt8();
  if (version > VERSION) {
    const message = `${path} is a bundle in format ${version}, and this Annal reads up to ${VERSION}; upgrade Annal.`;
    throw new AnnalError("newer-format", message);
  }
  const salt = await file.take(SALT_BYTES);
  const check = await file.take(CHECK_BYTES);
  const sealed = await file.frame(MAX_MANIFEST_BYTES);
  if (version === 0 || !check.equals(checkOf(salt, sealed))) throw file.fault("was altered");

  const key = await deriveKey(await askPassword(), salt);
  const clear = nacl.secretbox.open(sealed, nonceOf(0), key);
  if (!clear) throw new AnnalError("input", `That is not the password of ${path}; try again.`);
  const manifest = parseManifest(file, clear);
  if (version !== (manifest.more ? VERSION : 1)) throw file.fault("was altered");
  return { manifest, key };
}

function parseManifest(file: BundleFile, clear: Uint8Array): Manifest {
  try {
    return MANIFEST.parse(JSON.parse(Buffer.from(clear).toString()));
  } catch {
    throw file.fault("has a malformed manifest");
  }
}

async function* readEvents(file: BundleFile, { events, packKey, more }: Manifest, key: Buffer): AsyncGenerator {
  let count = 0;
  while (count < events) {
    const pack = await file.openFrame(MAX_PACK_BYTES, key);
    const before = count;
    for (const value of unpack(pack, { reader: packKey })) {
      if (isCarried(value)) {
        yield value;
        continue;
      }
      // Repeats would be passed over, so a small file could keep an import busy for hours.
      if ((value as { seq?: unknown } | null)?.seq !== count || count === events) {
        throw file.fault(`does not have event ${count} where its manifest says`);
      }
      count += 1;
      yield value;
    }
    if (count === before) throw file.fault("has an empty pack");
  }
  if (!more && !file.ended) throw file.fault("has bytes after its end");
}
