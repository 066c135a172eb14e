import { expect } from "chai";
import { realWorld } from "../../../core/util/world.ts";
import { describeUsage, usageReport } from "../../../plugins/lib/usage.ts";
import { openChat } from "../../support/chat.ts";
import { reopen } from "../../support/drive.ts";

const tokens = { input: 1000, output: 100, cacheRead: 3000, cacheWrite: 0 };

describe("usage", () => {
  it("is summed by model and by day, across restarts, a clock that goes back, and a rebuilt projection", async () => {
    let day = "2027-01-01";
    let chat = await openChat({ world: { ...realWorld, now: () => Date.parse(`${day}T23:59:00Z`) } });
    chat.model.info = { window: 1_000_000, price: { input: 2, output: 10, cacheRead: 0.1 } };
    const turns = [
      ["2027-01-01", "a", undefined],
      ["2027-01-02", "a", undefined],
      ["2027-01-02", "b", 0.5],
      ["2027-01-01", "a", undefined],
    ] as const;
    for (const [date, model, cost] of turns) {
      day = date;
      await chat.client.set({ model: `scripted/${model}` });
      chat.model.will({ text: "ok", usage: { ...tokens, cost } });
      await chat.say("hi");
      chat = await reopen(chat);
    }
    const report = await usageReport(chat.client);
    expect(report.byDay.map((row) => [row.day, row.requests, row.estimated])).to.deep.equal([
      ["2027-01-01", 2, 2],
      ["2027-01-02", 2, 1],
    ]);
    expect(report.byModel.map((row) => [row.model, row.input, row.cost.toFixed(4), row.cacheShare])).to.deep.equal([
      ["scripted/a", 3000, "0.0099", 0.75],
      ["scripted/b", 1000, "0.5000", 0.75],
    ]);
    expect(describeUsage(report)).to.match(/scripted\/a\n.*75% +~\$0\.010\nscripted\/b\n.*75% +\$0\.50\n/);

    chat.host.session.journal.store.put("checkpoint", undefined);
    expect(await usageReport((await reopen(chat)).client)).to.deep.equal(report);
  });

  it("says that a model with no price has an unknown cost", async () => {
    const chat = await openChat();
    chat.model.will({ text: "ok", usage: tokens });
    await chat.say("hi");
    expect(describeUsage(await usageReport(chat.client))).to.match(/^agent .* unknown$/m);
  });
});
