import { expect } from "chai";
import { renderDiff } from "../../../plugins/exporters/documents/html-code.ts";

describe("a patch's diff in HTML", () => {
  it("does not count the names of its files as changes", () => {
    const diff = "--- a/x\n+++ b/x\n@@ -1,1 +1,1 @@\n-a\n+b\n--- /dev/null\n+++ b/y\n@@ -0,0 +1,1 @@\n+c\n";
    expect(renderDiff(diff)).to.include({ added: 2, removed: 1 });
  });
});
