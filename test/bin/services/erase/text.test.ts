import { expect } from "chai";
import fc from "fast-check";
import { learnFrom, merge } from "../../../../bin/services/erase/compare.ts";
import { checkTexts, erasersOf } from "../../../../bin/services/erase/target.ts";
import { byteLength, clipMiddle, isStandInFor } from "../../../../core/index.ts";

const erase = (text: string, ...texts: string[]) => erasersOf({ texts, messages: [] }).texts(text);
const eventOf = (text: string): any => ({
  type: "message",
  seq: 1,
  time: "2026-01-01T00:00:00Z",
  body: { id: 0, kind: "user", text },
});

describe("an erased text", () => {
  const KEY = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEF\nAASCBKcwggSjAgEAAoIBAQC7\n-----END KEY-----";

  it("is found in the forms that a chat gives it", () => {
    expect(erase("a hunter2hunter2 b", "hunter2")).to.equal("a ██ b");
    expect(erase('{"p":"say \\"open\\" sesame"}', 'say "open" sesame')).to.equal('{"p":"[erased]"}');
    expect(erase("db://u:p%40ss%2Fword@host", "p@ss/word")).to.equal("db://u:[erased]@host");
    expect(erase("the  door\ncode is 4471.", "door code is 4471")).to.equal("the  [erased].");
    expect(erase(`+${KEY.replaceAll("\n", "\n+")}\n+next`, KEY)).to.equal("+[erased]\n+next");
    expect(
      erase(
        KEY.split("\n")
          .map((line, at) => `  ${at + 1}\t${line}`)
          .join("\r\n"),
        KEY,
      ),
    ).to.equal("  1\t[erased]");
    expect(erase("only AASCBKcwggSjAgEAAoIBAQC7 here", KEY)).to.equal("only [erased] here");
  });

  it("is found where a cut has left part of it, and not where other words begin alike", () => {
    const secret = "tok_9f8e7d6c5b4a39281706";
    expect(erase("calls: shell curl tok_9f8e7d6c…; read a", secret)).to.equal("calls: shell curl [erased]…; read a");
    expect(erase(clipMiddle(`a ${secret} and ${secret} z`, 28), secret)).to.match(/^a \[erased\]\n.*\n\[erased\] z$/);
    expect(erase("tok_9f8e7d6c is another… tok_…", secret)).to.equal("tok_9f8e7d6c is another… tok_…");
  });

  it("is left in a hash if it is short enough to be there by chance", () => {
    const hash = `${"ab".repeat(20)}4471${"cd".repeat(10)}`;
    expect(erase(`pin 4471… in ${hash}, or x4471`, "4471")).to.equal(`pin █… in ${hash}, or x█`);
    expect(erase(hash, "b4471c")).not.to.contain("4471");
  });

  it("leaves earlier marks alone, and takes linear time in a text that repeats itself", () => {
    expect(erase("[erased] was erased", "erased")).to.equal("[erased] was █");
    const long = "a ".repeat(1_000_000);
    expect(erase(long, `${"a ".repeat(30_000)}b`)).to.equal(long);
  });

  it("is refused if it is too short or too long, and may have space or CRLF as a file gives it", () => {
    expect(() => checkTexts([" ab \n"])).to.throw("at least 4 characters");
    expect(() => checkTexts(["x".repeat(70_000)])).to.throw("up to 65,536");
    expect(checkTexts(["\ufeffone\r\ntwo\r\n"])).to.eql(["one\ntwo"]);
  });

  const word = fc.constantFrom("the", "key", "is", "and", "é", "日本", "\n", "[", "]", "a", "=");
  const texts = fc
    .array(fc.oneof(word, fc.constantFrom("PIN77", "SECOND-SECRET")), { maxLength: 30 })
    .map((each) => each.join(" "));

  it("leaves a stand-in that is no longer, from which another device learns that text and no other", () => {
    fc.assert(
      fc.property(texts, (text) => {
        const after = { ...eventOf(text).body, text: erase(text, "SECOND-SECRET") };
        expect(after.text).to.equal(text.replaceAll("SECOND-SECRET", "[erased]"));
        expect(isStandInFor(eventOf(text), after)).to.equal(true);
        const learned = learnFrom([{ before: eventOf(text), after }], []);
        expect(learned).to.eql({ texts: text === after.text ? [] : ["SECOND-SECRET"], messages: [] });
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  it("is learned from an event whose keys it has reordered, and from a number among a call's arguments", () => {
    const learned = (type: string, body: object, after: object) =>
      learnFrom([{ before: { ...eventOf(""), type, body }, after }], []).texts;
    const event = "plugin:notes:kept";
    expect(
      learned(event, { a: "keep these words: vault-9", "vault-9": 1 }, { "█": 1, a: "keep these words: █" }),
    ).to.eql(["vault-9"]);
    expect(learned(event, { a: "keep vault-4471", "vault-4471": 1 }, { "[erased]": 1, a: "keep [erased]" })).to.eql([
      "vault-4471",
    ]);
    expect(learned(event, { a: "[erased]", b: "vault-4471" }, { a: "[erased]", b: "[erased]" })).to.eql(["vault-4471"]);
    const call = { id: 0, kind: "tool", call: { name: "put" }, text: 'put {"pin":90817263}' };
    expect(learned("message", call, { ...call, text: 'put {"pin":[erased]}' })).to.eql(["90817263"]);
  });

  it("joins the stand-ins of two devices into one that has neither text", () => {
    fc.assert(
      fc.property(texts, (text) => {
        const [ours, theirs] = [eventOf(erase(text, "PIN77")), eventOf(erase(text, "SECOND-SECRET"))];
        const merged: any = merge(ours, theirs.body);
        expect(merged.text).not.to.match(/PIN77|SECOND-SECRET/);
        expect(byteLength(merged.text)).to.be.at.most(
          Math.min(byteLength(ours.body.text), byteLength(theirs.body.text)),
        );
        expect([ours, theirs].map((each) => isStandInFor(each, merged))).to.eql([true, true]);
      }),
      { seed: 1, numRuns: 300 },
    );
    expect(merge(eventOf("pin █ and key SECOND-SECRET."), eventOf("pin PIN77 and key [erased].").body)).to.include({
      text: "pin █ and key [erased].",
    });
  });

  it("cannot be replaced by other words or values", () => {
    const original = eventOf("Do not delete the database.");
    const fits = (changes: object) => isStandInFor(original, { ...original.body, ...changes });
    expect(fits({ text: "Do [erased] the database." })).to.equal(true);
    for (const text of ["Do delete the database.", "Do not delete", "[erased] Drop it.", "database [erased] Do"]) {
      expect(fits({ text }), text).to.equal(false);
    }
    expect([fits({ kind: "talk" }), fits({ id: 1 }), fits({ input: "x" })]).to.eql([false, false, false]);
  });
});
