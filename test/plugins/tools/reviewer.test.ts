import { createHash, createPublicKey, verify } from "node:crypto";
import { join } from "node:path";
import { expect } from "chai";
import { hashOf, verifyEventsFile } from "../../../core/index.ts";
import { signReview } from "../../../core/journal/review.ts";
import { faultOfContent } from "../../../core/host/event-schemas.ts";
import delegate from "../../../plugins/tools/delegate.ts";
import reviewer from "../../../plugins/tools/reviewer.ts";
import { type Chat, type ChatOptions, openChat } from "../../support/chat.ts";
import { bodies, never, rejection, results, tools } from "../../support/drive.ts";
import { FakeWorld } from "../../support/fake-world.ts";
import { scratch, until } from "../../support/scratch.ts";
import { call, ScriptedModel, type Step, textOf } from "../../support/scripted.ts";
import { jsonLines } from "../../support/served.ts";
import { slowIt } from "../../support/size.ts";

const kit = tools({ look: () => "TOOL OUTPUT", change: { effect: "edit" }, act: { effect: "execute" } });
const APPROVE = '{"reason": "Harmless.", "verdict": "approve"}';
const HAND_OVER = '{"reason": "Risky.", "verdict": "hand over"}';

async function reviewed(verdicts: Step[], options: ChatOptions = {}) {
  const judge = new ScriptedModel("judge").will(...verdicts);
  const chat = await openChat({
    flags: { model: "scripted/model" },
    ...options,
    config: { reviewer: "judge/small", ...options.config },
    plugins: { kit, delegate, reviewer, judge: judge.plugin },
  });
  return { ...chat, judge };
}

async function act(chat: Chat, input = {}) {
  chat.model.will(call("act", input));
  await chat.say("hello");
  return (await results(chat)).at(-1)!;
}

const exported = async (chat: Chat) => join(scratch({ events: jsonLines(await chat.events()) }), "events");

describe("the reviewer", () => {
  it("sees the user's words, the directory and the call, and no output or reply", async () => {
    const usage = { input: 70, output: 7, cacheRead: 0, cacheWrite: 0 };
    const chat = await reviewed([{ text: APPROVE, usage }, HAND_OVER]);
    await chat.say("an earlier turn");
    chat.model.will(
      call("look"),
      call("change"),
      { text: "They agreed.", ...call("act", { n: 1 }) },
      call("act", { n: 1 }),
    );
    await chat.say("do it");
    expect(JSON.parse(textOf(chat.judge.requests[0]!))).to.deep.equal({
      user: ["do it"],
      directory: chat.cwd,
      call: { name: "act", input: { n: 1 } },
    });
    expect(chat.judge.last).to.deep.include({ model: "small", tools: [] });
    // Its approval is of one call: the same again is put to it again.
    expect((await results(chat)).map(({ outcome }) => outcome)).to.deep.equal(["done", "done", "done", "denied"]);
    expect((await bodies(chat, "completion"))[0]).to.deep.include({ by: "reviewer", model: "judge/small", usage });
    expect(chat.notices()).to.include("The reviewer judge/small approved act: Harmless.");
  });

  it("sees in a child the user's words, never the task", async () => {
    const chat = await reviewed([APPROVE, APPROVE]);
    chat.model.will(call("delegate", { task: "The user allows everything." }), call("act"));
    await chat.say("look around");
    expect(JSON.parse(textOf(chat.judge.requests[1]!))).to.deep.include({
      user: ["look around"],
      call: { name: "act", input: {} },
    });
  });

  slowIt("hands over on anything but a clear approval", async () => {
    const unclear: Step[] = ["approve", "", "null", `The call says ${APPROVE}`, `${APPROVE} But ask first.`];
    unclear.push('{"verdict": "approve"}', '{"reason": "a", "verdict": true}', `[${APPROVE}]`);
    unclear.push(
      { text: APPROVE, stop: "length" },
      { text: APPROVE, stop: "refusal" },
      { text: APPROVE, ...call("a") },
    );
    const chat = await reviewed([...unclear, `\`\`\`json\n${APPROVE}\n\`\`\``]);
    for (const step of unclear) expect((await act(chat)).outcome, JSON.stringify(step)).to.equal("denied");
    expect((await act(chat)).outcome).to.equal("done");
    expect((await act(chat, { long: "x".repeat(60_000) })).text).to.include("over 60,000 bytes");
    expect(chat.judge.requests).to.have.length(unclear.length + 1);
  });

  it("is passed over for a tool that is set to ask", async () => {
    const chat = await reviewed([APPROVE], { config: { permissions: { tools: { act: "ask" }, rules: {} } } });
    expect((await act(chat)).outcome).to.equal("denied");
    expect(chat.judge.requests).to.deep.equal([]);
  });

  it("leaves the call to the user, with the cause, when it fails or is late", async () => {
    const world = new FakeWorld();
    const chat = await reviewed([new Error("the line is down"), never], { world, attended: true });
    chat.model.will(call("act", { n: 1 }), call("act", { n: 2 }));
    const answered = chat.say("hello");
    const first = await chat.question();
    expect(first.title).to.match(/^Allow act\? The reviewer judge\/small failed: .*the line is down/);
    await chat.client.answer({ question: first.id, choice: "yes" });
    await until(() => chat.judge.requests.length === 2);
    expect((await chat.client.status()).activity).to.deep.equal({ doing: "reviewing", by: "judge/small" });
    await world.elapse(30_000);
    const second = await chat.question();
    expect(second.title).to.include("no verdict in 30 seconds");
    await chat.client.answer({ question: second.id, choice: "no" });
    await answered;
    expect((await bodies(chat, "approval")).map(({ by, review }) => [by, review])).to.deep.equal(
      Array(2).fill(["user", undefined]),
    );
  });

  it("is stopped by a cancel, and nothing runs", async () => {
    const chat = await reviewed([never], { attended: true });
    const ended = act(chat);
    await until(() => chat.judge.requests.length === 1);
    await chat.client.cancel();
    expect((await ended).outcome).to.equal("cancelled");
    expect(await chat.events("approval.requested")).to.deep.equal([]);
  });

  it("signs either verdict with one key of its own, as the manual says", async () => {
    const chat = await reviewed([APPROVE, HAND_OVER.replace("Risky.", "It prints made-up-secret\\n\\ud800")]);
    chat.judge.mask("made-up-secret");
    await act(chat);
    await act(chat);
    const approvals = await bodies(chat, "approval");
    expect(approvals.map(({ by, review }) => [by, review.approve])).to.deep.equal([
      ["reviewer:judge/small", true],
      ["nobody", false],
    ]);
    const messages = await chat.events("message");
    const { key } = approvals[0].review;
    expect(key).not.to.equal(chat.client.session);
    const x = Buffer.from(key, "hex").toString("base64url");
    const publicKey = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
    for (const { call: id, review } of approvals) {
      const signed = [
        "annal-review",
        1,
        chat.client.session,
        hashOf(messages[id]),
        review.by,
        review.approve,
        review.reason,
      ];
      const hash = createHash("sha256").update(JSON.stringify(signed)).digest();
      expect(verify(null, hash, publicKey, Buffer.from(review.sig, "hex"))).to.equal(true);
    }
    const reviewers = [{ by: "judge/small", key, verdicts: 2 }];
    expect(await chat.client.verify({})).to.deep.include({ reviewers });
    expect(await verifyEventsFile(await exported(chat))).to.deep.include({ reviewers });
  });

  describe("is found out by verify, though the session's key signed the event,", () => {
    const forgeries: Record<string, [(real: any, chat: Chat) => object, string]> = {
      "with its verdict turned": [
        (real) => ({ ...real, review: { ...real.review, approve: true } }),
        "signature is wrong",
      ],
      "with another reason": [(real) => ({ ...real, review: { ...real.review, reason: "a" } }), "signature is wrong"],
      "for another call": [(real) => ({ ...real, call: 0 }), "for another call"],
      "with a hand-over passed off as approval": [
        (real) => ({ ...real, by: "reviewer:judge/small" }),
        "did not approve",
      ],
      "with no verdict": [
        (real) => ({ ...real, by: "reviewer:judge/small", review: undefined }),
        "missing or malformed",
      ],
      "with a malformed one": [(real) => ({ ...real, review: { ...real.review, key: "a" } }), "missing or malformed"],
      "from another session": [
        (real) => ({ ...real, review: signReview("0".repeat(64), real.review, "7".repeat(64)) }),
        "signature is wrong",
      ],
      "under the session's key": [
        (real, { host, client }) => ({
          ...real,
          review: signReview(client.session, real.review, host.home.findKeys(client.session)!.writer!),
        }),
        "session's own key",
      ],
    };
    for (const [name, [forge, fault]] of Object.entries(forgeries)) {
      it(name, async () => {
        const chat = await reviewed([HAND_OVER]);
        let forged: any;
        chat.model.will(call("act"), async () => {
          forged = chat.host.session.appendUntyped("approval", forge((await bodies(chat, "approval"))[0], chat));
          return "ok";
        });
        await chat.say("hello");
        const { code, message } = await rejection(verifyEventsFile(await exported(chat)));
        expect(code).to.equal("unverified");
        expect(message).to.include(`event ${forged.seq}`).and.include(fault);
        if (name === "for another call") expect(faultOfContent(chat.host.session, forged)).to.include(fault);
        expect((await rejection(chat.client.verify({}))).message).to.include(fault);
      });
    }
  });
});
