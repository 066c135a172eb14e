// A timer for time limits, which leaves out the time in which this process was suspended or the machine slept.

const TICK_MS = 100;
/** A tick that comes this late follows a pause, not a busy moment. */
const PAUSE_MS = 1000;

/** Calls `action` once the process has run that long and read pending input. Returns a function to cancel. */
export function afterRunningFor(milliseconds: number, action: () => void): () => void {
  let left = milliseconds;
  let timer: NodeJS.Timeout;
  let immediate: NodeJS.Immediate | undefined;
  function wait(): void {
    const from = performance.now();
    timer = setTimeout(
      () => {
        const passed = performance.now() - from;
        if (passed < PAUSE_MS) left -= passed;
        if (left > 0) wait();
        else immediate = setImmediate(action);
      },
      Math.min(left, TICK_MS),
    );
  }
  wait();
  return () => {
    clearTimeout(timer);
    clearImmediate(immediate);
  };
}
