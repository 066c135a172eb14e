import { createRequire } from "node:module";
import { PassThrough } from "node:stream";
import { expect } from "chai";
import { Screen } from "../../tui/terminal/screen.ts";
import { span } from "../../tui/text/rows.ts";
import { BOLD } from "../../tui/text/style.ts";

const require = createRequire(import.meta.url);

// The original runs too, which keeps Annal off calls that only the fork has.
for (const library of ["neo-blessed", "blessed"]) {
  describe(`the screen on ${library}`, () => {
    it("draws panels and a border, and leaves no half of a wide glyph under a popup", async () => {
      const output = Object.assign(new PassThrough(), { isTTY: true, columns: 12, rows: 3 });
      const screen = new Screen(output as any, require(library));
      const rows = Array.from({ length: 3 }, () => [span("日本語日本語")]);
      screen.reset();
      screen.show(
        [
          { rect: { x: 0, y: 0, width: 12, height: 3 }, rows },
          { rect: { x: 3, y: 0, width: 6, height: 3 }, rows: [[span("{/}x!")]], frame: BOLD },
        ],
        { x: 4, y: 1 },
      );
      const emulator = new (require("@xterm/headless").Terminal)({ cols: 12, rows: 3, allowProposedApi: true });
      await new Promise((resolve) => emulator.write(output.read(), resolve));
      require(library).screen.global.destroy();

      const { active } = emulator.buffer;
      expect([0, 1, 2].map((y) => active.getLine(y).translateToString())).to.deep.equal([
        "日 ┌────┐ 語",
        "日 │{/}x│ 語",
        "日 └────┘ 語",
      ]);
      expect([active.cursorX, active.cursorY]).to.deep.equal([4, 1]);
    });
  });
}
