import { expect } from "chai";
import { openChat } from "../../support/chat.ts";
import { addNotes, reopen } from "../../support/drive.ts";

describe("the stored size of the view", () => {
  it("gives the status without reading a line, and is not used once the chat has gone on", async () => {
    let chat = await openChat();
    await addNotes(chat, Array<number>(100).fill(300));
    await chat.client.summarize();
    const sizeOf = async () => {
      const { viewLines, viewBytes, unsummarized } = await chat.client.status();
      return { viewLines, viewBytes, unsummarized };
    };
    await chat.client.start({ summaries: "eager" });
    const [size, view] = [await sizeOf(), await chat.client.view()];
    expect(size.viewLines).to.equal(100);

    chat = await reopen(chat);
    const { tree } = chat.host;
    const line = tree.line.bind(tree);
    let reads = 0;
    tree.line = (...given) => (reads++, line(...given));
    await chat.client.start({ summaries: "eager" });
    expect(await sizeOf()).to.deep.equal(size);
    expect(reads).to.equal(0);
    expect(await chat.client.view()).to.deep.equal(view);
    expect(reads).to.be.at.least(100);

    await addNotes(chat, [300]);
    expect((await sizeOf()).viewLines).to.equal(101);
  });
});
