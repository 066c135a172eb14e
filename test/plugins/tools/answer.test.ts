import { expect } from "chai";
import planning from "../../../plugins/tools/planning/index.ts";
import { openTools } from "./open-tools.ts";

describe("/answer", () => {
  it("tells a choice's number from words that begin with digits", async () => {
    const { client, ok, question } = await openTools({}, { plugins: { planning }, attended: true });
    const answers = {
      "2": "The user chose: 3.11",
      "3.10": "The user chose: 3.10",
      "1, for now": "The user chose: 3.10\nThey add: for now",
      "2.7": "The user answers in their own words: 2.7",
      "1,000 of each": "The user answers in their own words: 1,000 of each",
    };
    for (const [args, expected] of Object.entries(answers)) {
      const result = ok("ask", { question: "Which Python?", choices: ["3.10", "3.11"] });
      await question();
      await client.command({ name: "answer", args });
      expect(await result).to.equal(expected);
    }
    const result = ok("ask", { question: "How wide is an indent?", choices: ["2", "4"] });
    await question();
    await client.command({ name: "answer", args: "2" });
    expect(await result).to.equal("The user chose: 2");
  });
});
