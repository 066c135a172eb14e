import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { connect, Host } from "../../../core/index.ts";
import delegate from "../../../plugins/tools/delegate.ts";
import planning from "../../../plugins/tools/planning/index.ts";
import { afterCrash, bodies, latch, never, rejection } from "../../support/drive.ts";
import { afterTest, until } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";
import { openTools } from "./open-tools.ts";

describe("the rights that the user gave", () => {
  it("do not grow when a child of a plan is opened after a crash", async () => {
    const chat = await openTools({}, { flags: { mode: "plan" }, plugins: { delegate } });
    chat.model.will(call("delegate", { task: "look around" }), never);
    await chat.client.submit({ text: "go" });
    await until(() => chat.model.requests.length === 2);
    const [{ session }] = await bodies(chat, "child.started");

    const { host, cwd, model } = await afterCrash(chat, { summaries: false });
    model.will(call("write", { path: "x", content: "x" }), "done");
    const launch = { cwd, flags: {}, attended: false };
    const child = connect(new Host(await host.home.open(session), host.setup, launch), launch);
    afterTest(() => child.close());
    await child.start({ summaries: "needed" });
    await child.idle();
    expect(existsSync(join(cwd, "x"))).to.equal(false);
    expect((await child.status()).lastTurn).to.include({ outcome: "failed" });
    expect(await child.result(await child.submit({ text: "my own words" }))).to.include({ outcome: "answered" });
  });

  it("are not said to shrink in the pane of a child, which follows its parent", async () => {
    const chat = await openTools({}, { plugins: { delegate } });
    chat.model.will(call("delegate", { task: "look around" }), never);
    await chat.client.submit({ text: "go" });
    await until(() => chat.model.requests.length === 2);
    const [{ session }] = await bodies(chat, "child.started");
    const watcher = connect(chat.setup.hosts.get(session)!, { cwd: chat.cwd, flags: {}, attended: true });
    afterTest(() => watcher.close());
    expect((await watcher.status()).settings.mode).to.equal("auto");
    expect((await rejection(watcher.set({ mode: "plan" }))).message).to.include("its parent's");
  });

  for (const mode of ["approve", "chat"] as const) {
    it(`do not grow from --mode ${mode} by /plan on and /plan off`, async () => {
      const { client } = await openTools({}, { flags: { mode }, plugins: { planning } });
      for (const args of ["on", "off"]) await client.command({ name: "plan", args });
      expect((await client.status()).settings.mode).to.equal(mode);
    });
  }

  it("shrink at once if the mode is lowered while the reviewer thinks", async () => {
    const [asked, verdict] = [latch(), latch<{ approve: boolean; reason: string }>()];
    const chat = await openTools(
      {},
      {
        flags: { mode: "review" },
        config: { reviewer: "slow" },
        plugins: {
          slow: (annal) => void annal.reviewer({ name: "slow", review: () => (asked.open(), verdict.opened) }),
        },
      },
    );
    const used = chat.use("shell", { command: "touch x" });
    await asked.opened;
    await chat.client.set({ mode: "plan" });
    verdict.open({ approve: true, reason: "Harmless." });
    expect(await used).to.include({ outcome: "denied" });
    expect(existsSync(join(chat.cwd, "x"))).to.equal(false);
  });

  it("over shell hold for background commands and their input", async () => {
    const open = (tools: any, rules = {}, mode: any = "auto") =>
      openTools({}, { flags: { mode }, config: { permissions: { tools, rules } } });
    const denied = await open({ shell: "deny", "*": "allow" });
    await denied.use("shell_start", { command: "touch x" });
    await denied.use("shell_input", { id: "any", text: "touch x\n" });
    expect((await bodies(denied, "approval")).map(({ verdict, by }) => `${verdict} ${by}`)).to.deep.equal([
      "deny override:shell",
      "deny override:shell",
    ]);

    const narrowed = await open({ shell: "allow", "shell_*": "deny" });
    expect(await narrowed.use("shell_start", { command: "true" })).to.include({ outcome: "denied" });

    const ruled = await open({}, { shell: ["cat"] }, "review");
    const [, id] = /Command (\w+)/.exec(await ruled.ok("shell_start", { command: "cat" }))!;
    expect(await ruled.use("shell_start", { command: "touch x" })).to.include({ outcome: "denied" });
    expect(await ruled.use("shell_input", { id, text: "cat\n" })).to.include({ outcome: "denied" });
  });
});
