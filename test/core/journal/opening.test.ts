import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Home } from "../../../core/index.ts";
import { type Chat, openChat } from "../../support/chat.ts";
import { rejection, reopen, transcript } from "../../support/drive.ts";
import { afterTest, scratch, scratchHome } from "../../support/scratch.ts";

function openFromAnotherProcess(chat: Chat) {
  const script = `new (require("classic-level").ClassicLevel)(process.argv[1]).open()
    .then(() => "opened", (error) => error.cause.code).then(console.log)`;
  const path = join(chat.home, "sessions", chat.client.session, "journal");
  return execFileSync(process.execPath, ["-e", script, path], { cwd: import.meta.dirname, encoding: "utf8" }).trim();
}

/** With no spare copy to fall back on. */
function editKeys(chat: Chat, change: (text: string) => string) {
  const path = join(chat.home, "keys", `${chat.client.session}.json`);
  rmSync(`${path}.copy`, { force: true });
  writeFileSync(path, change(readFileSync(path, "utf8")));
}

describe("opening a session", () => {
  it("tells a second opener why not, and keeps the lock", async () => {
    const chat = await openChat();
    const error = await rejection(openChat(chat.options));
    expect(error.code).to.equal("locked");
    expect(error.message).to.contain("open in another");
    expect(openFromAnotherProcess(chat)).to.equal("LEVEL_LOCKED");
    expect(await chat.say("still here")).to.include({ outcome: "answered" });
    await chat.client.close();
    expect(openFromAnotherProcess(chat)).to.equal("opened");
  });

  it("lets first launches at once agree on one session", async () => {
    const [path, project] = [scratch(), scratch()];
    const launches = await Promise.allSettled([1, 2, 3].map(() => new Home(path).openCurrent(project)));
    const opened = launches.flatMap((launch) => (launch.status === "fulfilled" ? [launch.value] : []));
    for (const session of opened) afterTest(() => session.close());
    const refusals = launches.flatMap((launch) => (launch.status === "rejected" ? [launch.reason.code] : []));
    expect(refusals).to.deep.equal(["locked", "locked"]);
    expect(new Home(path).current(project)).to.equal(opened[0]!.id);
    expect(readdirSync(join(path, "sessions"))).to.deep.equal([opened[0]!.id]);
    expect(readdirSync(join(path, "keys"))).to.have.members([".json", ".json.copy"].map((end) => opened[0]!.id + end));
  });

  it("keeps an event of an unknown type, and passes over it", async () => {
    const chat = await openChat();
    await chat.say("before");
    const { state } = chat.host.session;
    const event = chat.host.session.appendUntyped("later.invention", { id: 99, text: "?", spans: [1] });
    expect(chat.host.session.state).to.deep.equal({
      ...state,
      events: state.events + 1,
      head: chat.host.session.state.head,
    });
    const again = await reopen(chat);
    await again.say("after");
    expect(await again.events("later.invention")).to.deep.equal([event]);
    expect(await transcript(again)).to.deep.equal(["user: before", "talk: ok", "user: after", "talk: ok"]);
    await again.client.verify({});
  });

  it("is read-only without the writer key", async () => {
    const chat = await openChat();
    await chat.say("hello");
    editKeys(chat, (text) => JSON.stringify({ ...JSON.parse(text), writer: undefined }));
    const again = await reopen(chat);
    expect(await rejection(again.say("more"))).to.include({ code: "read-only" });
    expect(await transcript(again)).to.deep.equal(["user: hello", "talk: ok"]);
  });

  it("refuses a writer key that is not the session's, and quotes no broken key file", async () => {
    const chat = await openChat();
    editKeys(chat, (text) => JSON.stringify({ ...JSON.parse(text), writer: "ab".repeat(32) }));
    expect((await rejection(reopen(chat))).message).to.contain("The keys of session");
    editKeys(chat, (text) => text.replace('"abab', "abab"));
    expect((await rejection(reopen(chat))).message)
      .to.contain("The keys of session")
      .and.not.contain("abab");
  });

  it("says that a closed session is closed, not damaged", async () => {
    const chat = await openChat();
    await chat.say("hello");
    await chat.client.close();
    for (const late of [chat.messages, () => chat.say("late"), () => chat.client.rename({ title: "late" })]) {
      expect(await rejection(late)).to.include({ code: "closed" });
    }
    expect(await transcript(await reopen(chat))).to.have.length(2);
  });

  it("finds a session by its title or the start of its id", async () => {
    const home = new Home(scratchHome());
    const ids = [];
    for (const title of ["twin", "twin", "single"]) {
      const session = await home.create("/project", { visibility: "private", title });
      await session.close();
      ids.push(session.id);
    }
    expect(home.find("single")).to.equal(ids[2]);
    expect(home.find(ids[0]!.slice(0, 12).toUpperCase())).to.equal(ids[0]);
    expect(() => home.find("twin")).to.throw("2 sessions match");
    expect(() => home.find("")).to.throw("No session matches");
  });
});
