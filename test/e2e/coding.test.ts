import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call, type Received } from "../support/anthropic-server.ts";
import { writeFiles } from "../support/scratch.ts";
import { history, jsonLines, served } from "../support/served.ts";

const REPOSITORY = {
  "AGENTS.md": "Run the tests with `node test.js`.\n",
  "sum.js": "exports.sum = (a, b) => a - b;\n",
  "test.js": 'require("node:assert").equal(require("./sum.js").sum(2, 3), 5);\nconsole.log("passed");\n',
};

const FIRST_MESSAGE = `Fix the failing test. Café 日本 😀\n${"Keep every exported name as it is. ".repeat(30)}The last words.`;

/** Acts only on what it is shown: it opens the line that starts at message 0, until no second half comes with it. */
function zoomToFirst({ text, results: [result] }: Received) {
  const shown = /^0\+(\d+)\|/m.exec(result ?? text)![1];
  if (result !== undefined && !/^[1-9]\d*\+\d+\|/m.test(result)) return result;
  return call("zoom", { id: 0, n: Number(shown) });
}

describe("real work through the Anthropic SDK", () => {
  it("fixes a failing test, and 2,000 messages later zooms down to the first message", async () => {
    const { server, annal } = await served(REPOSITORY);
    server.will(
      { thinking: "First see it fail.", ...call("shell", { command: "node test.js" }) },
      call("read", { path: "sum.js" }),
      { text: "It subtracts.", ...call("edit", { path: "sum.js", old: "a - b", new: "a + b" }) },
      call("shell", { command: "node test.js" }),
      ({ results }) => `The test says: ${results[0]!.trim()}`,
    );
    expect(await annal.ok("run", "--continue", "--mode", "auto", FIRST_MESSAGE)).to.equal("The test says: passed\n");
    expect(server.agentRequests[1]!.results[0]).to.include("AssertionError");
    expect(execFileSync(process.execPath, ["test.js"], { cwd: annal.cwd, encoding: "utf8" })).to.equal("passed\n");
    expect(readFileSync(join(annal.cwd, "sum.js"), "utf8")).to.include("a + b");
    expect(JSON.stringify(server.last.body.system)).to.include("Run the tests with");
    for (const { usage } of server.agentRequests.slice(1)) expect(usage.cache_read_input_tokens).to.be.above(0);
    expect(server.compactorRequests).to.be.empty;

    // After another turn, the first message is no longer a recent one.
    await annal.ok("run", "--continue", "Thanks.");
    writeFiles(annal.cwd, { "more.jsonl": jsonLines(history(2000)) });
    await annal.ok("import", "more.jsonl", "--compactor", "extractive");
    const status = await annal.json("status");
    expect(status).to.include({ messages: 2013, unsummarized: 0 });
    expect(status.viewBytes).to.be.at.most(64_000);

    server.otherwise = zoomToFirst;
    const before = server.agentRequests.length;
    const answer = await annal.ok("run", "--continue", "What was my very first message?");
    expect(server.agentRequests[before]!.text).not.to.include(FIRST_MESSAGE);
    expect(server.agentRequests.length - before).to.be.above(3);
    expect(answer).to.equal(`0+1|user: ${FIRST_MESSAGE}\n`);
    expect(server.refused).to.be.empty;

    const [request] = (await annal.json("inspect", "--type", "request")).slice(-1);
    const seen = await annal.json("inspect", "--request", String(request.seq));
    expect(server.last.text).to.include(seen.entries[0].parts.map((part) => part.text).join(""));
    await annal.ok("verify");
  });

  it("has the model compactor summarise an import, and returns when it is done", async () => {
    const { server, annal } = await served({ "old.jsonl": jsonLines(history(24)) });
    await annal.ok("import", "old.jsonl", "--yes");
    expect(await annal.json("status")).to.include({ messages: 24, unsummarized: 0 });
    const authors = (await annal.json("inspect", "--type", "summary")).map(({ body }) => body.author);
    expect(new Set(authors)).to.deep.equal(new Set(["anthropic/claude-haiku-5-5"]));
    expect(authors).to.have.length(server.compactorRequests.length);
  });

  it("ends in an ordinary answer at the limit of steps", async () => {
    const { server, annal } = await served();
    server.otherwise = ({ body }) => (body.tool_choice?.type === "none" ? "Two steps are done." : call("list"));
    const { status, stdout, stderr } = await annal.run("run", "--max-turns", "2", "go on for ever");
    expect({ status, stdout }).to.deep.equal({ status: 0, stdout: "Two steps are done.\n" });
    expect(stderr).to.include("limit of 2 tool steps");
  });

  it("refuses a command when nobody can be asked, even with --yes, and tells both", async () => {
    const { server, annal } = await served();
    server.will(call("shell", { command: "touch made" }), "I could not.");
    const { status, stderr } = await annal.run("run", "--yes", "make a file");
    expect(status).to.equal(0);
    expect(stderr).to.include("nobody is there to ask");
    expect(server.last.results[0]).to.include("nobody is there to ask");
    expect(() => readFileSync(join(annal.cwd, "made"))).to.throw("ENOENT");
  });
});
