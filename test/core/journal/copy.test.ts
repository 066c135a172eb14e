import { expect } from "chai";
import fc from "fast-check";
import { copyJson } from "../../../core/index.ts";

describe("copyJson", () => {
  it("gives what printing and parsing would", () => {
    const anything = fc.anything({
      withDate: true,
      withMap: true,
      withSparseArray: true,
      key: fc.constantFrom("a", "1", "__proto__"),
    });
    const property = fc.property(anything, (value) => {
      const [copy, expected] = [copyJson([value]), JSON.parse(JSON.stringify([value]))];
      expect(copy).to.deep.equal(expected);
      expect(JSON.stringify(copy)).to.equal(JSON.stringify(expected));
    });
    fc.assert(property, { seed: 7, numRuns: 300 });
  });
});
