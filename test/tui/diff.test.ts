import { expect } from "chai";
import { countChanges, renderChanges, renderDiff } from "../../tui/render/diff.ts";
import { Highlighter } from "../../tui/render/highlight.ts";
import { DiffView } from "../../tui/review/diff-view.ts";
import { textOfRow, widthOfRow } from "../../tui/text/rows.ts";
import { selectedText } from "../../tui/text/selected.ts";
import { combine } from "../../tui/text/style.ts";
import { themeOf } from "../../tui/theme.ts";
import { fakeUi } from "./ui.ts";

const { look } = fakeUi();
const shown = (lines: string[], width = 40) =>
  renderChanges(lines.join("\n"), width, look).rows.map((row) => textOfRow(row).trimEnd());

describe("a diff of several files", () => {
  const hunk = ["@@ -1,1 +1,1 @@", "--- a/no name", "+++ b/no name"];
  const lines = ["--- a/x", "+++ b/y", "--- a/q.sql", "+++ b/q.sql", ...hunk, "--- /dev/null", "+++ b/empty"];

  it("titles each file, and takes no changed line for a name", () => {
    expect(shown(lines)).to.deep.equal(["x → y", "q.sql", " 1 - -- a/no name", " 1 + ++ b/no name", "empty (new)"]);
    expect(countChanges(lines.join("\n"))).to.deep.equal({ added: 1, removed: 1 });
  });

  it("numbers no line after a cut, and finds the next file", () => {
    const cut = ["@@ -0,0 +1,900 @@", "+a", "[898 more lines]", "+z", "--- a/z", "+++ /dev/null"];
    expect(shown(cut)).to.deep.equal([" 1 + a", "[898 more lines]", "   + z", "z (deleted)"]);
  });

  it("reads git's headers", () => {
    const git = [
      ["diff --git a/old b/new", "similarity index 100%", "rename from old", "rename to new"],
      [
        "diff --git a/a b.c b/a b.c",
        "index 1..2 100644",
        "--- a/a b.c\t",
        "+++ b/a b.c\t",
        "@@ -9 +9 @@ f()",
        "-a",
        "+b",
      ],
      ["diff --git a/p.png b/p.png", "new file mode 100644", "index 0..3", "Binary files differ"],
    ];
    const rows = ["old → new", "a b.c", " ┆   f()", " 9 - a", " 9 + b", "p.png (new)", "Binary files differ"];
    expect(shown(git.flat())).to.deep.equal(rows);
  });

  it("stays as it is written in a reply", () => {
    expect(renderDiff(lines.join("\n"), 40, look.theme).map(textOfRow)).to.deep.equal(lines);
  });
});

describe("a changed line", () => {
  const diff = [
    "--- a/a.ts\n+++ b/a.ts\n@@ -99,3 +99,4 @@\n return",
    "-\tconst wait = slow(10, '日本');\n-gone entirely",
    "+// Something else.\n+\tconst wait = very fast(10, '日月');\n+\x1b[31m\u202e",
  ].join("\n");

  it("has its number, and its changed words marked in every theme", () => {
    for (const theme of (["dark", "light", "none"] as const).map((name) => themeOf(name, false))) {
      // A new highlighter has no grammar yet. One that earlier tests have used may, and would split the words.
      const { rows } = renderChanges(diff, 60, { ...look, theme, highlighter: new Highlighter(() => {}) });
      const wordsIn = (kind: "added" | "removed") =>
        rows
          .flat()
          .flatMap(({ text, style }) => (style === combine(theme[`${kind}Line`], theme[`${kind}Word`]) ? [text] : []));
      expect([wordsIn("removed"), wordsIn("added")]).to.deep.equal([
        ["slow", "本"],
        ["very fast", "月"],
      ]);
      expect(rows.slice(1).map((row) => textOfRow(row).slice(0, 5))).to.deep.equal([
        " 99  ",
        "100 -",
        "101 -",
        "100 +",
        "101 +",
        "102 +",
      ]);
      expect(textOfRow(rows.at(-1)!)).to.include("␛[31m<U+202E>");
    }
  });

  it("has the syntax colours of its file's language", async () => {
    let loaded;
    const own = { ...look, highlighter: new Highlighter((loading) => void (loaded = loading)) };
    renderChanges(diff, 60, own);
    await loaded;
    const styles = renderChanges(diff, 60, own)
      .rows.flat()
      .filter(({ text }) => text === "const");
    const { removedLine, addedLine, keyword } = look.theme;
    expect(styles.map(({ style }) => style)).to.deep.equal([
      combine(removedLine, keyword),
      combine(addedLine, keyword),
    ]);
  });
});

describe("the view of a diff", () => {
  const long = `    ${"日本語 wide words ".repeat(12)}end`;
  const fileOf = (name: string, at: number) =>
    `--- a/${name}\n+++ b/${name}\n@@ -${at},3 +${at},4 @@\n top\n-old\n+${long}\n+more\n \n@@ -90,1 +91,1 @@\n-x\n+y\n`;
  const open = (text: string) => new DiffView(fakeUi(), "Diff", { text, format: "diff" });

  it("fits any size, and every line can be reached", () => {
    for (const [width, height] of [
      [18, 4],
      [78, 22],
      [198, 48],
    ] as const) {
      const view = open(fileOf("a", 1) + fileOf("src/日本/b", 7));
      const reached = new Set();
      for (let step = 0; step < 150; step++, view.act("down")) {
        const { rows } = view.render(width, height, true);
        expect(rows).to.have.length(height);
        expect(Math.max(...rows.map(widthOfRow))).to.be.at.most(width);
        const { file, line } = view.target();
        if (line?.kind === "added") reached.add(`${file}:${line.number}`);
      }
      expect([...reached].join(" ")).to.equal("a:2 a:3 a:91 src/日本/b:8 src/日本/b:9 src/日本/b:91");
    }
  });

  it("keeps the cursor on its line when the diff changes", () => {
    const view = open(fileOf("b", 1));
    view.render(78, 22, true);
    for (const action of ["next-hunk", "down", "down"] as const) view.act(action);
    view.renew({ text: fileOf("a", 1) + fileOf("b", 21), format: "diff" });
    expect(view.target()).to.deep.include({ file: "b", line: { kind: "added", number: 23, text: "more" } });
  });

  it("lets one side be selected alone, without numbers or wraps", () => {
    const rendered = open(fileOf("a", 1)).render(198, 48, true);
    const from = (x: number) => {
      const start = { x, y: 2 };
      return selectedText(rendered.rows, { ends: [start, { x: 197, y: 7 }], column: rendered.columnAt!(start) });
    };
    expect([from(40), from(120)]).to.deep.equal(["top\nold", `top\n${long}\nmore`]);
  });
});
