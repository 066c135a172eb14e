/** Returns a function that takes tokens if the bucket has them. The bucket starts full, and refills steadily. */
export function tokenBucket(capacity: number, perSecond: number): (count: number) => boolean {
  let tokens = capacity;
  let filledAt = performance.now();
  return (count) => {
    const now = performance.now();
    tokens = Math.min(capacity, tokens + ((now - filledAt) / 1000) * perSecond);
    filledAt = now;
    if (tokens < count) return false;
    tokens -= count;
    return true;
  };
}
