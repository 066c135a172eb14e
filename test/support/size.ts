// `npm test` is the quick run. `npm run test:full`, which CI uses, has the whole sizes and the slow scenarios too.
const IS_FULL = Boolean(process.env.ANNAL_TEST_FULL);

export const sized = (quick: number, full: number) => (IS_FULL ? full : quick);

/** For a scenario that takes seconds, as one does that launches the program many times. */
export function slowIt(title: string, test: Mocha.AsyncFunc) {
  if (IS_FULL) it(title, test).timeout(180_000);
}
