import { formatCount } from "annal/plugin";

/** How much of a file's start decides whether it is binary. Git looks at as much. */
export const SAMPLE_BYTES = 8000;

export const isBinary = (bytes: Buffer): boolean => bytes.subarray(0, SAMPLE_BYTES).includes(0);

export const isUtf16 = (bytes: Buffer): boolean => /^(fffe|feff)/.test(bytes.toString("hex", 0, 2));

/** The error says what the file seems to be, and how to read it. */
export function binaryError(name: string, start: Buffer, size: number): Error {
  const bytes = `${formatCount(size)} bytes`;
  const first = start.subarray(0, 8).toString("hex");
  return new Error(
    isUtf16(start)
      ? `${name} is UTF-16 (${bytes}), which counts as binary here; use shell, with iconv -f UTF-16 -t UTF-8.`
      : `${name} is binary (${bytes}, starting with hex ${first}); use shell, with a program for its format.`,
  );
}
