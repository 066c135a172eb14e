import { expect } from "chai";
import { Annal } from "../../support/cli.ts";
import { KEYS, TestTerminal } from "../../support/terminal.ts";

describe("the first screen of a report, at 80 by 24", () => {
  it("has the basic keys in /help, and the sizes but no schema in /context", async () => {
    const terminal = await TestTerminal.open(new Annal(), { columns: 80, rows: 24 });
    terminal.send("/help");
    await terminal.shows(/Ctrl\+J +Add a line/, /Esc +Close the popup/, "/find [TEXT]");
    terminal.type(KEYS.escape);
    await terminal.hides("Add a line");
    terminal.send("/context");
    await terminal.shows(/tools +[\d.]+ KB +\w+, /, "<chat>");
    expect(terminal.text).not.to.include('"properties"');
    terminal.type(KEYS.escape);
    await terminal.hides("<chat>");
    terminal.send("/context full");
    await terminal.shows('"properties"');
  });
});
