import { expect } from "chai";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Home, VISIBILITIES, verifyEventsFile } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { reopen, tools, transcript } from "../../support/drive.ts";
import { filesBelow, scratch } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";

const WORDS = ["user-words", "reply-words", "title-words", "key-words", "value-words", "event-words", "result-words"];

const keeper = tools({
  async keep(_, { store, events }) {
    await store.set("key-words", "value-words");
    await events.append("kept", { text: "event-words" });
    return "result-words";
  },
});

describe("visibility", () => {
  for (const visibility of VISIBILITIES) {
    it(`a ${visibility} session shows ${visibility === "public" ? "all" : "none"} of its words on disk`, async () => {
      const chat = await openChat({ visibility, plugins: { keeper } });
      chat.model.will(call("keep"), "reply-words");
      await chat.client.rename({ title: "title-words" });
      await chat.say("user-words");
      const said = await transcript(chat);
      await chat.client.close();

      // The log of a database that was opened only once is not compressed.
      const files = filesBelow(chat.home);
      const { listing } = JSON.parse(
        readFileSync(join(chat.home, "sessions", chat.client.session, "head.json"), "utf8"),
      );
      const stored = Buffer.concat([...files.map((path) => readFileSync(path)), Buffer.from(listing.names, "base64")]);
      expect(WORDS.filter((word) => stored.includes(word))).to.deep.equal(visibility === "public" ? WORDS : []);
      expect(files.filter((path) => statSync(path).mode & 0o077)).to.deep.equal([]);
      expect(new Home(chat.home).list()[0]).to.include({ title: "title-words", visibility, messages: 4 });

      const again = await reopen(chat);
      expect(await transcript(again)).to.deep.equal(said);
      const lines = (await again.events()).map((event) => JSON.stringify(event)).join("\n");
      const { head } = await again.client.verify({});
      expect(await verifyEventsFile(join(scratch({ lines }), "lines"))).to.include({ head });
    });
  }
});

describe("lone surrogates", () => {
  it("are made well-formed wherever they enter, in keys too", async () => {
    const odd = tools({
      odd: {
        description: "half \ud83d",
        input: { type: "object", properties: { "\ud83d": { type: "string" } } },
        run: async (_, { events }) => (await events.append("odd", { "k\ud800": [{ "\udc00": "v\ud800" }] }), "r\ud800"),
      },
    });
    const chat = await openChat({ plugins: { odd } });
    chat.model.will(call("odd"), "a\udfff");
    await chat.client.rename({ title: "t\ud800" });
    await chat.say("u\ud800");
    expect(await transcript(chat)).to.deep.equal(["user: u\ufffd", "tool: odd {}", "echo: r\ufffd", "talk: a\ufffd"]);
    expect((await chat.events("plugin:odd:odd"))[0].body).to.deep.equal({ "k\ufffd": [{ "\ufffd": "v\ufffd" }] });
    await (await reopen(chat)).client.verify({});
  });
});
