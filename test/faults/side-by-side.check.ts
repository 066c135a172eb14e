import { sideBySide } from "../support/side-by-side.ts";

describe("twenty runs that edit one file and change settings at once", () => {
  it("lose nothing, in 20 rounds", () => sideBySide({ runs: 20, rounds: 20 })).timeout(1_200_000);
});
