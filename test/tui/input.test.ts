import { expect } from "chai";
import fc from "fast-check";
import { type Input, Tokenizer } from "../../tui/terminal/input.ts";

/** Runs of text are joined, since where a chunk ends is chance. */
function tokenize(...chunks: string[]) {
  const tokenizer = new Tokenizer();
  const joined: Input[] = [];
  for (const input of [...chunks.flatMap((chunk) => tokenizer.push(chunk)), ...tokenizer.flush()]) {
    const last = joined.at(-1);
    if (input.type === "text" && last?.type === "text") last.text += input.text;
    else joined.push(input);
  }
  return joined;
}

const KEY_NAMES = {
  "\r": "enter",
  "\n": "ctrl+j",
  "\x7f": "backspace",
  "\x1f": "ctrl+_",
  "\x1b\r": "alt+enter",
  "\x1b\x7f": "alt+backspace",
  "\x1bb": "alt+b",
  "\x1b<": "alt+<",
  "\x1b[13;2u": "shift+enter",
  "\x1b[27;2;13~": "shift+enter",
  "\x1b[99;5u": "ctrl+c",
  "\x1b[99;133u": "ctrl+c",
  "\x1b[27u": "escape",
  "\x1b[1089;5u": "ctrl+c",
  "\x1b[1089::99;5u": "ctrl+c",
  "\x1b[27;5;968~": "ctrl+c",
  "\x1b[3649::99;5u": "ctrl+c",
  "\x1b[106::99;5u": "ctrl+j",
  "\x1b[44:60;4u": "alt+<",
  "\x1b[1073:1041:44;4u": "alt+<",
  "\x1bи": "alt+b",
  "\x1b[57414u": "enter",
  "\x1bOA": "up",
  "\x1b\x1b[A": "alt+up",
  "\x1b[1;5H": "ctrl+home",
  "\x1b[3~": "delete",
  "\x1b[Z": "shift+tab",
  "\x1b[9;2u": "shift+tab",
  "\x1bOQ": "f2",
  "\x1b[13~": "f3",
  "\x1b[[A": "f1",
};

describe("the terminal's input", () => {
  it("names each key once, in every encoding", () => {
    for (const [bytes, name] of Object.entries({ ...KEY_NAMES, "\x1b": "escape" })) {
      expect(tokenize(bytes), JSON.stringify(bytes)).to.deep.equal([{ type: "key", name }]);
    }
  });

  it("reads a shifted letter that is sent as a sequence as text", () => {
    expect(tokenize("\x1b[27;2;65~\x1b[98;2u")).to.deep.equal([{ type: "text", text: "AB" }]);
  });

  it("reads the wheel, a click and the background's colour, and drops what it does not know", () => {
    expect(
      tokenize("\x1b[<64;3;5M\x1b[<0;1;2M\x1b[<0;1;2m\x1b[?62;4c\x1b[I\x1b]11;rgb:fafa/fafa/fafa\x1b\\"),
    ).to.deep.equal([
      { type: "mouse", action: "wheel-up", x: 2, y: 4 },
      { type: "mouse", action: "click", x: 0, y: 1 },
      { type: "mouse", action: "release", x: 0, y: 1 },
      { type: "focus", focused: true },
      { type: "background", light: true },
    ]);
  });

  it("keeps keys inside a paste as text, also when its end never comes", () => {
    const expected = [{ type: "paste", text: "a\nb\x03\x1b[A" }];
    expect(tokenize("\x1b[200~a\r\nb\x03\x1b[A\x1b[201~")).to.deep.equal(expected);
    expect(tokenize("\x1b[200~a\r\nb\x03\x1b[A")).to.deep.equal(expected);
  });

  it("gives the same wherever the stream is cut", () => {
    const piece = fc.constantFrom(
      ...Object.keys(KEY_NAMES),
      "text",
      "日本😀",
      "\x1b[200~one\rtwo\x1b[201~",
      "\x1b[<65;1;1M",
    );
    fc.assert(
      fc.property(fc.array(piece), (pieces) => {
        expect(tokenize(...Array.from(pieces.join("")))).to.deep.equal(tokenize(pieces.join("")));
        expect(tokenize(pieces.join("")).filter(({ type }) => type === "paste")).to.have.length(
          pieces.filter((each) => each.includes("200~")).length,
        );
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  it("never lets a control character through as typed text", () => {
    const byte = fc.constantFrom(..."\x1b\x1b\x1b[[O];<0123u~Mm\x07\\\ra".split(""));
    fc.assert(
      fc.property(fc.array(fc.string({ unit: byte, maxLength: 20 })), (chunks) => {
        for (const input of tokenize(...chunks))
          if (input.type === "text") expect(input.text).not.to.match(/[\0-\x1f\x7f]/);
      }),
      { seed: 2, numRuns: 1000 },
    );
  });
});
