// What the model is given of the last few minutes, through the built program and the vendors' SDKs.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { OpenAIServer } from "../support/openai-server.ts";
import { until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { KEYS, TestTerminal } from "../support/terminal.ts";
import { slowIt } from "../support/size.ts";

const FILES = { "a.txt": "the limit is 41\n", "b.txt": "other\n", "c.txt": "third\n" };

/** Plays a model that reads a.txt unless it can see its text. */
const readsIfNeeded = ({ text }: { text: string }) =>
  text.includes("the limit is 41")
    ? { thinking: "I have it.", text: "It is 41." }
    : { thinking: "I must read it.", ...call("read", { path: "a.txt" }) };

const lastTextOf = ({ body }: { body: any }) => JSON.stringify(body.messages.at(-1));

describe("a follow-up", () => {
  it("from another process makes no second read, and reads the cache, until the key changes", async () => {
    const { server, annal } = await served(FILES);
    server.otherwise = readsIfNeeded;
    await annal.ok("run", "--continue", "What is the limit?");
    const { usage } = server.last;
    expect(await annal.ok("run", "--continue", "Say it again.")).to.equal("It is 41.\n");
    expect([server.agentRequests.length, server.refused]).to.deep.equal([3, []]);
    const cached = usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
    expect(server.last.usage.cache_read_input_tokens).to.equal(cached);
    expect(JSON.stringify(server.last.body)).to.contain("I must read it.").and.contain("I have it.");

    const { seq } = (await annal.json("inspect", "--type", "request")).at(-1);
    expect(await annal.ok("inspect", "--request", String(seq))).to.match(/the limit is 41[^]*Say it again\./);

    server.key = "sk-ant-another-made-up-key";
    server.will("ok");
    await annal.with(server.env).ok("run", "--continue", "And now?");
    expect(server.last.body.messages).to.have.length(1);
    expect(server.last.text).to.contain("Files that you lately read or changed, newest first: a.txt");
  });

  slowIt("gives OpenAI its reasoning back", async () => {
    const server = await OpenAIServer.start();
    const annal = new Annal(FILES, server.env);
    server.otherwise = readsIfNeeded;
    for (const text of ["What is the limit?", "Say it again."]) await annal.ok("run", "--continue", text);
    expect([server.agentRequests.length, server.refused]).to.deep.equal([3, []]);
    expect(server.last.body.input.filter(({ type }) => type === "reasoning")).to.have.length(2);
  });

  it("after Esc makes no second read, and is told of changed files and of an undo", async () => {
    const { server, annal } = await served(FILES);
    const terminal = await TestTerminal.open(annal);
    server.will(...["a", "b", "c"].map((name) => call("read", { path: `${name}.txt` })), { breaks: "never" });
    terminal.send("Look at the files.");
    await until(() => server.agentRequests.length === 4);
    terminal.type(KEYS.escape);
    await terminal.shows(/cancelled/i);

    writeFiles(annal.cwd, { "b.txt": "changed by hand\n" });
    rmSync(join(annal.cwd, "c.txt"));
    server.will(readsIfNeeded);
    terminal.send("No, only the limit.");
    await terminal.shows("It is 41.");
    expect(lastTextOf(server.last)).to.match(/Changed on disk since [^:]*: c\.txt \(gone\), b\.txt \(at [\d:]+\)\\n/);

    server.will(call("edit", { path: "a.txt", old: "41", new: "42" }), "I raised it.");
    terminal.send("Raise it.");
    await terminal.shows("I raised it.");
    expect(lastTextOf(server.agentRequests.at(-2)!)).not.to.contain("Changed on disk");
    terminal.send("/undo");
    await terminal.shows(/undid|undone|took back/i);
    for (const [first, answer] of [
      [[], "Warm."],
      [["/compact"], "Fresh."],
    ] as const) {
      server.will(answer);
      for (const line of [...first, "What is it now?"]) terminal.send(line);
      await terminal.shows(answer);
      const { text } = server.last;
      expect(text.lastIndexOf('kind="note"'), answer).to.be.above(text.lastIndexOf("I raised it."));
    }
    expect([server.last.body.messages.length, server.refused]).to.deep.equal([1, []]);
  });
});
