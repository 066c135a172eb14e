// The cases in which the server answers as it should.
import assert from "node:assert/strict";
import type { Call, TurnResult } from "../../../core/index.ts";
import { reply, type Harness } from "./harness.ts";
import type { Gap } from "./subject.ts";

export interface Scenario {
  name: string;
  /** The features that this case uses, and that a provider's protocol may lack. */
  needs?: Gap[];
  act(harness: Harness): Promise<void>;
}

export function shout(id: string, text: string): Call {
  return { id, name: "shout", arguments: JSON.stringify({ text }) };
}

export function assertAnswer({ outcome, text, error }: TurnResult, expected = "Done."): void {
  assert.equal(outcome, "answered", `The turn must be answered, but is ${outcome}: ${error}`);
  assert.equal(text, expected);
}

export const REPLIES: Scenario[] = [
  {
    name: "streams text",
    needs: ["key"],
    async act(harness) {
      const text = ["Grüße, ", "世界 🌍\n\n", ' "quoted" ', "and the end."];
      const beforeLast = (): Promise<void> => harness.until(() => harness.streamed.text, "text before the reply's end");
      assertAnswer(await harness.turn({ scene: reply({ text }), beforeLast }), text.join(""));
      assert.deepEqual(harness.streamed, { text: text.join(""), thinking: "" });

      const { system } = await harness.client.context();
      const systemStart = /[\w ]{12,}/.exec(system)![0];
      for (const expected of [systemStart, "Repeat a text in capitals.", "A question from the user."]) {
        assert.ok(harness.server.exchanges[0]!.text.includes(expected), `The request must hold "${expected}".`);
      }
    },
  },
  {
    name: "makes parallel calls, and sends their results back",
    needs: ["callIds"],
    async act(harness) {
      const calls = [shout("call_first", "één"), shout("call_second", 'a "second" one')];
      assertAnswer(await harness.turn({ scene: reply({ text: ["I will shout."], calls }) }));
      assert.deepEqual(harness.ran, ["één", 'a "second" one']);

      const next = harness.server.exchanges[1]!;
      const results = harness.subject.resultsIn(next);
      assert.deepEqual(
        results.map(({ text }) => text),
        ["ÉÉN", 'A "SECOND" ONE'],
      );
      assert.ok(next.text.includes("I will shout.") && next.text.includes("second"), "The reply must go back too.");
      if (harness.lacks("callIds")) return;
      assert.deepEqual(
        results.map(({ id }) => id),
        ["call_first", "call_second"],
      );
    },
  },
  {
    name: "streams reasoning apart, and replays it within the context only",
    needs: ["reasoning", "replay"],
    async act(harness) {
      const thinking = harness.lacks("reasoning") ? [] : ["Pondering ", "in private."];
      const scene = reply({ thinking, text: ["Aloud. "], calls: [shout("call_1", "a")] });
      assertAnswer(await harness.turn({ scene }));
      assert.deepEqual(harness.streamed, { text: "Aloud. Done.", thinking: thinking.join("") });
      assertAnswer(await harness.turn());
      await harness.client.compact();
      assertAnswer(await harness.turn());

      const [first, second, followUp, nextContext] = harness.server.exchanges;
      const hasReasoning = (text: string): boolean => text.includes(scene.signature) || text.includes("Pondering");
      const expected = first!.chunks.join("").includes(scene.signature) ? scene.signature : thinking.join("");
      if (harness.lacks("reasoning") || harness.lacks("replay")) {
        assert.ok(!hasReasoning(second!.text), "Reasoning must not go back on a wire that does not take it.");
      } else assert.ok(second!.text.includes(expected), "Reasoning must go back with the results of its calls.");
      assert.ok(followUp!.text.includes("Aloud."), "A follow-up must hold the earlier turns of its context.");
      assert.ok(!hasReasoning(nextContext!.text), "Reasoning must not enter another context.");
      const events = await harness.client.events({ from: 0, limit: 500 });
      assert.ok(!hasReasoning(JSON.stringify(events)), "Reasoning must not reach the journal.");
    },
  },
  {
    name: "reports usage",
    needs: ["cacheRead", "cacheWrite"],
    async act(harness) {
      const cacheRead = harness.lacks("cacheRead") ? 0 : 700;
      const cacheWrite = harness.lacks("cacheWrite") ? 0 : 230;
      const usage = { input: 1041 - cacheRead - cacheWrite, output: 57, cacheRead, cacheWrite };
      assertAnswer(await harness.turn({ scene: reply({ text: ["Done."], usage }) }));
      const [response] = await harness.responses();
      const { cost: _cost, estimated: _estimated, ...tokens } = response!.usage ?? {};
      assert.deepEqual(tokens, usage);
    },
  },
  {
    name: "reports a refusal",
    needs: ["refusal"],
    async act(harness) {
      const text = ["I will not."];
      if (harness.lacks("refusal")) return assertAnswer(await harness.turn({ scene: reply({ text }) }), "I will not.");
      assert.equal((await harness.turn({ scene: reply({ text, ending: "refusal" }) })).outcome, "failed");
      assert.equal((await harness.responses())[0]!.outcome, "refused");
    },
  },
  {
    name: "reports a reply cut at the output limit, whose calls never run",
    async act(harness) {
      const scene = reply({ text: ["A start"], calls: [shout("call_1", "never")], ending: "length" });
      assertAnswer(await harness.turn({ scene }));
      assert.equal((await harness.responses())[0]!.outcome, "cut");
      assert.deepEqual(harness.ran, []);
    },
  },
  {
    name: "leaves malformed arguments to core, which tells the model",
    needs: ["malformedArguments"],
    async act(harness) {
      const written = harness.lacks("malformedArguments") ? '{"text":5}' : '{"text": "never';
      const calls = [{ id: "call_bad", name: "shout", arguments: written }, shout("call_good", "fine")];
      assertAnswer(await harness.turn({ scene: reply({ calls }) }));
      assert.deepEqual(harness.ran, ["fine"]);
      const [bad, good] = harness.subject.resultsIn(harness.server.exchanges[1]!);
      assert.match(bad?.text ?? "", harness.lacks("malformedArguments") ? /text/ : /JSON/);
      assert.equal(good?.text, "FINE");
    },
  },
];
