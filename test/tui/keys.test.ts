import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { COMMANDS } from "../../plugins/commands/index.ts";
import { slashCommands } from "../../tui/commands/registry.ts";
import { parseLine } from "../../tui/parse-line.ts";
import { KeyReader } from "../../tui/key-reader.ts";
import { Keymap, labelOf, SCOPES } from "../../tui/keys.ts";
import { ROOT } from "../support/cli.ts";

/** The rows of the table under a heading of docs/keys.md. */
function tableUnder(heading: string) {
  const section = readFileSync(join(ROOT, "docs", "keys.md"), "utf8")
    .split(/^#+ /m)
    .find((each) => each.startsWith(`${heading}\n`));
  const rows = (section ?? "").split("\n").filter((line) => line.startsWith("|"));
  return rows.slice(2).map((row) =>
    row
      .split("|")
      .slice(1, -1)
      .map((cell) => cell.trim()),
  );
}

const code = (text: string) => `\`${text}\``;

describe("docs/keys.md", () => {
  it("lists exactly the registry's commands", () => {
    const commands = slashCommands(COMMANDS).map(({ name, usage = "", description }) => [
      code(`/${name} ${usage}`.trim()),
      description,
    ]);
    expect(tableUnder("Commands")).to.deep.equal(commands);
  });

  for (const [scope, heading] of Object.entries(SCOPES)) {
    it(`lists exactly the keys under "${heading}"`, () => {
      const own = new Keymap().bindings.filter((binding) => binding.scope === scope);
      const rows = own.map(({ keys, description, action }) => [
        keys.map(labelOf).map(code).join(", "),
        description,
        code(action),
      ]);
      expect(tableUnder(heading)).to.deep.equal(rows);
    });
  }
});

describe("the keymap", () => {
  it("gives no key two meanings in a chat", () => {
    const keys = new Keymap().bindings
      .filter(({ scope }) => ["global", "chat", "edit"].includes(scope))
      .flatMap((each) => each.keys);
    expect(new Set(keys).size).to.equal(keys.length);
  });

  it("takes a remapped key from its old action, however it is spelt, and can unbind one", () => {
    const keymap = new Keymap({ palette: ["Control+K", "Shift+Ctrl+Up"], find: [] });
    const find = (key: string) => keymap.find(key, ["chat", "edit", "global"]);
    expect(["ctrl+k", "ctrl+shift+up", "ctrl+p", "ctrl+s"].map(find)).to.deep.equal([
      "palette",
      "palette",
      undefined,
      undefined,
    ]);
    expect(() => new Keymap({ explode: "f5" })).to.throw('"explode"');
  });

  it("takes a key from the pairs that begin with it, and the first key of a pair from its action", () => {
    expect(new KeyReader(new Keymap({ palette: "ctrl+x" })).read("ctrl+x", ["global"])).to.equal("palette");
    expect(new Keymap({ palette: "ctrl+o p" }).label("expand")).to.equal("");
  });
});

describe("a line that the user enters", () => {
  it("is a command, a shell command or a message", () => {
    const lines = ["/mode auto", "!ls", "/usr/bin/node is missing", " /mode", "!!!", "!"];
    expect(lines.map((line) => parseLine(line).type)).to.deep.equal([
      "command",
      "shell",
      "message",
      "message",
      "message",
      "message",
    ]);
  });
});
