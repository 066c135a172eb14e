import { expect } from "chai";
import instructions from "../../plugins/tools/instructions/index.ts";
import type { ContextReport, Entry } from "../../core/index.ts";
import { describeContext } from "../../plugins/lib/reports.ts";
import { call, calls, type Received } from "../support/anthropic-server.ts";
import { openAnthropicChat } from "../support/anthropic/chat.ts";
import { Annal } from "../support/cli.ts";
import { bodies, never, reopen } from "../support/drive.ts";
import { writeFiles } from "../support/scratch.ts";
import { slowIt } from "../support/size.ts";

/** A request's texts in order, each with whose it is. Reasoning is never journaled. */
function textsReceived({ body }: Received) {
  const textOf = (block: any) =>
    block.type === "tool_use"
      ? `${block.id} ${block.name} ${JSON.stringify(block.input)}`
      : (block.text ?? block.content);
  return {
    tools: body.tools.map(({ name, description, input_schema }: any) => ({ name, description, input: input_schema })),
    system: body.system[0].text,
    texts: body.messages.flatMap(({ role, content }: any) =>
      content.filter(({ type }: any) => type !== "thinking").map((block: any) => [role, textOf(block)]),
    ),
  };
}

function textsShown({ tools, system, entries }: Omit<ContextReport, "window">) {
  function textsOf(entry: Entry) {
    if (entry.role === "user") return entry.parts.map(({ text }) => ["user", text]);
    if (entry.role === "tool") return [["user", entry.text]];
    const made = entry.calls.map((each) => `${each.id} ${each.name} ${each.arguments}`);
    return [entry.text, ...made].filter(Boolean).map((text) => ["assistant", text]);
  }
  return { tools, system, texts: entries.flatMap(textsOf) };
}

describe("annal inspect --request", () => {
  slowIt("shows the texts that the server received, across merges, refreshes and a restart in mid-turn", async () => {
    const opened = await openAnthropicChat({
      plugins: { instructions },
      flags: { compactor: "anthropic/claude-haiku-5-5" },
      config: { view: { high: 4000, low: 2000 }, models: { "anthropic/claude-sonnet-5-6": { window: 8000 } } },
    });
    const { server } = opened;
    let { chat } = opened;
    const say = (times: number) => call("say", { text: `größe ${times} 語\n`, times });

    for (let turn = 0; turn < 12; turn++) {
      const steps = Array.from({ length: turn % 3 === 1 ? 14 : 2 }, (_, step) =>
        say(1 + ((turn * 31 + step * 47) % 200)),
      );
      server.will({ thinking: "Hm.", text: "Two at once.", ...calls(say(2), say(60)) }, ...steps);
      if (turn === 4) writeFiles(chat.cwd, { "AGENTS.md": "Use tabs." });
      if (turn === 6) server.will(() => (void chat.client.close(), never()), say(3));
      server.will(`Reply ${turn}.\n${"With detail. ".repeat(turn * 8)}`);
      const { outcome } = await chat.say(`Request ${turn}: ${"and more ".repeat(turn * 10)}`);
      expect(outcome).to.equal(turn === 6 ? "suspended" : "answered");
      if (turn === 6) await (chat = await reopen(chat)).client.idle();
    }
    expect(server.refused).to.be.empty;
    expect((await chat.events("view.merged")).length).to.be.above(3);
    expect((await bodies(chat, "context")).filter(({ continued }) => continued).length).to.be.above(3);

    // A new host has nothing but the journal to go by.
    chat = await reopen(chat, { summaries: false });
    const seqs = (await chat.events("request")).map(({ seq }) => seq);
    const shown = await Promise.all(seqs.map((seq) => chat.client.request({ seq })));
    expect(shown.map(textsShown)).to.deep.equal(server.agentRequests.map(textsReceived));

    await chat.client.close();
    const annal = new Annal({}, { ANNAL_HOME: chat.home });
    const inspect = ["inspect", "--session", chat.client.session, "--request"];
    expect(await annal.json(...inspect, String(seqs[20]))).to.deep.equal(shown[20]);
    const printed = await annal.ok(...inspect, String(seqs.at(-1)));
    expect(printed.trim()).to.equal(describeContext(shown.at(-1)!).trim());
    for (const [, text] of textsReceived(server.last).texts)
      expect(printed).to.contain(text.replace(/^toolu_\w+ /, "").trim());
  });
});
