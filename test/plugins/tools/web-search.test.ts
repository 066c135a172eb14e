import { expect } from "chai";
import anthropic from "../../../plugins/providers/anthropic/index.ts";
import chatCompletions from "../../../plugins/providers/chat-completions/index.ts";
import openai from "../../../plugins/providers/openai/index.ts";
import web from "../../../plugins/tools/web/index.ts";
import { openChat } from "../../support/chat.ts";
import { type Canned, json, loopback, setVariables } from "../../support/wires/loopback.ts";

const PAGE = { url: "https://example.org/notes", title: "Release notes" };
const SUMMARY = "Version 9 is out.";

const stream = (events: any[]): Canned => ({
  headers: { "content-type": "text/event-stream" },
  chunks: events.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`),
});

function fromAnthropic(searches: number) {
  const found = [{ type: "web_search_result", ...PAGE, encrypted_content: "OPAQUE", page_age: null }];
  const blocks = [
    ...(searches > 0
      ? [
          { type: "server_tool_use", id: "s", name: "web_search", input: {} },
          { type: "web_search_tool_result", tool_use_id: "s", content: found },
        ]
      : []),
    { type: "text", text: SUMMARY },
  ];
  return stream([
    { type: "message_start", message: { usage: { input_tokens: 10_000, output_tokens: 0 } } },
    ...blocks.map((content_block, index) => ({ type: "content_block_start", index, content_block })),
    {
      type: "message_delta",
      delta: { stop_reason: "end_turn" },
      usage: { output_tokens: 1000, server_tool_use: { web_search_requests: searches } },
    },
    { type: "message_stop" },
  ]);
}

const searchCall = (action: object) => ({ type: "web_search_call", id: "w", status: "completed", action });
const output = [
  searchCall({ type: "search", sources: [{ type: "url", url: PAGE.url }] }),
  searchCall({ type: "open_page", url: PAGE.url }),
  {
    type: "message",
    content: [{ type: "output_text", text: SUMMARY, annotations: [{ type: "url_citation", ...PAGE }] }],
  },
];

const VENDORS = {
  anthropic: {
    plugin: anthropic,
    path: "/v1/messages",
    base: "",
    tool: "web_search_20260318",
    cost: 0.05,
    reply: fromAnthropic(2),
  },
  openai: {
    plugin: openai,
    path: "/v1/responses",
    base: "/v1",
    tool: "web_search",
    cost: 0.04,
    reply: stream([
      { type: "response.completed", response: { output, usage: { input_tokens: 10_000, output_tokens: 1000 } } },
    ]),
  },
  openrouter: {
    plugin: chatCompletions,
    path: "/v1/chat/completions",
    base: "/v1",
    tool: "openrouter:web_search",
    cost: 0.07,
    reply: stream([
      {
        choices: [
          {
            delta: { content: SUMMARY, annotations: [{ type: "url_citation", url_citation: PAGE }] },
            finish_reason: "stop",
          },
        ],
      },
      { choices: [], usage: { prompt_tokens: 10_000, completion_tokens: 1000, cost: 0.07 } },
    ]),
  },
};

async function openSearch(name: keyof typeof VENDORS, replies: Canned[], mode: "auto" | "review" = "auto") {
  const { plugin, path, base } = VENDORS[name];
  const server = await loopback({ [path]: replies });
  setVariables({
    [`${name.toUpperCase()}_API_KEY`]: "made-up-key",
    [`${name.toUpperCase()}_BASE_URL`]: server.url + base,
  });
  const flags = { model: name, compactor: "extractive", mode };
  const chat = await openChat({ plugins: { plugin, web }, flags, attended: true });
  const input = { text: "private words", call: { name: "web_search", input: { query: "latest version" } } };
  const search = async () => (await chat.client.result(await chat.client.submit(input))).text;
  return { chat, server, search };
}

describe("web_search", () => {
  for (const name of Object.keys(VENDORS) as (keyof typeof VENDORS)[]) {
    it(`asks ${name} in a request apart, and counts its cost`, async () => {
      const { reply, tool, cost } = VENDORS[name];
      const { chat, server, search } = await openSearch(name, [reply]);
      const text = await search();
      expect(text)
        .to.include(`${SUMMARY}\n\nSources:\n- Release notes: ${PAGE.url}\n</web-`)
        .and.include(`$${cost.toFixed(3)}]`);
      const [{ body, text: sent }] = server.requests as any;
      expect(body.tools.map(({ type }: any) => type)).to.eql([tool]);
      expect(sent).to.include("latest version").and.not.include("private words");
      expect(JSON.stringify(await chat.events())).not.to.include("OPAQUE");
      expect((await chat.events("completion"))[0].body.usage.cost).to.be.closeTo(cost, 1e-9);
    });
  }

  it("passes off no answer from memory as a result, and is not offered where there is no search", async () => {
    const refusal = json(
      { type: "error", error: { type: "invalid_request_error", message: "tools.0: unknown type" } },
      400,
    );
    const { chat, search } = await openSearch("anthropic", [fromAnthropic(0), refusal]);
    const names = async ({ client }: typeof chat) => (await client.tools()).map(({ name }) => name);
    expect(await search())
      .to.include("made no search")
      .and.not.include(SUMMARY);
    expect(await names(chat)).to.eql(["fetch", "web_search"]);
    expect(await search()).to.include("no longer offered");
    expect(await names(chat)).to.eql(["fetch"]);
    expect(await names(await openChat({ plugins: { web } }))).to.eql(["fetch"]);
  });
});
