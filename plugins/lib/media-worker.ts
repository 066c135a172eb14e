// The worker thread's entry. It does one job, and answers with the result or with the reason for a refusal.
import { parentPort, workerData } from "node:worker_threads";
import type { PdfText } from "./pdf.ts";
import type { Picture } from "./picture.ts";

export interface Jobs {
  picture: Picture;
  pdf: PdfText;
}

export interface Job<Kind = keyof Jobs> {
  kind: Kind;
  bytes: Uint8Array;
}

const { kind, bytes } = workerData as Job;
parentPort!.postMessage(
  kind === "pdf" ? await (await import("./pdf.ts")).textOf(bytes) : await (await import("./picture.ts")).fit(bytes),
);
