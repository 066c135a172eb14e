// Whatever makes one request fail for good must not fail the next, and a turn with no words is no answer.
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { EXPLANATION } from "../support/anthropic/answer.ts";
import { Annal } from "../support/cli.ts";
import { OpenAIServer, type Received } from "../support/openai-server.ts";
import { writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";

const REFUSED = "the forbidden words";

describe("a refusal", () => {
  it("is explained, and its message stays in the journal but out of later requests", async () => {
    const { server, annal } = await served();
    server.refuses = REFUSED;
    await annal.ok("run", "--continue", "An earlier message.");
    const refused = await annal.run("run", "--continue", `Say ${REFUSED}. ${"And more. ".repeat(80)}`);
    expect([refused.status, refused.stderr.includes(EXPLANATION.slice(0, -1))], refused.stderr).to.eql([1, true]);
    for (const text of ["hi", "again"]) expect(await annal.ok("run", "--continue", text)).to.equal("ok\n");
    expect(server.last.text).to.include("An earlier message.");
    expect(JSON.stringify(await annal.exported("jsonl"))).to.include(REFUSED);
  });

  it("of a tool's result leaves the chat usable", async () => {
    const { server, annal } = await served({ "a.txt": REFUSED });
    server.refuses = REFUSED;
    server.will(call("read", { path: "a.txt" }));
    expect((await annal.run("run", "--continue", "Read a.txt.")).status).to.equal(1);
    expect(await annal.ok("run", "--continue", "hi")).to.equal("ok\n");
  });

  it("by a content filter's 400 leaves the chat usable", async () => {
    const server = await OpenAIServer.start();
    const flagged = { status: 400, error: { code: "invalid_prompt", message: "Your prompt was flagged." } };
    server.otherwise = server.compactor = ({ text }: Received) => (text.includes(REFUSED) ? flagged : "ok");
    const annal = new Annal({}, server.env);
    const { status, stderr } = await annal.run("run", "--continue", `Say ${REFUSED}. ${"And more. ".repeat(80)}`);
    expect([status, stderr.includes("Your prompt was flagged")], stderr).to.eql([1, true]);
    expect(await annal.ok("run", "--continue", "hi")).to.equal("ok\n");
  });
});

describe("a model that never says a word", () => {
  const silences: [string, object[], object, RegExp][] = [
    ["is cut off while it thinks", [], { thinking: "Hm.", stop: "max_tokens" }, /output limit/],
    ["ends at once", [], {}, /empty reply/],
    [
      "ends after a tool's result",
      [call("read", { path: "a.txt" })],
      {},
      /empty|without a (reply|word)|no (reply|words)/,
    ],
  ];
  for (const [name, first, answer, cause] of silences) {
    it(`and ${name} fails the run, with the cause`, async () => {
      const { server, annal } = await served({ "a.txt": "found" });
      writeFiles(annal.home, { "config.json": JSON.stringify({ retries: 0 }) });
      server.will(...first).otherwise = answer;
      const { status, stdout, stderr } = await annal.run("run", "hi");
      expect([status, stdout], stderr).to.eql([1, ""]);
      expect(stderr).to.match(cause);
    });
  }
});
