import { expect } from "chai";
import { Tokenizer } from "../../tui/terminal/input.ts";
import { spoilBytes } from "./mutate.ts";
import type { Target } from "./target.ts";

const SOUND = Buffer.from(
  "héllo\r\x1b[A\x1b[1;5C\x1bOP\x1b[13;2u\x1b[27;5;13~\x1b[<64;10;5M\x1b]11;rgb:ffff/ffff/ffff\x07\x1bb\x1b[200~a\r\nb\x1b[201~日本\x7f",
);

export const terminal: Target = {
  attempts: 60,
  prepare: () => (chance) => {
    const text = String(spoilBytes(SOUND, chance));
    const tokenizer = new Tokenizer();
    const size = text.length > 1000 ? chance.pick([4096, 65_536]) : chance.pick([1, 3, 1000]);
    const inputs = Array.from({ length: Math.ceil(text.length / size) }, (_, at) =>
      tokenizer.push(text.slice(at * size, (at + 1) * size)),
    );
    const typed = [...inputs.flat(), ...tokenizer.flush()].map((input) => (input.type === "text" ? input.text : ""));
    expect(typed.join("")).not.to.match(/[\0-\x1f\x7f]/);
    expect(tokenizer.push("a"), "the next key").to.deep.equal([{ type: "text", text: "a" }]);
    return true;
  },
};
