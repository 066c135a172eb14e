import { expect } from "chai";
import { Secrets } from "../../../bin/secrets/secrets.ts";
import { maskSpans } from "../../../core/index.ts";

function maskerOf(credentials: unknown[]) {
  const masker = new Secrets().masker(() => credentials);
  return (text: string) => maskSpans(text, masker.find(text));
}

describe("masking", () => {
  it("hides a credential that a tool cut at either end, and leaves its common prefix alone", () => {
    const key = "sk-made-up-0123456789abcdefghijklmnopqrstuvwxyz";
    const text = `${key} | ${key.slice(0, -3)}… | …${key.slice(9)} | sk-made-up-`;
    expect(maskerOf([key, undefined])(text)).to.equal(
      "[masked credential] | [masked credential]… | …[masked credential] | sk-made-up-",
    );
  });

  it("leaves alone a token that shares only its header with a known one, and hides every key of a session", () => {
    const header = Buffer.from('{"alg":"RS256","kid":"made-up-key-1"}').toString("base64url");
    const [known, other] = ["a", "b"].map((letter) => `${header}.${letter.repeat(60)}.${letter.repeat(40)}`);
    const mask = maskerOf([known]);
    expect([mask(other!), mask(known!.slice(0, -20))]).to.eql([other, "[masked credential]"]);
    expect(mask(JSON.stringify({ local: "ab".repeat(32) }))).to.equal('{"local":"[masked credential]"}');
  });
});
