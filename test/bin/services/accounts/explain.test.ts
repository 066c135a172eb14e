import { expect } from "chai";
import { serverError } from "../../../../core/index.ts";
import chatCompletions from "../../../../plugins/providers/chat-completions/index.ts";
import { openChat } from "../../../support/chat.ts";
import { setVariables } from "../../../support/wires/loopback.ts";

/** No request is sent. */
async function explainer(model = "openrouter") {
  const chat = await openChat({ plugins: { chatCompletions }, summaries: false });
  return (status: number, words: string, code?: string) =>
    chat.setup.models.find(model).explain(serverError(status, words, code));
}

describe("a server's error", () => {
  const faults: Record<string, [status: number, words: string, code?: string][]> = {
    overflow: [
      [400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)"],
      [400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens"],
      [400, "The input (9000 tokens) is longer than the model's context length (8192 tokens)."],
      [400, "tokens to keep from the initial prompt is greater than the context length"],
      [400, "invalid params, context window exceeds limit"],
      [400, "Your request exceeded model token limit: 262144"],
      [400, "Prompt too long"],
      [400, "Range of input length should be [1, 30720]"],
      [400, "Input is too long for requested model."],
      [400, "Please reduce the length of the messages or completion."],
      [429, "Request too large for gpt-6.2-sol on tokens per min (TPM): Limit 30000, Requested 45000."],
    ],
    rejected: [
      [400, "Output blocked by content filtering policy"],
      [400, "Invalid prompt.", "invalid_prompt"],
      [400, "The response was filtered.", "content_filter"],
      [400, "Content Exists Risk"],
      [400, "Input data may contain inappropriate content.", "data_inspection_failed"],
      [403, 'This model requires moderation. Your input was flagged for "violence"'],
    ],
    passing: [
      [429, "Your input token count per minute exceeds the limit."],
      [429, "Usage limit reached. Try again in 20s."],
      [500, "The content filter is unavailable."],
    ],
    lasting: [
      [400, "max_tokens: 200000 exceeds the maximum of 64000"],
      [429, "Usage limit reached."],
    ],
  };
  for (const [fault, errors] of Object.entries(faults)) {
    it(`is ${fault} in each vendor's words`, async () => {
      const explain = await explainer();
      for (const error of errors) expect(explain(...error).fault, error[1]).to.equal(fault);
    });
  }

  it("gives the wait that its message asks for", async () => {
    const explain = await explainer();
    const waits = {
      "Please try again in 21.509s. Visit": 21_509,
      "Please try again in 340ms.": 340,
      "try again in 1m3.5s": 63_500,
      "Please retry after 20 seconds.": 20_000,
      "Retry in 2 minutes": 120_000,
      "Try again in 3 months": undefined,
    };
    for (const [words, wait] of Object.entries(waits)) expect(explain(429, words).retryAfterMs, words).to.equal(wait);
  });

  it("keeps a vendor's link, but no query, private address or endpoint", async () => {
    const links =
      "https://openrouter.ai/settings/credits?token=x https://llm.corp/v1 https://a:b@c.example http://10.0.0.1:81";
    expect((await explainer())(400, links).message).to.include(
      "https://openrouter.ai/settings/credits [address] [address] [address])",
    );
    setVariables({ OPENAI_BASE_URL: "https://gateway.example/v1" });
    const { message } = (await explainer("compatible/toy"))(
      400,
      "https://docs.gateway.example/a https://vendor.example/b",
    );
    expect(message).to.include("[address] https://vendor.example/b");
  });
});
