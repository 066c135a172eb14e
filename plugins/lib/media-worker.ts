// The worker thread's entry. It does one job, and answers with the result or with the reason for a refusal.
import { parentPort, workerData } from "node:worker_threads";
import type { PdfText } from "./pdf.ts";
import type { Picture } from "./picture.ts";

export interface Jobs {
  picture: Picture;
  pdf: PdfText;
  html: { markdown: string };
}

export interface Job<Kind = keyof Jobs> {
  kind: Kind;
  bytes: Uint8Array;
  /** A page's address, which its links start from. */
  url?: string;
}

const { kind, bytes, url } = workerData as Job;
const JOBS = {
  picture: async () => (await import("./picture.ts")).fit(bytes),
  pdf: async () => (await import("./pdf.ts")).textOf(bytes),
  html: async () => ({ markdown: (await import("./html.ts")).markdownOf(new TextDecoder().decode(bytes), url!) }),
};
parentPort!.postMessage(await JOBS[kind]());
