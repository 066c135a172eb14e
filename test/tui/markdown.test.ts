import { expect } from "chai";
import fc from "fast-check";
import stringWidth from "string-width";
import { Highlighter } from "../../tui/render/highlight.ts";
import { renderMarkdown } from "../../tui/render/markdown.ts";
import { StreamingMarkdown } from "../../tui/render/streaming.ts";
import { widthOf } from "../../tui/text/cells.ts";
import { fit, type Row, span, textOfRow, widthOfRow, wrap } from "../../tui/text/rows.ts";
import { themeOf } from "../../tui/theme.ts";
import { slowIt } from "../support/size.ts";

const look = { theme: themeOf("dark", false), highlighter: new Highlighter(() => {}), expanded: false };
const linesOf = (rows: Row[]) => rows.map((row) => textOfRow(row).trimEnd());
const render = (text: string, width = 40) => linesOf(renderMarkdown(text, width, look));

const BLOCKS = [
  "# Title",
  "Plain **bold** and `code` with 日本語 and 😀, long enough to be wrapped at a word.",
  "- one\n  - nested\n- two",
  "1. first\n2. second",
  "```\nlet a = 1;\n\nlet b = 2;\n```",
  "| a | b |\n|---|---|\n| 1 | a longer cell that must wrap |",
  "> quoted",
  "<b>tag</b> \x1b[2J \u202e",
  "---",
];

describe("rows of text", () => {
  const text = fc.string({
    unit: fc.constantFrom("a", "word", " ", "日", "😀", "e\u0301", "👨‍👩‍👧"),
    maxLength: 200,
    size: "max",
  });

  it("wrap within their width and lose nothing, and fit it when cut", () => {
    fc.assert(
      fc.property(text, fc.integer({ min: 2, max: 30 }), (each, width) => {
        const rows = wrap([span(each)], width);
        expect(rows.map(textOfRow).join("")).to.equal(each);
        for (const row of rows) expect(widthOf(textOfRow(row).trimEnd())).to.be.at.most(width);
        expect(widthOfRow(fit([span(each)], width))).to.be.at.most(width);
      }),
      { seed: 4, numRuns: 200 },
    );
  });

  it("are as wide as string-width says, where it is not asked", () => {
    for (let code = 0x2300; code < 0x1fb00; code += code > 0x3100 && code < 0xff00 ? 97 : 1) {
      const glyph = String.fromCodePoint(code);
      if (/\p{Emoji}|[\u3000-\uffef]/u.test(glyph)) expect(widthOf(glyph), glyph).to.equal(stringWidth(glyph));
    }
  });

  it("lose no letter when a wrapped row is fitted", () => {
    expect(linesOf(wrap([span("one two three")], 7).map((row) => fit(row, 7)))).to.deep.equal(["one two", "three"]);
  });
});

describe("Markdown", () => {
  it("lays out lists, tasks, quotes and links, whose address is never hidden", () => {
    expect(
      render("9. nine\n10. ten, which is long enough to wrap once\n    - [x] done\n\n> a < b\n\n[docs](http://a.test)"),
    ).to.deep.equal([
      " 9. nine",
      "10. ten, which is long enough to wrap",
      "    once",
      "    [✓] done",
      "",
      "┆ a < b",
      "",
      "docs (http://a.test)",
    ]);
  });

  it("aligns a table by cells, and lists its rows when the columns do not fit", () => {
    expect(render("| name | n |\n|---|--:|\n| 日本 | 1 |\n| apples | 120 |")).to.deep.equal([
      "name      n",
      "──────  ───",
      "日本      1",
      "apples  120",
    ]);
    expect(render("| first | second | third |\n|-|-|-|\n| 1 | 2 | 3 |", 12)).to.deep.equal([
      "first: 1",
      "second: 2",
      "third: 3",
    ]);
  });

  it("breaks a cell at <br>, and shows the tag elsewhere", () => {
    expect(render("| a | b |\n|-|-|\n| one<br>two | 2 |\n\nUse <br>.").join("\n")).to.equal(
      "a    b\n───  ─\none  2\ntwo\n\nUse <br>.",
    );
  });

  it("keeps the signs of names, globs and sums, and shows a bare address once", () => {
    const literal = [
      "see __init__.py",
      "src/**/*.ts and test/**/*.ts",
      "2*3*4",
      "(~5ms) or (~9ms)",
      "a@b.test, www.b.test",
    ];
    for (const text of literal) expect(render(text)).to.deep.equal([text]);
    expect(render("**/mode** is *set*, ~~not~~ __so bold__, 日本**語**")).to.deep.equal([
      "/mode is set, not so bold, 日本語",
    ]);
  });

  it("keeps the backticks of code where there is no colour", () => {
    const rows = renderMarkdown("Try `list` now", 40, { ...look, theme: themeOf("none", false) });
    expect(linesOf(rows)).to.deep.equal(["Try `list` now"]);
  });

  it("marks the wrapped rows of code and diffs, and keeps their indentation", () => {
    expect(render("```\n  call(first, second)\nend\n```", 18)).to.deep.equal([
      "    call(first,",
      "↳   second)",
      "  end",
    ]);
    expect(render("```diff\n+total = price -discount\n```", 18)).to.deep.equal(["  +total = price", "  ↳-discount"]);
  });

  it("stays within any width, with no control character", () => {
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...BLOCKS)), fc.integer({ min: 4, max: 60 }), (blocks, width) => {
        for (const line of render(blocks.join("\n\n"), width)) {
          expect(widthOf(line)).to.be.at.most(width);
          expect(line).not.to.match(/[\0-\x1f\u202e]/);
        }
      }),
      { seed: 5, numRuns: 100 },
    );
  });

  it("shows what is nested too deeply to parse as it is", () => {
    expect(render(`${">".repeat(20_000)} deep`).join("")).to.include("deep");
  });

  function streamed(text: string, step: number) {
    const stream = new StreamingMarkdown();
    for (let at = 0; at < text.length; at += step) {
      stream.append(text.slice(at, at + step));
      stream.render(40, look);
    }
    return linesOf(stream.render(40, look));
  }

  slowIt("looks the same streamed in pieces as whole", () => {
    fc.assert(
      fc.property(fc.shuffledSubarray(BLOCKS), fc.integer({ min: 1, max: 30 }), (blocks, step) => {
        const text = blocks.join("\n\n");
        expect(streamed(text, step)).to.deep.equal(render(text));
      }),
      { seed: 6, numRuns: 100 },
    );
  });

  slowIt("keeps one very long block of code or list whole while it streams", () => {
    const lines = Array.from({ length: 400 }, (_, at) => `- line ${at}`).join("\n");
    for (const text of [`\`\`\`\n${lines}\n\`\`\`\n\nAfter.`, `${lines}\n\nAfter.`])
      expect(streamed(text, 37)).to.deep.equal(render(text));
  });
});
