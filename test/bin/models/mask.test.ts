import { expect } from "chai";
import { maskerOf } from "../../../bin/models/mask.ts";

describe("masking", () => {
  it("hides a credential that a tool cut at either end, and leaves its common prefix alone", () => {
    const key = "sk-made-up-0123456789abcdefghijklmnopqrstuvwxyz";
    const text = `${key} | ${key.slice(0, -3)}… | …${key.slice(9)} | sk-made-up-`;
    expect(maskerOf([key, undefined])(text)).to.equal(
      "[masked credential] | [masked credential]… | …[masked credential] | sk-made-up-",
    );
  });
});
