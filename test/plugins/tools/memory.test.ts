import { expect } from "chai";
import { printZoomed } from "../../../core/index.ts";
import { addLive } from "../../support/drive.ts";
import { ScriptedModel } from "../../support/scripted.ts";
import { openTools } from "./open-tools.ts";
import { slowIt } from "../../support/size.ts";

async function openWith(texts: string[], model = new ScriptedModel()) {
  const chat = await openTools({}, { flags: { mode: "chat" }, summaries: "eager", model });
  const date = "2024-03-01T12:00:00.000Z";
  await addLive(
    chat,
    texts.map((text) => ({ kind: "note", text, date })),
  );
  await chat.client.summarize();
  return chat;
}

describe("zoom", () => {
  it("opens a line into halves and a leaf into its message, even in chat mode", async () => {
    const { ok, fails, client } = await openWith(["one\ntwo", "three"]);
    expect(await ok("zoom", { id: 0, n: 2 })).to.equal(printZoomed(await client.zoom({ id: 0, n: 2 })));
    expect(await ok("zoom", { id: 0, n: 1 })).to.equal("0+1|note: one\ntwo");
    expect(await fails("zoom", { line: 0, n: 1 })).to.include('required property "id"');
    expect(await fails("zoom", { id: 1, n: 2 })).to.include("power of two");
    expect(await fails("zoom", { id: 999, n: 1 })).to.include("no line 999+1");
    expect(await fails("zoom", { id: 0, n: 1, page: 2 })).to.include("the last is page 1");
  });

  for (const window of [1_000_000, 32_000]) {
    it(`gives a long message exactly, in pages that reach a model with a window of ${window} whole`, async () => {
      const text = "a😀日é \n".repeat(window === 32_000 ? 2500 : 9000);
      const model = new ScriptedModel();
      model.info = { window };
      const { ok } = await openWith([text], model);
      let joined = "";
      for (let page = 1, pages = 1; page <= pages; page++) {
        const result = await ok("zoom", { id: 0, n: 1, page });
        expect(model.last.entries.at(-1)).to.include({ text: result });
        expect(Buffer.byteLength(result)).to.be.at.most(30_000);
        const [, heading, count, body] = /^(\[Page \d+ of (\d+)\..*?\])\n(.*)$/s.exec(result)!;
        pages = Number(count);
        expect(heading)
          .to.include(`Page ${page} of`)
          .and.include(page < pages ? `page ${page + 1}` : "the last");
        joined += body;
      }
      expect(joined).to.equal(`0+1|note: ${text}`);
    });
  }

  slowIt("reads a long message from the journal once for all its pages", async () => {
    const { ok, host } = await openWith(["x".repeat(100_000), "y".repeat(100_000)]);
    const zoom = host.tree.zoom.bind(host.tree);
    const opened: number[] = [];
    host.tree.zoom = (address) => (opened.push(address.id), zoom(address));
    for (const page of [1, 2, 3]) expect(await ok("zoom", { id: 0, n: 1, page })).to.match(/x{100}$/);
    expect(await ok("zoom", { id: 1, n: 1, page: 2 })).to.match(/y{100}$/);
    expect(opened).to.deep.equal([0, 1]);
  });
});

describe("date", () => {
  it("gives the ISO date and the local time", async () => {
    const { ok, fails } = await openWith(["one"]);
    const [, iso, local] = /^(\S+) \(local time: (.*)\)$/.exec(await ok("date", { id: 0 }))!;
    expect(iso).to.equal("2024-03-01T12:00:00.000Z");
    expect(new Date(local!).toISOString()).to.equal(iso);
    expect(await fails("date", { id: 999 })).to.include("no message 999");
  });
});
