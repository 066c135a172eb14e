import { expect } from "chai";
import { openAnthropicChat } from "../../support/anthropic/chat.ts";
import { addNotes, bodies, times } from "../../support/drive.ts";
import { FakeWorld } from "../../support/fake-world.ts";
import { until } from "../../support/scratch.ts";

describe("a compactor's server that accepts a request and never answers", () => {
  it("is waited for visibly, then hung up on, and the chat goes on", async () => {
    const world = new FakeWorld();
    const { server, chat } = await openAnthropicChat({ world, flags: { compactor: "anthropic/claude-haiku-5-5" } });
    server.compactor = { breaks: "never" };
    await addNotes(chat, times(8, 9000));
    const answered = chat.say("hello");
    const unanswered = (await until(() => server.compactorRequests[0]))!;
    await until(async () => (await chat.client.status()).activity.doing === "waiting-for-summaries");
    expect(server.agentRequests).to.be.empty;

    await world.elapse(20_000);
    expect(await answered).to.include({ outcome: "answered" });
    await until(() => unanswered.closed);
    expect(new Set((await bodies(chat, "summary")).map(({ author }) => author))).to.have.all.keys("extractive");
    for (let id = 0; id < 8; id++) expect(server.last.text).to.contain(`n${id} x`);
    expect(await chat.say("again")).to.include({ outcome: "answered" });
  });
});
