/** How much of a file's start decides whether it is binary. Git looks at as much. */
export const SAMPLE_BYTES = 8000;

export const isBinary = (bytes: Buffer): boolean => bytes.subarray(0, SAMPLE_BYTES).includes(0);
