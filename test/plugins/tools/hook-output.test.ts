import { expect } from "chai";
import { clipped } from "../../../plugins/tools/hooks/report.ts";

describe("a hook's long output", () => {
  it("is cut between lines, or else between words", () => {
    for (const piece of ["src/a.ts: unused variable", "unused"]) {
      const gap = piece.includes(" ") ? "\n" : " ";
      const [head, tail] = clipped(Array(99).fill(piece).join(gap), 400).split(
        /\n\[[\d,]+ characters are missing here\]\n/,
      );
      expect(new Set([...head!.split(gap), ...tail!.split(gap)])).to.eql(new Set([piece]));
    }
  });
});
