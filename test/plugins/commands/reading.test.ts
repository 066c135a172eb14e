import { expect } from "chai";
import { localCommandsOf } from "../../../bin/services/local-commands.ts";
import commands from "../../../plugins/commands/index.ts";
import { textOf } from "../../../plugins/lib/commands.ts";
import { until } from "../../support/scratch.ts";
import { Machine, pushed, type SyncedChat } from "../../support/sync.ts";
import rules from "../../../plugins/tools/rules/index.ts";

/** Runs every command that is declared to only show something, and checks that the journal is as it was. */
async function expectToRead(machine: Machine, chat: SyncedChat) {
  machine.plugins = { commands, rules };
  const reading = localCommandsOf(await machine.setup()).filter(({ name, harmless }) => harmless && name !== "deny");
  const before = await chat.tip();
  expect(reading.length).to.be.above(10);
  for (const command of reading) {
    const args = command.usage?.startsWith("ID") ? "0" : "";
    const text = textOf(await command.run(args, { client: chat.client, note() {} }));
    expect(text, command.name).to.be.a("string");
  }
  expect(await chat.tip()).to.deep.equal(before);
  expect((await chat.client.status()).turn).to.equal(undefined);
}

describe("a built-in command that only reads", () => {
  it("works on a session whose writer key is elsewhere", async () => {
    const { chat } = await pushed(3, { visibility: "shared" });
    const reader = Object.assign(new Machine(), { plugins: { rules } });
    const copy = await reader.pull(await chat.link(false));
    expect((await copy.client.status()).readOnly).to.equal(true);
    await expectToRead(reader, copy);
  });

  it("does not wait for a pull, as a write does", async () => {
    const { remote, machine, chat } = await pushed(3);
    await chat.client.close();
    const [release, reads] = [remote.stall(), remote.reads.length];
    machine.plugins = { rules };
    const reopened = await machine.open();
    let written = false;
    const write = reopened.client.rename({ title: "later" }).then(() => (written = true));
    await until(() => remote.reads.length > reads);
    await expectToRead(machine, reopened);
    expect(written).to.equal(false);
    release();
    await write;
  });
});
