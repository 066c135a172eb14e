// What holds of the page's source. browser.test.ts opens it.
import { expect } from "chai";
import { prose } from "../../../plugins/exporters/documents/html-prose.ts";
import { chatOf, chunksFrom, codingChat, exported, numbered } from "./support.ts";
import { slowIt } from "../../support/size.ts";

const all = (html: string, pattern: RegExp) => Array.from(html.matchAll(pattern), (match) => match[1]!);

function expectSoundLinks(html: string) {
  const ids = all(html, / id="([^"]+)"/g);
  expect(new Set(ids).size).to.equal(ids.length);
  expect(all(html, / href="#([^"]+)"/g).filter((id) => id !== "top" && !ids.includes(id))).to.deep.equal([]);
}

describe("the HTML export", () => {
  it("holds every message and line of any range, none outside it, and no broken link", async () => {
    const chat = await chatOf(numbered(45), { config: { view: { high: 4000, low: 2000 } } as any });
    expect((await chat.client.view()).lines[0]!.n).to.be.above(4);
    for (const [from, to] of [
      [0, 44],
      [0, 0],
      [3, 3],
      [1, 2],
      [5, 38],
      [16, 31],
      [43, 44],
    ] as const) {
      const html = await exported(chat, "html", { from, to });
      expectSoundLinks(html);
      const ids = Array.from({ length: to - from + 1 }, (_, at) => from + at);
      expect(all(html, / id="m(\d+)"/g).map(Number)).to.deep.equal(ids);
      expect([...new Set(all(html, /word(\d+)x/g).map(Number))]).to.have.members(ids);
      const inside = (n: number) => ids.filter((id) => id % n === 0 && id + n - 1 <= to).map((id) => `${id}-${n}`);
      expect(all(html, / id="l([\d-]+)"/g)).to.deep.equal([32, 16, 8, 4, 2, 1].flatMap(inside));
      const spans = all(html, /<b><a href="#l\d+-(\d+)"/g).map(Number);
      expect(spans.reduce((sum, n) => sum + n)).to.equal(ids.length);
    }
  });

  slowIt("cuts a long range into volumes that tell of nothing outside it", async () => {
    const html = await exported(await chatOf(numbered(800)), "html", { from: 200, to: 780 });
    expectSoundLinks(html);
    const volumes = ["200–255", "256–511", "512–767", "768–780"];
    expect(all(html, /class="volume"[^>]*><summary><b>([^<]+)/g)).to.deep.equal([...volumes, ...volumes]);
    expect(all(html, /word(\d+)x/g).filter((id) => Number(id) < 200 || Number(id) > 780)).to.deep.equal([]);
  });

  slowIt("pairs calls with results, wherever a range cuts them", async () => {
    const chat = await codingChat();
    expect(all(await exported(chat, "html"), / id="m(\d+)"/g).join(" ")).to.equal("0 1 2 4 3 5 6 7 8 9 10");
    expect(all(await exported(chat, "html", { from: 3, to: 6 }), / id="m(\d+)"/g).join(" ")).to.equal("3 4 5 6");
  });

  slowIt("shows only what its verified head covers, while the chat goes on", async () => {
    const chat = await chatOf(numbered(128), { summaries: false });
    const { head } = await chat.client.status();
    let html = "";
    for await (const chunk of await chunksFrom(chat, "html")) {
      if (!html)
        await chat.client.addHistory({ messages: [{ kind: "note", text: "later" }] }).then(chat.client.summarize);
      html += chunk as string;
    }
    expectSoundLinks(html);
    expect(html).to.include(`<dd id="head">${head}</dd>`).and.not.include("later");
    expect(html).to.match(/id="l0-64">.*Not summarised yet/);
    expect(await exported(chat, "html")).to.not.include("Not summarised yet");
  });

  it("writes nothing when the journal does not verify", async () => {
    const chat = await chatOf(numbered(4));
    const { journal } = chat.host.session;
    const read = journal.read.bind(journal);
    journal.read = (seq) => (seq === 2 ? { ...read(seq), sig: "0".repeat(128) } : read(seq));
    for (const format of ["html", "markdown"]) {
      const first = (await chunksFrom(chat, format))[Symbol.asyncIterator]().next();
      expect(await first.catch((error) => `${error.code}: ${error.message}`)).to.match(/^damaged: .*event 2/);
    }
  });

  it("leaves code plain that a grammar would take quadratic time over", () => {
    const isHighlighted = (code: string) => prose(`\`\`\`csharp\n${code}\`\`\``).html.includes("hljs-");
    expect(isHighlighted("int a;\n".repeat(200))).to.equal(true);
    expect(isHighlighted("int a\n".repeat(200))).to.equal(false);
  });

  it("loses no word of a reply that Markdown would drop, and does not multiply one", () => {
    for (const text of ["| a |\n|---|\n| b | kept |", "[label]: kept", "<!-- kept -->", "[a](kept.ts)"]) {
      expect(prose(text).html, text).to.include("kept");
    }
    const wide = `${"| a ".repeat(5000)}\n${"| - ".repeat(5000)}\n${"|b\n".repeat(5000)}`;
    expect(prose(wide).html.length).to.be.below(3 * wide.length);
  });
});
