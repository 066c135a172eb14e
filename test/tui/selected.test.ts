import { expect } from "chai";
import fc from "fast-check";
import { renderCodeBlock } from "../../tui/render/code.ts";
import { renderMarkdown } from "../../tui/render/markdown.ts";
import { agentBar } from "../../tui/render/messages.ts";
import { type Row, span } from "../../tui/text/rows.ts";
import { selectedText } from "../../tui/text/selected.ts";
import { fakeUi } from "./ui.ts";

const { look } = fakeUi();
const between = (rows: Row[], [x1, y1]: number[], [x2, y2]: number[]) =>
  selectedText(rows, {
    ends: [
      { x: x1!, y: y1! },
      { x: x2!, y: y2! },
    ],
    column: { from: 0, until: Infinity },
  });
const whole = (rows: Row[]) => between(rows, [0, 0], [999, rows.length]);

describe("selected text", () => {
  it("is the code as it was written, at any width", () => {
    const piece = fc.constantFrom(" ", "    ", "word", "x".repeat(30), "日本", "👩‍👩‍👧", "é", "↳", "│", "\n");
    const property = fc.property(
      fc.array(piece, { maxLength: 40 }),
      fc.integer({ min: 10, max: 50 }),
      (pieces, width) => {
        const code = `a${pieces.join("")}z`.replace(/ +$/gm, "");
        expect(whole(agentBar(renderCodeBlock([span(code)], width, look.theme), look.theme))).to.equal(code);
      },
    );
    fc.assert(property, { seed: 19, numRuns: 200 });
  });

  it("keeps a reply's lists and the rows of its tables", () => {
    const reply =
      "- one item that wraps here\n  - inner one that wraps too\n\n|a|b|\n|-|-|\n|long cell that must wrap|x|";
    const lines = whole(agentBar(renderMarkdown(reply, 20, look), look.theme)).split("\n");
    expect(lines.slice(0, 2)).to.deep.equal(["• one item that wraps here", "  • inner one that wraps too"]);
    expect(lines.at(-1)).to.equal("must wrap");
  });

  it("has a wide character whole, from either half and in either direction", () => {
    const rows = [[span("a日本語b")]];
    expect([between(rows, [2, 0], [3, 0]), between(rows, [6, 0], [3, 0])]).to.deep.equal(["日本", "本語"]);
  });
});
