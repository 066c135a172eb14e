import { expect } from "chai";
import { greetingRows } from "../../tui/chat/activity.ts";
import { renderCommand } from "../../tui/render/code.ts";
import { Highlighter } from "../../tui/render/highlight.ts";
import { renderCard, renderMessage } from "../../tui/render/messages.ts";
import { textOfRow } from "../../tui/text/rows.ts";
import { themeOf } from "../../tui/theme.ts";
import { fakeUi } from "./ui.ts";

const theme = themeOf("dark", false);

const OUTPUTS: Record<string, string> = { shell: "end", edit: "hunks" };

function outputOf(text: string, { expanded = false, byUser = false, outcome = "done", name = "shell" } = {}) {
  const call = { kind: "tool", text: `${name} {"command":"x"}`, call: { name, byUser } };
  const result = { kind: "echo", text, result: { name, outcome }, display: { output: OUTPUTS[name] } };
  const look = { theme, highlighter: new Highlighter(() => {}), expanded };
  const rows = renderCard(call as any, result as any, 40, look);
  return rows.slice(1).map((row) => textOfRow(row).trim());
}

const numbers = (count: number) => Array.from({ length: count }, (_, at) => String(at + 1));

describe("a command's card", () => {
  it("drops colour codes, and until expanded shows only the last state of a progress bar", () => {
    const text = "\x1b[1;32mok\x1b[m\r\n10%\r100%\n\x1b[2J";
    expect(outputOf(text)).to.deep.equal(["ok", "100%", "␛[2J"]);
    expect(outputOf(text, { expanded: true })).to.deep.equal(["ok", "10%␍100%", "␛[2J"]);
  });

  it("does not say twice that it was cancelled, but keeps what it had printed", () => {
    expect(outputOf("This call did not run.", { outcome: "cancelled" })).to.deep.equal([]);
    expect(outputOf("half\n[Stopped.]", { outcome: "cancelled" })).to.deep.equal(["half", "[Stopped.]"]);
  });

  it("folds the agent's output where that saves a row, and shows the user's own", () => {
    expect(outputOf(numbers(5).join("\n"))).to.deep.equal(numbers(5));
    expect(outputOf(numbers(30).join("\n"))).to.deep.equal(["… 26 earlier lines", "27", "28", "29", "30"]);
    expect(outputOf(numbers(30).join("\n"), { byUser: true })).to.deep.equal(numbers(30));
  });
});

describe("another tool's card", () => {
  it("keeps the start of its result, where the best hit or the reason is", () => {
    for (const options of [{ name: "recall" }, { name: "edit", outcome: "failed" }]) {
      expect(outputOf(numbers(9).join("\n"), options)).to.deep.equal([...numbers(4), "… 5 more lines"]);
    }
  });
});

describe("a command that awaits approval", () => {
  const shown = (command: string) => renderCommand(command, 12, theme).map(textOfRow);

  it("tells a wrapped row from a new line, even one that copies the mark", () => {
    expect(shown("ls\npwd")).to.deep.equal(["ls", "pwd"]);
    expect(shown("ls # aaaaa; rm x")).to.deep.equal(["  ls # aaaaa", "↳ ; rm x"]);
    expect(shown("  ls # aaaaa\n↳ ; rm x").at(-1)).to.equal("  ↳ ; rm x");
  });
});

describe("a side session", () => {
  it("is not greeted as the project's one chat", () => {
    const greeting = (side?: boolean) =>
      greetingRows({ side, settings: {}, cwd: "/shop" } as any, 80, fakeUi())
        .map(textOfRow)
        .join();
    expect(greeting(true)).to.include("A side session").and.not.include("One chat");
    expect(greeting()).to.include("One chat");
  });

  it("has its report shown without the name of its kind", () => {
    const rows = renderMessage({ kind: "work", text: "Report of side session 1." } as any, 40, fakeUi().look);
    expect(rows.map(textOfRow)).to.eql(["┆ Report of side session 1."]);
  });
});
