import { setImmediate as yieldToInput } from "node:timers/promises";

const SLICE_MS = 4;

/** Long work awaits this often, so that a key or a turn never waits for more than a slice of it. */
export type Pace = () => Promise<void> | undefined;

export function pacer(signal?: AbortSignal): Pace {
  let sliceEnd = performance.now() + SLICE_MS;
  const rest = async (): Promise<void> => {
    await yieldToInput();
    signal?.throwIfAborted();
    sliceEnd = performance.now() + SLICE_MS;
  };
  return () => (performance.now() < sliceEnd ? undefined : rest());
}
