import { expect } from "chai";
import instructions from "../../../plugins/tools/instructions/index.ts";
import { failure } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { results, tools } from "../../support/drive.ts";
import { scratch } from "../../support/scratch.ts";
import { call, calls } from "../../support/scripted.ts";

const KEY = "made-up-key-0123456789";

async function resultOf(returned: unknown) {
  const chat = await openChat({ plugins: { tools: tools({ give: () => returned as string }) } });
  chat.model.mask(KEY);
  chat.model.will(call("give"));
  await chat.say("hello");
  const [result] = await results(chat);
  expect(chat.model.last.entries.at(-1)).to.include({ text: result!.text, failed: result!.outcome !== "done" });
  return result!;
}

describe("a tool call", () => {
  const input = {
    type: "object",
    properties: { path: { type: "string" } },
    required: ["path"],
    additionalProperties: false,
  };
  const mistakes: [string, string, RegExp][] = [
    ["open", '{"path": "a', /not valid JSON/],
    ["open", '{"path": 3}', /at "path".*string/],
    ["open", "", /required property "path"/],
    ["open", "null", /do not fit/],
    ["open", "[]", /do not fit/],
    ["open", '{"path": "a", "extra": 1}', /"extra"/],
    ["open", '{"path": "a", "\\ud800": 1}', /half of a surrogate pair/],
    ["opne", "{}", /no tool "opne".*open/],
    ["", "{}", /no tool ""/],
  ];

  it("with wrong arguments or an unknown name fails with the cause, and the turn goes on", async () => {
    const received: unknown[] = [];
    const chat = await openChat({
      plugins: { tools: tools({ open: { input, run: (given) => String(received.push(given)) } }) },
    });
    chat.model.will(calls(...mistakes.map(([name, written]) => call(name, written)), call("open", { path: "a" })));
    expect(await chat.say("hello")).to.include({ outcome: "answered" });
    const found = await results(chat);
    for (const [at, [, written, message]] of mistakes.entries()) {
      expect(found[at]!.text, written).to.match(message);
      expect(found[at]!.outcome).to.equal("failed");
    }
    expect(received).to.deep.equal([{ path: "a" }]);
  });

  it("takes whatever JavaScript returns", async () => {
    expect(await resultOf(undefined)).to.deep.equal({ outcome: "done", text: "(no output)" });
    expect(await resultOf({ count: 3 })).to.deep.equal({ outcome: "done", text: '{"count":3}' });
    expect(await resultOf({ text: "no", failed: true })).to.deep.equal({ outcome: "failed", text: "no" });
    expect(await resultOf({ text: "yes", diff: 7, dropped: null })).to.deep.equal({ outcome: "done", text: "yes" });
  });

  it("keeps 30,000 characters whole, and the head and tail of more", async () => {
    expect((await resultOf("x".repeat(30_000))).text).to.equal("x".repeat(30_000));
    const [head, tail] = ["h".repeat(15_000), "t".repeat(15_000)];
    const { text } = await resultOf({ text: `${head}12345${tail}`, dropped: 1000 });
    expect(text).to.equal(`${head}\n[1,005 characters are missing here]\n${tail}`);
    expect((await resultOf(`x${"😀".repeat(20_000)}x`)).text).not.to.contain("\ufffd");
  });

  it("has a credential masked before the cut could halve it", async () => {
    const { text } = await resultOf(`${"h".repeat(14_988)}${KEY}${"-".repeat(999)}${KEY}${"t".repeat(14_988)}`);
    expect(text)
      .to.contain("missing here")
      .and.not.match(/made-up|6789/);
  });
});

describe("a credential", () => {
  it("reaches no event and no model, whichever way it comes", async () => {
    const leaky = tools({
      async leak(_, { events }) {
        await events.append("leak", { [KEY]: KEY });
        return { text: `${KEY}-longer-tail`, diff: KEY };
      },
      crash: () => Promise.reject(new Error(KEY)),
    });
    const chat = await openChat({ plugins: { leaky, instructions }, cwd: scratch({ "AGENTS.md": `Use ${KEY}.` }) });
    chat.model.mask(KEY, ` ${KEY}-longer-tail\n`, "short");
    chat.model.will(
      { ...calls(call("leak", { KEY }), call("crash")), text: KEY },
      failure("lasting", `Bad key ${KEY}`),
    );
    await chat.client.rename({ title: KEY });
    const result = await chat.say(`short ${KEY}`);
    const everything = JSON.stringify([result, await chat.events(), chat.model.requests, await chat.client.status()]);
    expect(everything).not.to.match(/made-up|longer-tail/);
    expect((await chat.messages())[0]!.text).to.equal("short [masked credential]");
    expect(result.error).to.equal("Bad key [masked credential]");
  });
});
