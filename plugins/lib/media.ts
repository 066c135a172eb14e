// Recognises pictures and PDFs, and reads them and web pages in a worker thread, so that the screen goes on drawing.
import { readFile, stat } from "node:fs/promises";
import pLimit from "p-limit";
import { AnnalError, type AttachedFile, MAX_ATTACHED_BYTES } from "annal/plugin";
import type { Job, Jobs } from "./media-worker.ts";

const TIMEOUT_SECONDS = 60;
const PAGE_TIMEOUT_SECONDS = 20;
const HEAP_MB = 1024;

/** How much of a file's start `mediaKindOf` needs. */
export const MEDIA_SAMPLE_BYTES = 32;

const PICTURE_START =
  /^(\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|BM.{4}\0{4}|II\*\0|MM\0\*|.{4}ftyp(hei|mif1|avif))/s;

export const isMediaName = (path: string): boolean => /\.(png|jpe?g|gif|webp|bmp|tiff?|hei[cf]|avif|pdf)$/i.test(path);

/** The words that attach a file to a message. */
export function mentionOf(path: string): string {
  if (/^[\p{L}\p{N}_./-]+$/u.test(path)) return `@${path}`;
  return path.includes('"') ? `@${path.replace(/[\s"'`\\]/g, "\\$&")}` : `@"${path}"`;
}

export function mediaKindOf(bytes: Uint8Array): "picture" | "pdf" | undefined {
  const start = Buffer.from(bytes.subarray(0, MEDIA_SAMPLE_BYTES)).toString("latin1");
  if (/^(\xef\xbb\xbf)?\s*%PDF-\d/.test(start)) return "pdf";
  return PICTURE_START.test(start) ? "picture" : undefined;
}

/** Reads a file to attach. One that is too large is refused unread. */
export async function readMediaFile(path: string, name: string): Promise<AttachedFile> {
  if ((await stat(path)).size <= MAX_ATTACHED_BYTES) return { name, bytes: await readFile(path) };
  throw new AnnalError("input", `${name} is over ${MAX_ATTACHED_BYTES / 1e6} MB; make it smaller.`);
}

/** The build puts the worker beside its chunks. As source, it needs jiti to run. */
async function startWorker(workerData: Job): Promise<import("node:worker_threads").Worker> {
  const [{ Worker }, { createRequire }] = await Promise.all([import("node:worker_threads"), import("node:module")]);
  // What the libraries print must not reach the screen.
  const options = { workerData, stdout: true, stderr: true, resourceLimits: { maxOldGenerationSizeMb: HEAP_MB } };
  const { url } = import.meta;
  if (!url.endsWith(".ts")) return new Worker(new URL("../media/worker.js", url), options);
  const [jiti, from] = [createRequire(url).resolve("jiti"), url].map((text) => JSON.stringify(text));
  return new Worker(`require(${jiti}).createJiti(${from}).import("./media-worker.ts")`, { ...options, eval: true });
}

/** A worker's memory goes with it. One runs at a time, since a large photo takes most of a gigabyte. */
const oneAtATime = pLimit(1);

function inWorker<Kind extends keyof Jobs>(job: Job<Kind>, name: string, signal: AbortSignal): Promise<Jobs[Kind]> {
  async function run(): Promise<Jobs[Kind]> {
    signal.throwIfAborted();
    const worker = await startWorker(job);
    const refusal = (why: string): AnnalError => new AnnalError("input", `${name} ${why}.`);
    let stop!: () => void;
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise((resolve, reject) => {
        stop = () => reject(signal.reason);
        signal.addEventListener("abort", stop);
        const [seconds, late] =
          job.kind === "html"
            ? [PAGE_TIMEOUT_SECONDS, `takes over ${PAGE_TIMEOUT_SECONDS} seconds to convert`]
            : [TIMEOUT_SECONDS, "takes over a minute to read; make it smaller"];
        timer = setTimeout(reject, seconds * 1000, refusal(late));
        worker.on("error", ({ message }) => reject(refusal(`could not be read (${message})`)));
        worker.on("message", (answer: Jobs[Kind] | string) =>
          typeof answer === "string" ? reject(refusal(answer)) : resolve(answer),
        );
      });
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", stop);
      await worker.terminate();
    }
  }
  return oneAtATime(run);
}

/** Turns a picture upright, scales it to fit and drops its metadata. The error for a bad one begins with `name`. */
export const fitPicture = (name: string, bytes: Uint8Array, signal: AbortSignal): Promise<Jobs["picture"]> =>
  inWorker({ kind: "picture", bytes }, name, signal);

/** A PDF's text, in which no secret is masked yet. The error for a bad one begins with `name`. */
export const readPdf = (name: string, bytes: Uint8Array, signal: AbortSignal): Promise<Jobs["pdf"]> =>
  inWorker({ kind: "pdf", bytes }, name, signal);

/** A web page as Markdown. The error for one that cannot be converted begins with `url`. */
export const readHtml = async (url: string, html: string, signal: AbortSignal): Promise<string> =>
  (await inWorker({ kind: "html", bytes: Buffer.from(html), url }, url, signal)).markdown;
