// Corrections, long replies, and lists by date.
import { expect } from "chai";
import type { HistoryMessage } from "../../../../core/index.ts";
import { times } from "../../../support/drive.ts";
import { memoryChat } from "./memory-chat.ts";

const user = (text: string): HistoryMessage => ({ kind: "user", text });
const talk = (text: string): HistoryMessage => ({ kind: "talk", text });
const BETWEEN = [user("Carry on."), ...times(98, { kind: "echo" as const, text: "ok" })];
const apart = (...messages: HistoryMessage[]) => memoryChat(messages.flatMap((each) => [each, ...BETWEEN]));
const marks = (hits: { id: number; corrects?: number }[]) =>
  hits.flatMap(({ id, corrects }) => (corrects === undefined ? [] : [[id, corrects]]));

describe("a correction in recall", () => {
  const STATED = user("The kiosk stores its sessions in Redis.");
  const QUESTION = "where does the kiosk store sessions?";

  it("stands beside what it corrects, also in other words, and so does a correction of that", async () => {
    const { hits, ids } = apart(
      STATED,
      user("We dropped Redis from the kiosk, logins are in Postgres."),
      user("The kiosk has moved from Postgres to SQLite."),
    );
    expect((await ids(QUESTION)).slice(0, 3)).to.deep.equal([0, 100, 200]);
    expect(marks(await hits(QUESTION))).to.deep.equal([
      [100, 0],
      [200, 100],
    ]);
  });

  it("may be the user's next words, with none of the query's", async () => {
    const { hits } = memoryChat([STATED, talk("Noted."), user("no wait, Postgres")]);
    expect((await hits(QUESTION))[1]).to.include({ id: 2, corrects: 0 });
  });

  it("is not an earlier message, a mention, a supposition, or a change to the same fact of something else", async () => {
    const { hits } = apart(
      user("We dropped Redis from the kiosk."),
      STATED,
      user("The portal stores its sessions in Redis."),
      user("Redis on the kiosk is fast."),
      { ...user("The kiosk has switched its sessions to Redis."), date: "2019-01-01T00:00:00Z" },
      talk("If the kiosk moved off Redis, it would be slower."),
      user("The portal's sessions have moved out of Redis."),
    );
    expect(marks(await hits(QUESTION)).filter(([, corrected]) => corrected === 100)).to.deep.equal([]);
  });

  it("passes no filter that a hit would not", async () => {
    const { ids } = apart(STATED, talk("I moved the kiosk from Redis to Postgres."));
    expect(await ids(QUESTION, { kind: "user" })).not.to.include(100);
    expect(await ids(QUESTION, {}, { leftOut: [100] })).not.to.include(100);
    expect(await ids('"stores its sessions"')).to.deep.equal([0]);
  });
});

describe("a short statement in recall", () => {
  it("beats a long reply that has its words more often", async () => {
    const prose = "This paragraph is about other matters entirely. ".repeat(40);
    const mention =
      "Webhook attempts are logged. Each webhook attempt has a row, so attempts of a webhook can be counted.";
    const { ids } = apart(user("A webhook gets five of those attempts."), talk(`${prose}${mention} ${prose}`));
    expect((await ids("how many webhook attempts"))[0]).to.equal(0);
  });
});

describe("a date alone in recall", () => {
  const at = (day: number, hour: number, kind: HistoryMessage["kind"], text = "x", year = 2026): HistoryMessage => ({
    kind,
    text,
    date: new Date(year, 5, day, hour).toISOString(),
  });
  const { find, ids } = memoryChat([
    at(16, 9, "user", "x", 2025),
    at(15, 9, "user", "Never deploy on Tuesday, nor on 1 June 2026."),
    at(16, 10, "user"),
    at(16, 11, "echo"),
    at(16, 12, "talk"),
    at(17, 9, "user"),
    at(16, 8, "user", "Imported later, and said earlier."),
  ]);

  it("lists that time's talk, oldest first", async () => {
    for (const query of ["yesterday", "2026-06-16", "16 June", "what happened yesterday?"])
      expect(await ids(query), query).to.deep.equal([6, 2, 4]);
    expect(await ids("", { from: "2026-06-16", to: "2026-06-16" })).to.deep.equal([6, 2, 4]);
    expect(await ids("", { from: "2026-06-16", kind: "echo" })).to.deep.equal([3]);
    expect(await ids("", { from: "2026-06-16", limit: 3, page: 2 })).to.deep.equal([5]);
    expect(await find("", { to: "2020" })).to.deep.equal({ hits: [], more: false, listed: true });
  });

  it("is searched for as words if nothing was said then, or if it is only a name", async () => {
    for (const query of ["1 June 2026", "Tuesday"]) expect(await ids(query), query).to.include(1);
  });
});
