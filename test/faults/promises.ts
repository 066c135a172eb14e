// What must hold of a journal after any crash. The checks read the events alone, with none of core's bookkeeping.
import { expect } from "chai";
import { Home } from "../../core/index.ts";
import { verifyProjection } from "../../core/api/verify-stored.ts";
import type { Annal } from "../support/cli.ts";

/** What the world outside the journal has seen. */
export interface Witnessed {
  /** The texts that Annal said it had accepted, and the messages that it showed. */
  accepted: string[];
  shown: { id: number; text: string }[];
  /** One entry for each time that a side effect ran, naming the mark in its call. */
  effects: string[];
  /** The number of the last standing rule, and of the reports, that Annal said it had kept. */
  rule?: number;
  reports?: number;
}

export const nothingSeen = (): Witnessed => ({ accepted: [], shown: [], effects: [] });

/** Opens the journal as the next process would, and verifies it. */
export async function eventsOf(annal: Annal, id: string) {
  const session = await new Home(annal.home).open(id);
  await verifyProjection(session.journal, session.state);
  const events: any[] = [];
  for await (const event of session.journal.scan(0, session.journal.length)) events.push(event);
  const started = session.state.turn?.calls.some(({ phase, effect }) => phase === "started" && effect !== "read");
  await session.close();
  return { events, needsWord: started };
}

const bodiesOf = (events: any[], type: string) => events.filter((event) => event.type === type).map(({ body }) => body);

export function expectNothingLost(events: any[], { accepted, shown, effects }: Witnessed) {
  const messages = bodiesOf(events, "message");
  expect(
    bodiesOf(events, "input.queued").map(({ text }) => text),
    "accepted inputs",
  ).to.include.members(accepted);
  for (const { id, text } of shown) expect(messages[id]?.text, `message ${id}, which was shown`).to.equal(text);

  for (const { seq, bytes } of [...bodiesOf(events, "input.queued"), ...messages].flatMap(
    (body) => body.attachments ?? [],
  )) {
    expect(Buffer.from(events[seq].body.data, "base64"), `the attachment ${seq}`).to.have.length(bytes);
  }

  for (const mark of new Set(effects)) {
    const call = messages.find((message) => message.call && message.text.includes(mark))?.id;
    const about = (type: string) => bodiesOf(events, type).filter((body) => body.call === call);
    const runs = effects.filter((each) => each === mark).length;
    expect(about("call.started").length, `the journaled starts of ${mark}`).to.be.at.least(runs);
    const retries = about("call.resolved").filter(({ choice }) => choice === "retry").length;
    expect(runs, `the runs of ${mark}`).to.be.at.most(1 + retries);
  }
}

/** The texts of the side sessions' reports in a main chat. None may have come twice. */
export function reportsIn(events: any[]): string[] {
  const texts = bodiesOf(events, "message").flatMap(({ origin, text }) => (origin?.startsWith("report:") ? text : []));
  const replies = texts.flatMap((text) => text.split("Its last reply:")[1] ?? []);
  expect(replies, "the replies that were reported").to.deep.equal([...new Set(replies)]);
  return texts;
}

/** Once the work is done. */
export function expectAllSettled(events: any[]) {
  const messages = bodiesOf(events, "message");
  const calls = messages.filter(({ call }) => call).map(({ id }) => id);
  expect(
    messages.flatMap(({ result }) => result?.call ?? []),
    "one result for each call, in order",
  ).to.deep.equal(calls);
  const taken = [...messages, ...bodiesOf(events, "input.withdrawn")].flatMap(({ input }) => input ?? []);
  expect(taken, "each input taken once").to.have.members(bodiesOf(events, "input.queued").map(({ input }) => input));
  expect(bodiesOf(events, "response"), "one outcome for each request").to.have.length(
    bodiesOf(events, "request").length,
  );
}

export function expectCovered(lines: { id: number; n: number }[], messages: number) {
  const end = lines.reduce((next, { id, n }) => (id === next ? id + n : NaN), 0);
  expect(end, "where the view ends").to.equal(messages);
}
