import { expect } from "chai";
import fc from "fast-check";
import { DraftLayout } from "../../tui/composer/draft-layout.ts";
import { Editor } from "../../tui/composer/editor.ts";
import { type Action, Keymap } from "../../tui/keys.ts";
import { widthOfRow } from "../../tui/text/rows.ts";
import { themeOf } from "../../tui/theme.ts";
import { slowIt } from "../support/size.ts";

/** `|` is the cursor. */
function after(start: string, ...actions: Action[]) {
  const editor = new Editor();
  editor.set(start.replace("|", ""));
  editor.moveTo(start.indexOf("|"));
  for (const action of actions) editor.act(action);
  return `${editor.text.slice(0, editor.cursor)}|${editor.text.slice(editor.cursor)}`;
}

describe("the editor", () => {
  it("moves and deletes by grapheme", () => {
    expect(after("a👨‍👩‍👧|", "left")).to.equal("a|👨‍👩‍👧");
    expect(after("🇫🇷🇯🇵|", "backspace")).to.equal("🇫🇷|");
    expect(after("|e\u0301x", "delete")).to.equal("|x");
    expect(after("a\n|b", "backspace")).to.equal("a|b");
    expect(after("|a", "left", "backspace")).to.equal("|a");
  });

  it("has readline's words, lines, cuts and yank", () => {
    expect(after("one two-three|", "word-left", "word-left")).to.equal("one |two-three");
    expect(after("|één twee", "word-right")).to.equal("één| twee");
    expect(after("cat a/b.ts |", "cut-to-space")).to.equal("cat |");
    expect(after("cat a/b.ts|", "cut-word-left")).to.equal("cat a/b.|");
    expect(after("a\nb|c\nd", "cut-to-end", "cut-to-end")).to.equal("a\nb|d");
    expect(after("a\nb|c", "cut-to-start", "line-end", "yank")).to.equal("a\ncb|");
    expect(after("one two three|", "cut-to-space", "cut-to-space", "yank")).to.equal("one two three|");
    expect(after("teh|", "transpose")).to.equal("the|");
  });

  it("undoes a word at a time, and redoes it", () => {
    const editor = new Editor();
    for (const character of "one two") editor.type(character);
    const texts = (["undo", "undo", "redo"] as const).map((action) => (editor.act(action), editor.text));
    expect(texts).to.deep.equal(["one ", "", "one "]);
  });

  it("treats a folded paste as one character, whatever its text looks like", () => {
    const editor = new Editor();
    const pasted = "\u{10f000} [pasted 9 lines]\n".repeat(9);
    editor.paste(pasted);
    editor.type("\u{10f000}");
    expect(editor.value).to.equal(`${pasted}\u{10f000}`);
    editor.act("backspace");
    editor.act("backspace");
    expect(editor.value).to.equal("");
    editor.act("undo");
    expect(editor.value).to.equal(pasted);
  });

  slowIt("stays well-formed, keeps its cursor in its rows, and can undo everything", () => {
    const actions = new Keymap().bindings.filter(({ scope }) => scope === "edit").map(({ action }) => action);
    const typed = fc
      .constantFrom("a", " ", "\n", "日本", "😀", "word ", "\t", "x".repeat(900))
      .map((text) => ({ text }));
    fc.assert(
      fc.property(fc.array(fc.oneof(fc.constantFrom(...actions), typed), { size: "medium" }), (steps) => {
        const editor = new Editor();
        for (const step of steps) {
          if (typeof step === "string") editor.act(step);
          else editor.type(step.text);
          expect(editor.text.slice(0, editor.cursor).isWellFormed()).to.equal(true);
          const layout = new DraftLayout(editor, 20, themeOf("none", false));
          expect(layout.indexAt(layout.cursor)).to.equal(editor.cursor);
          for (const row of layout.rows(0, Infinity)) expect(widthOfRow(row)).to.be.at.most(20);
        }
        for (const _ of steps) editor.act("undo");
        expect(editor.text).to.equal("");
      }),
      { seed: 3, numRuns: 100 },
    );
  });
});
