// Makes pictures and PDFs, and holds the vendors' limits on them for the loopback servers.
import { chmodSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { deflateSync } from "node:zlib";
import CRC32 from "crc-32";
import { imageMeta } from "image-meta";
import { scratch } from "./scratch.ts";

const photon = (): typeof import("@silvia-odwyer/photon-node") =>
  createRequire(import.meta.url)("@silvia-odwyer/photon-node");

export function pngChunk(name: string, content: Buffer) {
  const named = Buffer.concat([Buffer.from(name), content]);
  const chunk = Buffer.concat([Buffer.alloc(4), named, Buffer.alloc(4)]);
  chunk.writeUInt32BE(content.length);
  chunk.writeInt32BE(CRC32.buf(named), chunk.length - 4);
  return chunk;
}

/** `colour` gives 0xRRGGBBAA. `more` are further chunks. */
export function png(
  width: number,
  height: number,
  colour = (_x: number, _y: number) => 0x2060c0ff,
  more: Buffer[] = [],
) {
  const rows = Buffer.alloc(height * (1 + 4 * width));
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) rows.writeUInt32BE(colour(x, y) >>> 0, y * (1 + 4 * width) + 1 + 4 * x);
  }
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 6, 0, 0, 0]);
  header.writeUInt32BE(width, 0);
  header.writeUInt32BE(height, 4);
  const chunks = [pngChunk("IHDR", header), ...more, pngChunk("IDAT", deflateSync(rows, { level: 1 }))];
  return Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), ...chunks, pngChunk("IEND", Buffer.alloc(0))]);
}

/** Seeded pixels that do not compress. */
export function noise(seed: number) {
  let state = seed + 1;
  return () => (state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0) | 0xff;
}

export const PLACE = "GPS 48.8584N 2.2945E";

/** A JPEG as a camera writes it, with an orientation and a place in its EXIF segment. */
export function photo(source: Buffer, orientation = 1) {
  const jpeg = Buffer.from(photon().PhotonImage.new_from_byteslice(source).get_bytes_jpeg(95));
  const tiff = Buffer.from(
    `4d4d002a000000080001011200030000000100${orientation.toString(16).padStart(2, "0")}000000000000`,
    "hex",
  );
  const segment = Buffer.concat([Buffer.from("ffe10000", "hex"), Buffer.from("Exif\0\0"), tiff, Buffer.from(PLACE)]);
  segment.writeUInt16BE(segment.length - 2, 2);
  return Buffer.concat([jpeg.subarray(0, 2), segment, jpeg.subarray(2)]);
}

export function decode(base64: string) {
  const image = photon().PhotonImage.new_from_byteslice(Buffer.from(base64, "base64"));
  const [width, height, pixels] = [image.get_width(), image.get_height(), image.get_raw_pixels()];
  image.free();
  return { width, height, at: (x: number, y: number) => [...pixels.subarray(4 * (y * width + x)).subarray(0, 3)] };
}

/** Each page is a list of lines. `jpeg` is embedded byte for byte, and `title` goes into the metadata. */
export function pdf(pages: string[][], { jpeg, title = "" }: { jpeg?: Buffer; title?: string } = {}) {
  const stream = (content: string, more = "") =>
    `<< ${more} /Length ${content.length} >>\nstream\n${content}\nendstream`;
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, at) => `${5 + 2 * at} 0 R`).join(" ")}] >>`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    `<< /Title (${title}) >>`,
    ...pages.flatMap((lines, at) => [
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << /F 3 0 R >> >> /Contents ${6 + 2 * at} 0 R >>`,
      stream(`BT /F 8 Tf 10 TL 20 770 Td ${lines.map((line) => `(${line}) '`).join(" ")} ET`),
    ]),
    ...(jpeg ? [stream(jpeg.toString("latin1"), "/Subtype /Image /Filter /DCTDecode")] : []),
  ];
  let file = "%PDF-1.4\n";
  const offsets = objects.map((object, at) => [file.length, (file += `${at + 1} 0 obj\n${object}\nendobj\n`)][0]);
  const table = offsets.map((offset) => `${String(offset).padStart(10, "0")} 00000 n \n`).join("");
  const trailer = `trailer\n<< /Size ${objects.length + 1} /Root 1 0 R /Info 4 0 R >>\nstartxref\n${file.length}\n%%EOF\n`;
  return Buffer.from(`${file}xref\n0 ${objects.length + 1}\n0000000000 65535 f \n${table}${trailer}`, "latin1");
}

/** A folder with an `xclip` and a `wl-paste` whose clipboard holds the content. */
export function clipboardWith(content: Buffer | string, type = "image/png") {
  const script = `#!/bin/sh
case "\${0##*/} $*" in
  "xclip -selection clipboard -t TARGETS -o" | "wl-paste --list-types") printf 'text/html\\n${type}\\n' ;;
  "xclip -selection clipboard -t ${type} -o" | "wl-paste --no-newline --type ${type}") /bin/cat "\${0%/*}/held" ;;
  *) exit 1 ;;
esac`;
  const folder = scratch({ xclip: script, "wl-paste": script, held: content });
  for (const program of ["xclip", "wl-paste"]) chmodSync(join(folder, program), 0o755);
  return folder;
}

export interface SentFile {
  type: string;
  data: string;
}

/** Every file in a request's body, in any of the four APIs' forms. */
export function filesIn(value: any): SentFile[] {
  if (typeof value === "string") {
    const [start, type] = /^data:([\w/]+);base64,/.exec(value) ?? [];
    return start ? [{ type: type!, data: value.slice(start.length) }] : [];
  }
  if (typeof value !== "object" || value === null) return [];
  if (value.type === "base64") return [{ type: value.media_type, data: value.data }];
  if (Array.isArray(value.images)) return value.images.map((data: string) => ({ type: "image", data }));
  return Object.values(value).flatMap(filesIn);
}

/** For counting tokens, since no vendor charges for a file by its length. */
export const withoutFiles = (_key: string, value: any) =>
  value?.type === "base64" || (typeof value === "string" && value.startsWith("data:")) ? "" : value;

export const VENDOR_LIMITS = {
  anthropic: {
    count: 100,
    fileBytes: 10_000_000,
    requestBytes: 32_000_000,
    side: (count: number) => (count > 20 ? 2000 : 8000),
  },
  openai: { count: 1500, fileBytes: 20_000_000, requestBytes: 50_000_000, side: () => Infinity },
};

/** The first limit that a request's files break, as the vendor would say it. */
export function faultOfFiles(body: unknown, limits: (typeof VENDOR_LIMITS)["anthropic"]) {
  const files = filesIn(body);
  if (files.length === 0) return undefined;
  if (JSON.stringify(body).length > limits.requestBytes) return "The request exceeds the maximum size.";
  if (files.length > limits.count) return "Too much media.";
  for (const { type, data } of files) {
    const bytes = Buffer.from(data, "base64");
    if (type === "application/pdf") {
      if (!bytes.includes("%PDF-")) return "The PDF specified was not valid.";
      continue;
    }
    if (data.length > limits.fileBytes) return "The image exceeds the maximum size.";
    try {
      const meta = imageMeta(bytes);
      if (!`image/${meta.type!.replace("jpg", "jpeg")}`.startsWith(type)) return "The image does not match its type.";
      if (Math.max(meta.width, meta.height) > limits.side(files.length)) return "An image's side exceeds the maximum.";
    } catch {
      return "Could not process image.";
    }
  }
  return undefined;
}
