import { Session as Inspector } from "node:inspector";
import { expect } from "chai";
import { Sessions } from "../../../../bin/services/attach/sessions.ts";
import { readAddress } from "../../../../bin/services/attach/address.ts";
import { afterTest, until } from "../../../support/scratch.ts";
import { Machine, pushed } from "../../../support/sync.ts";

/** Opens the chat as the program does. Returns the source files whose code ran from `submit` until it was on disk. */
async function filesRunBySubmit(machine: Machine) {
  const sessions = new Sessions(await machine.setup(), "chat");
  const session = await machine.home.openCurrent(machine.cwd);
  const client = await sessions.host(session, { cwd: machine.cwd, flags: {}, attended: true });
  afterTest(() => client.close());
  await client.start({ summaries: "eager" });
  await client.idle();
  // The socket opens in the background, and first looks for a remote.
  await until(() => readAddress(machine.home, session.id));

  const inspector = new Inspector();
  inspector.connect();
  afterTest(() => inspector.disconnect());
  inspector.post("Profiler.enable");
  inspector.post("Profiler.startPreciseCoverage", { callCount: true });
  const coverage = new Promise<any[]>((resolve) => {
    const take = () => inspector.post("Profiler.takePreciseCoverage", (_, { result }) => resolve(result));
    session.onAppend.add(({ type }) => type === "input.queued" && void session.journal.synced().then(take));
  });
  await client.result(await client.submit({ text: "hello" }));
  const ran = (await coverage).filter(({ functions }) => functions.some(({ ranges }: any) => ranges[0].count > 0));
  return ran.flatMap(({ url }) => /(?<!\/test)\/((?:core|bin|plugins)\/[\w/-]+\.ts)/.exec(url)?.[1] ?? []);
}

const isSync = (file: string) => file.includes("/sync/");

describe("a message's way to the disk", () => {
  it("runs no sync code in a session with no remote", async () => {
    const files = await filesRunBySubmit(new Machine());
    expect(files).to.include.members(["core/host/client.ts", "core/host/inbox.ts", "core/journal/store.ts"]);
    expect(files.filter(isSync)).to.eql([]);
  });

  it("does run it in a session that has one", async () => {
    const { machine, chat } = await pushed(2);
    await chat.client.close();
    expect(await filesRunBySubmit(machine)).to.include("bin/services/sync/session-sync.ts");
  });
});
