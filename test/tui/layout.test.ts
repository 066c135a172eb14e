import { expect } from "chai";
import fc from "fast-check";
import { arrange, DEFAULT_LAYOUT, SIDE_PANES } from "../../tui/layout.ts";

describe("the layout", () => {
  it("shows the chat beside the memory at 80 columns, and alone at 70", () => {
    const panesAt = (width: number) => [
      ...arrange({ x: 0, y: 0, width, height: 22 }, DEFAULT_LAYOUT, 1, 0, false).keys(),
    ];
    expect([panesAt(80), panesAt(70)]).to.deep.equal([[0, "memory"], [0]]);
  });

  it("covers every cell once, and always shows the focused pane", () => {
    const share = fc.double({ min: 0.1, max: 0.9, noNaN: true });
    const layouts = fc.record({
      side: fc.subarray([...SIDE_PANES]),
      sideShare: share,
      splitShare: share,
      direction: fc.constantFrom("right", "below"),
    });
    const sizes = fc.record({ width: fc.integer({ min: 20, max: 220 }), height: fc.integer({ min: 4, max: 60 }) });
    fc.assert(
      fc.property(layouts, sizes, fc.constantFrom(1, 2), fc.nat(), (layout, size, chats, pick) => {
        const panes = [...[0, 1].slice(0, chats), ...layout.side];
        const focus = panes[pick % panes.length]!;
        const rects = arrange({ x: 0, y: 0, ...size }, layout, chats, focus, false);
        const covered = new Uint8Array(size.width * size.height);
        for (const { x, y, width, height } of rects.values()) {
          for (let row = y; row < y + height; row++)
            for (let at = x; at < x + width; at++) covered[row * size.width + at]!++;
        }
        expect(covered.every((count) => count === 1)).to.equal(true);
        expect(rects.has(focus)).to.equal(true);
      }),
      { seed: 7, numRuns: 300 },
    );
  });
});
