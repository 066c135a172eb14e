import { expect } from "chai";
import fc from "fast-check";
import { Marked, type Token } from "marked";
import { fenced, quoted, rewritten } from "../../../plugins/exporters/documents/markdown-text.ts";
import { chatOf, codingChat, exported, hostileChat, numbered } from "./support.ts";
import { slowIt } from "../../support/size.ts";

/** A reader that lets HTML through. */
const reader = new Marked();

function tokensOf(markdown: string) {
  const tokens: Token[] = [];
  void reader.walkTokens(reader.lexer(markdown), (token) => void tokens.push(token));
  return tokens as any[];
}

const isActive = ({ type, href }) =>
  ["html", "image", "def"].includes(type) || (type === "link" && !/^(https?:|mailto:)/i.test(href));

const PIECES = [
  ["`", "``", "```", "~~~", "\n", "\n", "\n\n", "\r", " ", "    ", "\t", "\\", "a", "*", "**", "_", "~~", "|", "!"],
  ["> ", "- ", "1. ", "# ", "---", "===", "[ ] ", "\n|-|\n", "[", "]", "(", ")", ":", "&lt;", "&#60;", "&#10;"],
  ["<b>", "`<b>`", "<!--", "<", ">", "http://127.0.0.1/", "www.", "[a](http://127.0.0.1/)", "(javascript:a)", "[a]: "],
].flat();

describe("the Markdown export", () => {
  it("keeps a reply's own formatting, and puts each result after its call", async () => {
    const markdown = await exported(await codingChat(), "markdown");
    expect(markdown).to.include("#### One attempt too many\n\nThe loop counted from **0**, so a `limit` of 3");
    expect(markdown).to.include("| --- | --: | --: |").and.include("attempt:\n   - `upload` passes");
    expect(markdown).to.include("[the notes](http://127.0.0.1:8080/notes)");
    expect(markdown).to.match(/\*\*Call\*\* `shell` · #2\n[^*]*\*\*Result\*\* \(failed\) · #4\n/);
    expect(markdown).to.match(/```diff\n[^`]*\n\+ {2}for \(let attempt = 1;/);
    expect(reader.parse(markdown)).to.include("keep __limit__ at 3.");
  });

  slowIt("lets no hostile text become HTML, an image, a heading or a control", async () => {
    const chat = await hostileChat("http://127.0.0.1");
    const markdown = await exported(chat, "markdown");
    const tokens = tokensOf(markdown);
    expect(tokens.filter(isActive)).to.deep.equal([]);
    expect(markdown).to.not.match(/[\0\x1b\r\u202e\u2066\u{e0041}]/u);

    const messages = await chat.messages();
    const headings = tokens.filter(({ type, depth }) => type === "heading" && depth === 2);
    const speech = messages.filter(({ kind }) => kind !== "tool" && kind !== "echo");
    expect(headings.map(({ text }) => Number(/#(\d+)/.exec(text)![1]))).to.deep.equal(speech.map(({ id }) => id));
    const fences = tokens.filter(({ type }) => type === "code").map(({ text }) => text);
    const outputs = messages.filter(({ kind, text }) => kind === "echo" && !text.includes("\u202e"));
    expect(fences).to.include.members(outputs.map(({ text }) => text));
  });

  for (const write of [rewritten, quoted, fenced]) {
    slowIt(`holds any mix of Markdown's signs inside its message when ${write.name}`, () => {
      const mixes = fc.array(fc.constantFrom(...PIECES), { maxLength: 24, size: "max" });
      const property = fc.property(mixes, (pieces) => {
        const markdown = `${write(pieces.join(""))}\n\n## Next\n`;
        const tokens = tokensOf(markdown);
        expect(tokens.filter(isActive), markdown).to.deep.equal([]);
        const headings = tokens.filter(({ type, depth }) => type === "heading" && depth <= 2);
        expect(
          headings.map(({ text }) => text),
          markdown,
        ).to.deep.equal(["Next"]);
      });
      fc.assert(property, { seed: 11, numRuns: 3000 });
    });
  }

  it("says that a range is an excerpt, and holds nothing else", async () => {
    const markdown = await exported(await chatOf(numbered(10)), "markdown", { from: 3, to: 4 });
    expect(markdown).to.include("An excerpt: messages 3 to 4 of 10");
    expect(markdown.match(/word\d+x/g)).to.deep.equal(["word3x", "word4x"]);
  });
});
