import { expect } from "chai";
import { MessagePages } from "../../tui/chat/message-pages.ts";

/** Each odd message is a call, and the next its result, so every page ends between the two. */
const messageAt = (id: number): any => (id % 2 ? { id, call: {} } : { id, result: { call: id - 1 } });

function pagesOf(count: number) {
  const client = {
    recalled: async () => [],
    messages: async ({ from, limit }: any) => Array.from({ length: limit }, (_, at) => messageAt(from + at)),
  };
  const pages = new MessagePages(client as any, 0, () => {});
  for (let id = 0; id < count; id++) pages.add(messageAt(id));
  return pages;
}

describe("the messages that a chat holds", () => {
  it("do not pile up while it is out of sight, and are loaded when it is back", async () => {
    const pages = pagesOf(10_000);
    expect(pages.get(9999)).to.equal(undefined);
    expect(await pages.fetch(9999)).to.include({ id: 9999 });
  });

  it("have their results again after they were forgotten, also where the cut fell at a page's edge", async () => {
    for (const place of [1003, 1004, 1005]) {
      const pages = pagesOf(2000);
      pages.forgetFarFrom(place);
      for (let id = 0; id < 2000; id++) await pages.fetch(id);
      for (let call = 1; call < 1999; call += 2) expect(pages.resultOf(call)?.id).to.equal(call + 1);
    }
  });
});
