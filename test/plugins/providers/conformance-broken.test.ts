// The suite must be able to fail: each provider here is a sound one with a single defect.
import { expect } from "chai";
import { conformance, type Subject } from "../../../bin/services/conformance/index.ts";
import { failure, type Provider, type Reply } from "../../../core/index.ts";
import { anthropicSubject } from "../../support/wires/anthropic.ts";

type Respond = Provider["respond"];
type Defect = (respond: Respond) => Respond;

function withDefect(defect: Defect): Subject {
  const plugin: Subject["plugin"] = (annal, options) => {
    const provider = (sound: Provider) => annal.provider({ ...sound, respond: defect(sound.respond) });
    return anthropicSubject.plugin({ ...annal, provider }, options);
  };
  return { ...anthropicSubject, plugin };
}

const inReply =
  (change: (reply: Reply) => Partial<Reply>): Defect =>
  (respond) =>
  async (...args) => {
    const reply = await respond(...args);
    return { ...reply, ...change(reply) };
  };

const inStream =
  (change: (stream: Parameters<Respond>[1]) => object): Defect =>
  (respond) =>
  (request, stream, account) =>
    respond(request, { ...stream, ...change(stream) }, account);

const onError =
  (handle: (error: Error, again: () => Promise<Reply>) => Reply | Promise<Reply>): Defect =>
  (respond) =>
  (...args) =>
    respond(...args).catch((error) => handle(error, () => respond(...args)));

const deaf = inStream(() => ({ fetch, signal: new AbortController().signal }));
const swallows = onError(() => ({ text: "Half a reply", calls: [], stop: "end" }));
const alwaysPassing = onError(({ message }) => Promise.reject(failure("passing", message)));
const neverStops = inReply(() => ({ stop: "end" }));

const remembers: Defect = (respond) => {
  let kept = "";
  return async (request, ...rest) => {
    const reply = await respond({ ...request, system: request.system + kept }, ...rest);
    kept += JSON.stringify(reply.replay ?? "");
    return reply;
  };
};

const triesTwiceInVain = onError((error, again) => again().then(() => Promise.reject(error)));

const tellsEndpoint: Defect = (respond) => async (request, stream, account) => {
  const reply = await respond(request, stream, account);
  if (reply.calls.length === 0) return reply;
  return { ...reply, text: `${reply.text} ${account.endpoint}` };
};

const DEFECTS: [what: string, defect: Defect, failingCase: string, complaint: RegExp][] = [
  ["streams nothing", inStream(() => ({ text() {} })), "streams text", /text before the reply's end/],
  [
    "drops the system prompt",
    (respond) =>
      (request, ...rest) =>
        respond({ ...request, system: "" }, ...rest),
    "streams text",
    /request must hold/,
  ],
  ["loses a call", inReply(({ calls }) => ({ calls: calls.slice(0, 1) })), "parallel calls", /second/],
  [
    "changes ids",
    inReply(({ calls }) => ({ calls: calls.map((call) => ({ ...call, id: `${call.id}x` })) })),
    "parallel calls",
    /call_firstx/,
  ],
  ["streams thinking as text", inStream(({ text }) => ({ thinking: text })), "reasoning", /Pondering/],
  ["replays nothing", inReply(() => ({ replay: undefined })), "reasoning", /must go back/],
  ["replays for ever", remembers, "reasoning", /another context/],
  ["counts cached tokens twice", inReply(({ usage }) => ({ usage: { ...usage!, input: 1041 } })), "usage", /1041/],
  ["misses a refusal", neverStops, "refusal", /answered/],
  ["misses the output limit", neverStops, "output limit", /complete/],
  [
    "repairs arguments",
    inReply(({ calls }) => ({
      calls: calls.map((call) => ({ ...call, arguments: call.arguments.replace(/never$/, 'never"}') })),
    })),
    "malformed",
    /never/,
  ],
  ["ignores an abort", deaf, "abort in mid-stream", /close its connection/],
  ["ignores an early abort", deaf, "abort before the headers", /close its connection/],
  ["ignores the idle timer", deaf, "stall in mid-stream", /close its connection/],
  ["ignores the idle timer early on", deaf, "stall before the headers", /close its connection/],
  ["hides retry-after", inStream(() => ({ fetch })), "429", /how long the server asked/],
  ["throws a bare error", onError(() => Promise.reject(new Error("Oh."))), "500", /must be passing, but is lasting/],
  ["retries by itself", triesTwiceInVain, "500", /exactly one request/],
  ["would try a bad key again", alwaysPassing, "401", /must be lasting/],
  ["misses an overflow", alwaysPassing, "overflow", /must be overflow/],
  ["swallows an error", swallows, "error in mid-stream", /must be passing/],
  ["swallows a broken connection", swallows, "broken connection", /must be passing/],
  ["swallows an early end", swallows, "early end", /must be passing/],
  ["tells its endpoint", tellsEndpoint, "parallel calls", /No key or endpoint/],
  [
    "sends another key",
    (respond) => (request, stream, account) => respond(request, stream, { ...account, key: "other" }),
    "usage",
    /account's key/,
  ],
];

describe("the conformance suite", () => {
  for (const [what, defect, failingCase, complaint] of DEFECTS) {
    it(`fails a provider that ${what}`, async () => {
      const waitsInVain = /close its connection|reply's end/.test(complaint.source);
      const cases = conformance(withDefect(defect), { patienceMs: waitsInVain ? 1000 : undefined });
      const error = await cases
        .find(({ name }) => name.includes(failingCase))!
        .run()
        .catch((thrown) => thrown);
      expect(error?.message).to.match(complaint);
    });
  }

  it("has a broken provider for each of its cases", () => {
    const unproved = conformance(anthropicSubject).filter(
      ({ name }) => !DEFECTS.some((each) => name.includes(each[2])),
    );
    expect(unproved).to.be.empty;
  });

  it("fails a case in which the author's server refuses a request", async () => {
    const serve = () => expect.fail("no such field");
    const error = await conformance({ ...anthropicSubject, serve })[0]!
      .run()
      .catch((thrown) => thrown);
    expect(error?.message).to.include("no such field");
  });

  it("takes a gap only with its reason, and shows that in the case's name", () => {
    const lacking = (lacks: object) => conformance({ ...anthropicSubject, lacks }).map(({ name }) => name);
    expect(lacking({ refusal: "it is text" })).to.include("reports a refusal [no refusal: it is text]");
    expect(() => lacking({ refusal: " " })).to.throw(/why the wire lacks "refusal"/);
    expect(() => lacking({ abort: "too hard" })).to.throw(/cannot lack "abort"/);
  });
});
