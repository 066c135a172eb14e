import { expect } from "chai";
import { statusRow } from "../../tui/panes/status-line.ts";
import { textOfRow } from "../../tui/text/rows.ts";
import { themeOf } from "../../tui/theme.ts";
import { openChat } from "../support/chat.ts";

describe("the status line", () => {
  it("gives up one fact at a time as it narrows", async () => {
    const chat = await openChat();
    await chat.say("hello");
    const status = await chat.client.status();
    Object.assign(status, { title: "Main chat", visibility: "public", contextTokens: 12_000, contextWindow: 200_000 });
    Object.assign(status.settings, { model: "anthropic/claude-sonnet-5-6", mode: "review" });
    Object.assign(status.usage.agent, { requests: 1, input: 12_000, cost: 0.12, unpriced: 0, estimated: 1 });
    const at = (width: number) => textOfRow(statusRow(status, undefined, width, themeOf("dark", false)));
    expect(at(98)).to.include("cached");
    expect(at(78)).to.match(/^Main chat · public · claude-sonnet-5-6 · review +\d+s · 12k\/200k · ~\$0.12$/);
    expect(at(66)).to.match(/review +12k\/200k · ~\$0.12$/);
    expect(at(58)).to.match(/review +~\$0.12$/);
  });
});
