import { expect } from "chai";
import type { Question } from "../../core/index.ts";
import { QuestionPrompt } from "../../tui/chat/question-prompt.ts";
import { choicesOf, meaningOf } from "../../tui/choices.ts";
import { parseAnswer } from "../../tui/line/questions.ts";
import { textOfRow } from "../../tui/text/rows.ts";
import { fakeUi } from "./ui.ts";

const asking = (title: string, choices = ["this", "that"]): Question => ({ id: "1", kind: "question", title, choices });

describe("a question", () => {
  it("can be read to its last word, with its choices, at any height", () => {
    const words = Array.from({ length: 60 }, (_, at) => `word${at}`);
    const [title, ...choices] = [words.slice(0, 36), words.slice(36, 48), words.slice(48)].map((part) =>
      part.join(" "),
    );
    for (const height of [3, 5, 8, 12, 40]) {
      const prompt = new QuestionPrompt(fakeUi(), asking(title!, choices), async () => {});
      const seen = new Set<string>();
      for (const _ of words) {
        for (const row of prompt.render(40, height)) for (const word of textOfRow(row).split(" ")) seen.add(word);
        prompt.scrollBy("scroll-line-down");
      }
      expect([...seen], `${height} rows`).to.include.members(words);
    }
  });

  it("takes words for an answer, unless they were begun earlier, and never for a yes that grants something", () => {
    const question = { ...asking("Which?", ["This", "Other"]), inWords: "Other" };
    const meanings = (asked: Question, begunBefore: boolean) =>
      ["neither", "this", "ok", "1", "/status"].map((line) =>
        meaningOf(asked, line, { deliberate: false, begunBefore }),
      );
    const words = (text: string) => ({ choice: "Other", text });
    expect(meanings(question, false)).to.eql([
      words("neither"),
      { choice: "This" },
      words("ok"),
      "ignored",
      "ordinary",
    ]);
    expect(meanings({ ...question, grants: true }, false)).to.eql([
      words("neither"),
      "ignored",
      "ignored",
      "ignored",
      "ordinary",
    ]);
    expect(meanings(question, true)).to.eql(["ordinary", "ignored", "ordinary", "ignored", "ordinary"]);
    expect(meanings(asking("Undo?"), false)[0]).to.equal("ordinary");
  });

  it("has letters for keys where a choice is a number, so that a number means itself", () => {
    const question = asking("How many?", ["3", "2", "1", "10"]);
    const chosen = ["1", "3", "10", "4", "b"].map((line) => parseAnswer(question, line)?.choice);
    expect(chosen).to.deep.equal(["1", "3", "10", undefined, "2"]);
  });
});

describe("the choice that allows for good", () => {
  it("shows a command's rule as a prefix, and a grant as it is", () => {
    const labelOf = (more: object) =>
      choicesOf({ id: "1", kind: "approval", title: "Allow?", choices: ["always"], ...more })[0]!.label;
    expect(labelOf({ rules: ["npm test"] })).to.contain('"npm test …"');
    expect(labelOf({ rules: ["host a.test"], exact: true })).to.contain('"host a.test" ');
  });
});
