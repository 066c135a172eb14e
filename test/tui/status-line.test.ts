import { join } from "node:path";
import { expect } from "chai";
import { statusRow } from "../../tui/panes/status-line.ts";
import { textOfRow } from "../../tui/text/rows.ts";
import { themeOf } from "../../tui/theme.ts";
import { openChat } from "../support/chat.ts";
import { scratch } from "../support/scratch.ts";

describe("the status line", () => {
  it("gives up one fact at a time as it narrows", async () => {
    const chat = await openChat({ cwd: join(scratch({ "shop/.git/HEAD": "ref: refs/heads/fix-cart\n" }), "shop") });
    await chat.say("hello");
    const status = await chat.client.status();
    Object.assign(status, { title: "Main chat", visibility: "public", contextTokens: 12_000, contextWindow: 200_000 });
    Object.assign(status.settings, { model: "anthropic/claude-sonnet-5-6", mode: "review" });
    Object.assign(status.usage.agent, { requests: 1, input: 12_000, cost: 0.12, unpriced: 0, estimated: 1 });
    const at = (width: number) => textOfRow(statusRow(status, {}, width, themeOf("dark", false)));
    expect(at(200)).to.match(
      /shop:fix-cart · Main chat · public · anthropic\/\S+ · review +\d+s · context 12k\/200k · ~\$0.12$/,
    );
    expect(at(90)).to.match(
      /^shop:fix-cart · Main chat · public · claude-sonnet-5-6 · review +\d+s · 12k\/200k · ~\$0.12$/,
    );
    expect(at(78)).to.match(/^shop:fix-cart · .* review +~\$0.12$/);
    expect(at(58)).to.match(/^fix-cart · public · claude-sonnet-5-6 · review +~\$0.12$/);
    expect(at(20)).to.match(/^review *$/);
  });
});
