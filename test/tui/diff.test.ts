import { expect } from "chai";
import { countChanges, renderChanges, renderDiff } from "../../tui/render/diff.ts";
import { themeOf } from "../../tui/theme.ts";

const theme = themeOf("auto", false);
const shown = (render: typeof renderDiff, diff: string) =>
  render(diff, 40, theme).map((row) => row.map(({ text }) => text).join(""));

describe("a diff of several files", () => {
  const hunk = ["@@ -1,1 +1,1 @@", "--- a/no name", "+++ b/no name"];
  const lines = ["--- a/x", "+++ b/y", "--- a/q.sql", "+++ b/q.sql", ...hunk, "--- /dev/null", "+++ b/empty"];

  it("titles each file, and takes no changed line for a name", () => {
    expect(shown(renderChanges, lines.join("\n"))).to.deep.equal(["x → y", "q.sql", ...hunk, "empty (new)"]);
    expect(countChanges(lines.join("\n"))).to.deep.equal({ added: 1, removed: 1 });
  });

  it("finds the next file after a cut", () => {
    const cut = ["@@ -0,0 +1,900 @@", "+a", "[899 more lines]", "--- a/z", "+++ /dev/null"];
    expect(shown(renderChanges, cut.join("\n")).at(-1)).to.equal("z (deleted)");
  });

  it("stays as it is written in a reply", () => {
    expect(shown(renderDiff, lines.join("\n"))).to.deep.equal(lines);
  });
});
