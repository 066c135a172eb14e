// Makes a picture that every provider takes. It runs in the worker.
import { totalmem } from "node:os";
import type { PhotonImage } from "@silvia-odwyer/photon-node";
import { type ImageMeta, imageMeta } from "image-meta";

export interface Picture {
  type: "image/png" | "image/jpeg";
  bytes: Uint8Array;
  width: number;
  height: number;
}

type Photon = typeof import("@silvia-odwyer/photon-node");

/** Anthropic takes no longer side in a request with over 20 pictures. */
const MAX_SIDE = 2000;
const MAX_BYTES = 1_000_000;
/** It lets in the photos of a 64-megapixel camera. */
const MAX_MEGAPIXELS = 65;
/** What decoding and scaling take. No limit of the worker's covers it, since it is WebAssembly's memory. */
const BYTES_PER_PIXEL = 18;
const UNREADABLE =
  "is HEIC or AVIF, which Annal cannot read; save it as JPEG, as with `sips -s format jpeg FILE --out photo.jpg` on a Mac " +
  "or `magick FILE photo.jpg` elsewhere";
const JPEG_QUALITIES = [85, 70, 50, 30, 15];
const DAMAGED = "is damaged, or is not the picture that it seems to be; save it again as PNG or JPEG";
/** The chunks of a PNG that its pixels need. Any other may hold a place, a name or a thumbnail. */
const PNG_CHUNKS = new Set(["IHDR", "PLTE", "tRNS", "IDAT", "IEND"]);

/** A container's limit, or else the machine's memory. A process that passes it is killed, with every session in it. */
const memoryLimit = (): number => Math.min(process.constrainedMemory() || Infinity, totalmem());

/** Returns the reason for a refusal as a string. A picture may take half of `memory`. */
export async function fit(given: Uint8Array, memory = memoryLimit()): Promise<Picture | string> {
  const bytes = Buffer.from(given.buffer, given.byteOffset, given.length);
  if (bytes.toString("latin1", 4, 8) === "ftyp") return UNREADABLE;
  let meta: ImageMeta;
  try {
    meta = imageMeta(bytes);
  } catch {
    return DAMAGED;
  }
  const megapixels = Math.min(MAX_MEGAPIXELS, Math.floor(memory / 2 / BYTES_PER_PIXEL / 1e6));
  if (meta.width * meta.height > megapixels * 1e6) {
    return `has ${meta.width}x${meta.height} pixels, over the limit of ${megapixels} million; make it smaller`;
  }
  const { default: photon } = await import("@silvia-odwyer/photon-node");
  try {
    return encode(photon, bytes, meta);
  } catch {
    return DAMAGED;
  }
}

/** Every picture is decoded, so that none reaches a provider broken. */
function encode(photon: Photon, bytes: Buffer, { type, orientation = 1 }: ImageMeta): Picture {
  const decoded = photon.PhotonImage.new_from_byteslice(bytes);
  const image = upright(photon, scaled(photon, decoded), orientation);
  const size = { width: image.get_width(), height: image.get_height() };
  if (type !== "jpg") {
    const png = type === "png" && image === decoded ? withoutMetadata(bytes) : image.get_bytes();
    if (png.length <= MAX_BYTES) return { type: "image/png", bytes: png, ...size };
  }
  const opaque = new photon.PhotonImage(onWhite(image.get_raw_pixels()), size.width, size.height);
  let jpeg!: Uint8Array;
  for (const quality of JPEG_QUALITIES) if ((jpeg = opaque.get_bytes_jpeg(quality)).length <= MAX_BYTES) break;
  return { type: "image/jpeg", bytes: jpeg, ...size };
}

function scaled(photon: Photon, image: PhotonImage): PhotonImage {
  const sides = [image.get_width(), image.get_height()];
  const factor = MAX_SIDE / Math.max(...sides);
  if (factor >= 1) return image;
  const [width, height] = sides.map((side) => Math.max(1, Math.round(side * factor)));
  return photon.resize(image, width!, height!, photon.SamplingFilter.CatmullRom);
}

/** Applies an EXIF orientation, which photon ignores. From 5 on, rows become columns. */
function upright(photon: Photon, image: PhotonImage, orientation: number): PhotonImage {
  if (!(orientation > 1 && orientation <= 8)) return image;
  const [width, height] = [image.get_width(), image.get_height()];
  const [flipsX, flipsY] = [[2, 3, 7, 8].includes(orientation), [3, 4, 6, 7].includes(orientation)];
  const from = new Uint32Array(image.get_raw_pixels().buffer);
  const to = new Uint32Array(from.length);
  for (let at = 0; at < from.length; at++) {
    const x = flipsX ? width - 1 - (at % width) : at % width;
    const y = flipsY ? height - 1 - Math.floor(at / width) : Math.floor(at / width);
    to[orientation >= 5 ? x * height + y : y * width + x] = from[at]!;
  }
  const pixels = new Uint8Array(to.buffer);
  return orientation >= 5
    ? new photon.PhotonImage(pixels, height, width)
    : new photon.PhotonImage(pixels, width, height);
}

/** JPEG has no transparency, and dark text on a transparent ground would vanish in black. */
function onWhite(rgba: Uint8Array): Uint8Array {
  for (let at = 0; at < rgba.length; at += 4) {
    const alpha = rgba[at + 3]! / 255;
    for (let channel = at; alpha < 1 && channel < at + 3; channel++)
      rgba[channel] = 255 - (255 - rgba[channel]!) * alpha;
    rgba[at + 3] = 255;
  }
  return rgba;
}

/** Keeps a PNG's own compression, which is better than photon's. It throws if the file ends early. */
function withoutMetadata(png: Buffer): Uint8Array {
  const kept = [png.subarray(0, 8)];
  for (let at = 8, name = ""; name !== "IEND";) {
    const end = at + 12 + png.readUInt32BE(at);
    name = png.toString("latin1", at + 4, at + 8);
    if (end > png.length) throw new RangeError("The PNG ends inside a chunk.");
    if (PNG_CHUNKS.has(name)) kept.push(png.subarray(at, end));
    at = end;
  }
  return Buffer.concat(kept);
}
