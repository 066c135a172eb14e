import { expect } from "chai";
import fc from "fast-check";
import { type Address, type Line, nameOf } from "../../../core/memory/tree.ts";
import { addressesOf, bytesOfView, mergeView, printView, viewParts } from "../../../core/memory/view.ts";
import { slowIt } from "../../support/size.ts";

const lineAt = ({ id, n }: Address, text = "x".repeat(100)): Line => ({ id, n, text, sources: [] });
const leaves = (count: number) => Array.from({ length: count }, (_, id) => lineAt({ id, n: 1 }));

/** Looks at every pair before every merge. */
function naiveMerge(view: Line[], total: number, target: number, parentOf: (address: Address) => Line | undefined) {
  const lines = [...view];
  while (Buffer.byteLength(printView(lines)) > target) {
    const candidates = lines.flatMap(({ id, n }, at) => {
      const second = lines[at + 1];
      const parent = second?.n === n && id % (2 * n) === 0 && parentOf({ id, n: 2 * n });
      return parent ? [{ at, parent, score: (total - (second.id + n - 1)) / n }] : [];
    });
    const [best] = candidates.sort((a, b) => b.score - a.score || a.at - b.at);
    if (!best) break;
    lines.splice(best.at, 2, best.parent);
  }
  return lines;
}

describe("a batch", () => {
  it("merges 8+1 with 9+1 in the view 0+4 4+4 8+1 9+1", () => {
    const view = addressesOf([4, 4, 1, 1]).map((address) => lineAt(address));
    expect(mergeView(view, 10, bytesOfView(view) - 1, lineAt).map(nameOf)).to.deep.equal(["0+4", "4+4", "8+2"]);
  });

  slowIt("merges as the naive rule does, whichever parents are missing", () => {
    const round = fc.record({
      added: fc.integer({ min: 0, max: 60 }),
      ahead: fc.nat(9),
      target: fc.nat(3000),
      missingOneIn: fc.constantFrom(2, 5, 17, Infinity),
    });
    const property = fc.property(fc.array(round, { maxLength: 6 }), fc.nat(999), (rounds, salt) => {
      const chance = ({ id, n }: Address) => Math.imul(id * 31 + n * 7 + salt, 2654435761) >>> 8;
      const written = (address: Address) => lineAt(address, "é\n".repeat(chance(address) % 40));
      let view: Line[] = [];
      let covered = 0;
      for (const { added, ahead, target, missingOneIn } of rounds) {
        view = [...view, ...Array.from({ length: added }, () => written({ id: covered++, n: 1 }))];
        const parentOf = (address: Address) => (chance(address) % missingOneIn === 0 ? undefined : written(address));
        const merged = mergeView(view, covered + ahead, target, parentOf);
        expect(merged.map(nameOf)).to.deep.equal(naiveMerge(view, covered + ahead, target, parentOf).map(nameOf));
        view = merged;
      }
    });
    fc.assert(property, { seed: 2, numRuns: 200 });
  });
});

describe("the printed view", () => {
  it("has one line for each line of the tree", () => {
    const lines = [lineAt({ id: 0, n: 2 }, "a\r\nb\nc\u2028é"), lineAt({ id: 2, n: 1 }, "user: hi")];
    expect(printView(lines)).to.equal("<chat>\n0+2|a b c é\n2+1|user: hi\n</chat>");
    expect(bytesOfView(lines)).to.equal(Buffer.byteLength(printView(lines)));
  });

  it("goes in blocks of four, with cache points on the last whole one and 20 before it", () => {
    const marks = (count: number) => viewParts(leaves(count)).flatMap(({ cache }, at) => (cache ? [at] : []));
    expect([0, 3, 4, 83, 84, 101].map(marks)).to.deep.equal([[], [], [0], [19], [0, 20], [4, 24]]);
    const texts = (count: number) => viewParts(leaves(count)).map(({ text }) => text);
    for (let count = 0; count < 14; count++) {
      expect(texts(count).join("")).to.equal(`${printView(leaves(count))}\n`);
      expect(texts(14).slice(0, Math.floor(count / 4))).to.deep.equal(texts(count).slice(0, -1));
    }
  });
});
