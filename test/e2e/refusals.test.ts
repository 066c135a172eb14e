// Whatever makes one request fail for good must not fail the next, and a turn with no words is no answer.
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { EXPLANATION } from "../support/anthropic/answer.ts";
import { Annal } from "../support/cli.ts";
import { OpenAIServer, type Received } from "../support/openai-server.ts";
import { until, writeFiles } from "../support/scratch.ts";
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

describe("content that a vendor will not take", () => {
  const unexplained = { status: 400, error: { message: "Error 1301." } };
  const refusals = { "a refusal": { stop: "refusal" }, "a 400 that names no cause": unexplained };
  async function picky(refusal: object, files = {}) {
    const { server, annal } = await served(files);
    const unless =
      (answer: string) =>
      ({ text }: { text: string }) =>
        text.includes(REFUSED) ? refusal : answer;
    server.otherwise = unless("ok");
    server.compactor = unless("a summary");
    await annal.ok("run", "-c", "An earlier message.");
    async function expectRecovery() {
      expect(await annal.ok("run", "-c", "hi")).to.equal("ok\n");
      const before = server.agentRequests.length;
      expect(await annal.ok("run", "-c", "again")).to.equal("ok\n");
      expect(server.agentRequests).to.have.length(before + 1);
      expect(server.last.text).to.include("An earlier message.");
      for (const { seq } of (await annal.json("inspect", "--type", "request")).slice(-2))
        await annal.ok("inspect", "--request", String(seq));
    }
    return { server, annal, expectRecovery };
  }

  it("fails one turn only, when a 400 names no cause", async () => {
    const { annal, expectRecovery } = await picky(unexplained);
    expect((await annal.run("run", "-c", `Say ${REFUSED}.`)).status).to.equal(1);
    await expectRecovery();
  });

  for (const [name, refusal] of Object.entries(refusals)) {
    it(`in the output of the user's own command costs no turn and no memory, after ${name}`, async () => {
      const { annal, expectRecovery } = await picky(refusal, { "a.txt": REFUSED });
      expect((await annal.pipe("!cat a.txt\n", "--plain")).stdout).to.include(REFUSED);
      await expectRecovery();
    });
  }

  it("in a message that steers a turn fails only that turn", async () => {
    const { server, annal, expectRecovery } = await picky({ stop: "refusal" }, { "a.txt": "found" });
    const { child, output, finished } = annal.start("--plain");
    server.will(async () => {
      child.stdin.end(`Say ${REFUSED}.\n`);
      await until(async () => (await annal.json("inspect", "--type", "input.queued")).length === 3);
      return call("read", { path: "a.txt" });
    });
    child.stdin.write("Read a.txt.\n");
    await finished;
    expect(output.stderr).to.include("leave the last step out");
    await expectRecovery();
  });

  it("in a child's work fails only the child", async () => {
    const { server, annal, expectRecovery } = await picky({ stop: "refusal" }, { "a.txt": REFUSED });
    server.will(call("delegate", { task: "Read a.txt." }), call("read", { path: "a.txt" }));
    expect(await annal.ok("run", "-c", "--mode", "auto", "Delegate it.")).to.equal("ok\n");
    expect(server.last.results[0]).to.include("refused");
    await expectRecovery();
  });

  it("holds up no summary, when only the compactor gets a 400 for it", async () => {
    const { server, annal } = await picky(unexplained);
    server.otherwise = "ok";
    await annal.ok("run", "-c", `Say ${REFUSED}. ${"And more. ".repeat(80)}`);
    await annal.ok("compact");
  });

  it("is not blamed for a 400 that every request gets", async () => {
    const { server, annal } = await served();
    server.otherwise = unexplained;
    for (const text of ["first words", "second words"]) expect((await annal.run("run", "-c", text)).status).to.equal(1);
    server.otherwise = "ok";
    await annal.ok("run", "-c", "go on");
    expect(server.last.text).to.include("first words").and.to.include("second words");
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
