import { setImmediate as yieldToInput } from "node:timers/promises";

const SLICE_MS = 4;

/**
 * Long work awaits this often to yield to the event loop, so that a key press or a turn waits one time slice at most.
 */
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

export async function flatMapPaced<Item, Result>(
  items: Item[],
  pace: Pace,
  map: (item: Item) => Result[],
): Promise<Result[]> {
  const results: Result[] = [];
  for (const item of items) {
    results.push(...map(item));
    await pace();
  }
  return results;
}
