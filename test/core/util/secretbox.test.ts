import { expect } from "chai";
import { sodiumBox as boxWith, tweetnaclBox } from "../../../core/util/secretbox.ts";
import { loadSodium } from "../../../core/util/sodium.ts";

const sodiumBox = () => boxWith(loadSodium()!);

describe("secretbox", () => {
  const [key, nonce] = [Buffer.alloc(32, "key"), Buffer.alloc(24, "nonce")];

  it("gives the same bytes with libsodium as with tweetnacl, and each opens them", () => {
    for (const length of [0, 1, 31, 32, 33, 64, 255, 513, 5000, 100_001]) {
      const clear = Buffer.alloc(length + 3, "some words").subarray(3);
      const sealed = sodiumBox().seal(clear, nonce, key);
      expect(sealed.equals(tweetnaclBox().seal(clear, nonce, key))).to.equal(true);
      for (const box of [sodiumBox(), tweetnaclBox()]) expect(box.open(sealed, key)!.equals(clear)).to.equal(true);
    }
  });

  for (const boxOf of [sodiumBox, tweetnaclBox]) {
    it(`${boxOf.name} opens nothing that is altered, cut short or under another key`, () => {
      const box = boxOf();
      const sealed = box.seal(Buffer.from("some words"), nonce, key);
      for (let at = 0; at < sealed.length; at++) {
        const altered = Buffer.from(sealed);
        altered[at]! ^= 1;
        expect([box.open(altered, key), box.open(sealed.subarray(0, at), key)]).to.eql([undefined, undefined]);
      }
      for (const other of [Buffer.alloc(32), key.subarray(1)]) expect(box.open(sealed, other)).to.equal(undefined);
      expect(() => box.seal(sealed, nonce, key.subarray(1))).to.throw(/key/);
    });
  }
});
