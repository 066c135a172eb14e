import { expect } from "chai";
import { parseLine } from "../../tui/parse-line.ts";
import { KeyReader } from "../../tui/key-reader.ts";
import { Keymap } from "../../tui/keys.ts";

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
