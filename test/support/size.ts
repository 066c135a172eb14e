// `npm test` is the quick run. `npm run test:full`, which CI uses, has the whole sizes, the slow tests and test/e2e too.
const IS_FULL = Boolean(process.env.ANNAL_TEST_FULL);

export const sized = <Size>(quick: Size, full: Size) => (IS_FULL ? full : quick);

/** Like `it`, for a test that only the full run has: one that takes about half a second or more. */
export function slowIt(title: string, test: (this: Mocha.Context) => unknown) {
  if (IS_FULL) it(title, test as Mocha.AsyncFunc).timeout(180_000);
}
