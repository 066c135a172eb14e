import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { OpenAIServer } from "../support/openai-server.ts";
import { writeFiles } from "../support/scratch.ts";
import { history, jsonLines, served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { loopback } from "../support/wires/loopback.ts";
import { done, lines, message, shown } from "../support/wires/ollama.ts";

describe("one session through Anthropic, OpenAI and Ollama", () => {
  slowIt("keeps its memory, fits it to the small window, and exports no credential or endpoint", async () => {
    const openai = await OpenAIServer.start();
    const zoom = { tool_calls: [{ id: "z", function: { name: "zoom", arguments: { id: 0, n: 1 } } }] };
    const counts = { prompt_eval_count: 5000, eval_count: 5 };
    const ollama = await loopback({
      "/api/show": [shown({ trained: 16_384 })],
      "/api/chat": [
        lines(message(zoom), done("stop", counts)),
        lines(message({ content: "From Ollama." }), done("stop", counts)),
      ],
    });
    const { server: anthropic, annal } = await served({}, { OPENAI_BASE_URL: openai.url, OLLAMA_HOST: ollama.url });
    const fact = `${"Some background. ".repeat(60)}The door code is 7741.`;

    anthropic.will(
      { thinking: "PONDERING", ...call("shell", { command: "echo $ANTHROPIC_API_KEY" }) },
      "From Anthropic.",
    );
    await annal.ok("run", "-c", "--mode", "auto", fact);
    writeFiles(annal.cwd, { "old.jsonl": jsonLines(history(300)) });
    await annal.ok("import", "old.jsonl");

    await annal.pipe(openai.key, "login", "openai");
    await annal.ok("set", "model", "openai");
    openai.will({ thinking: "PONDERING", ...call("zoom", { id: 0, n: 1 }) }, "From OpenAI.");
    expect(await annal.ok("run", "-c", `which code? my key is ${openai.key}`)).to.equal("From OpenAI.\n");
    expect(openai.agentRequests[0]!.text).to.include("From Anthropic.");
    expect(openai.agentRequests[1]!.results[0]).to.include(fact);

    await annal.ok("set", "model", "ollama/toy");
    expect(await annal.ok("run", "-c", "and again?")).to.equal("From Ollama.\n");
    const [first, second] = ollama.to("/api/chat");
    expect(first!.text).to.include("From OpenAI.").and.not.include("PONDERING");
    expect(first!.text.length)
      .to.be.below(16_384 * 3)
      .and.below((await annal.json("status")).viewBytes);
    expect(second!.body.messages.at(-1).content).to.include(fact);

    const exported = await annal.ok("export", "--format", "events");
    for (const hidden of [anthropic.key, openai.key, "PONDERING", "127.0.0.1"]) expect(exported).not.to.include(hidden);
    const agents = (await annal.json("usage")).byModel.filter(({ role }: any) => role === "agent");
    expect(agents.map(({ model, estimated }: any) => [model, estimated])).to.deep.equal([
      ["anthropic/claude-sonnet-5-6", 2],
      ["ollama/toy", 0],
      ["openai/gpt-6.2-sol", 2],
    ]);
    expect([anthropic.refused, openai.refused]).to.deep.equal([[], []]);
    await annal.ok("verify");
  });
});
