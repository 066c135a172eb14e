// The cases in which something goes wrong.
import assert from "node:assert/strict";
import type { Fault, TurnResult } from "../../../core/index.ts";
import { assertAnswer, type Scenario, shout } from "./replies.ts";
import type { Step } from "./server.ts";
import { reply, RETRY_AFTER_SECONDS, type Harness, TURN_TIMEOUT_MS } from "./harness.ts";
import type { ReplyScene } from "./subject.ts";

const HALF = reply({ text: ["Half a reply, ", "and more"], calls: [shout("call_1", "never")], ending: "none" });

const httpError = (harness: Harness, status: number): Step => ({
  scene: { kind: "error", status, message: harness.sensitiveMessage },
});

/** Asserts that nothing of the failed reply ran or is remembered, and that the chat goes on. */
async function assertRecovery(harness: Harness): Promise<void> {
  assertAnswer(await harness.turn());
  assert.deepEqual(harness.ran, [], "The calls of an unfinished reply must not run.");
  assert.ok(!harness.server.exchanges.at(-1)!.text.includes("Half a reply"), "Half a reply must not be kept.");
}

async function assertFault(harness: Harness, turn: Promise<TurnResult>, expected: Fault): Promise<void> {
  const { outcome } = await turn;
  const { fault, error } = (await harness.responses())[0] ?? {};
  assert.equal(fault, expected, `The fault must be ${expected}, but is ${fault}: ${error ?? outcome}`);
  await assertRecovery(harness);
}

/** Starts a turn, interrupts it once the server has fallen silent, and waits for the connection to close. */
async function interrupted(
  harness: Harness,
  connection: "stalls" | "mute",
  interrupt: () => unknown,
): Promise<TurnResult> {
  const { exchanges } = harness.server;
  async function watch(): Promise<void> {
    const hasBegun = (): unknown => exchanges[0] && (connection === "mute" || harness.streamed.text);
    await harness.until(hasBegun, "the reply to begin", TURN_TIMEOUT_MS);
    // Bytes still on their way restart the idle timer, so one interruption may not be enough.
    const hasClosed = (): boolean => (void interrupt(), exchanges[0]!.closed);
    await harness.until(hasClosed, "the provider to close its connection");
  }
  const [result] = await Promise.all([harness.turn({ scene: HALF, connection }), watch()]);
  return result;
}

function stallScenarios(connection: "stalls" | "mute", when: string): Scenario[] {
  return [
    {
      name: `closes the connection on an abort ${when}`,
      async act(harness) {
        let cancelled: Promise<unknown> | undefined;
        const turn = interrupted(harness, connection, () => (cancelled ??= harness.client.cancel()));
        assert.equal((await turn).outcome, "cancelled");
        await cancelled;
        await assertRecovery(harness);
      },
    },
    {
      name: `gives up on a stall ${when}`,
      async act(harness) {
        const turn = interrupted(harness, connection, () => harness.fireIdleTimer());
        await assertFault(harness, turn, "passing");
      },
    },
  ];
}

export const FAULTS: Scenario[] = [
  ...stallScenarios("stalls", "in mid-stream"),
  ...stallScenarios("mute", "before the headers"),
  {
    name: "lets core wait out a 429 with retry-after",
    async act(harness) {
      harness.host.config.retries = 1;
      const headers = { "retry-after": String(RETRY_AFTER_SECONDS) };
      assertAnswer(await harness.turn({ ...httpError(harness, 429), headers }));
      assert.equal((await harness.responses())[0]!.fault, "passing");
      assert.ok(harness.obeyedRetryAfter, "Core must learn how long the server asked it to wait.");
    },
  },
  {
    name: "takes a 500 as passing",
    act: (harness) => assertFault(harness, harness.turn(httpError(harness, 500)), "passing"),
  },
  {
    name: "takes a 401 as lasting",
    act: (harness) => assertFault(harness, harness.turn(httpError(harness, 401)), "lasting"),
  },
  {
    name: "recognizes an overflow",
    act: (harness) => assertFault(harness, harness.turn({ scene: { kind: "overflow" } }), "overflow"),
  },
  {
    name: "takes an error in mid-stream as passing",
    needs: ["streamError"],
    async act(harness) {
      const scene: ReplyScene = { ...HALF, ending: "error", message: harness.sensitiveMessage };
      const step: Step = harness.lacks("streamError") ? { scene: HALF, connection: "breaks" } : { scene };
      await assertFault(harness, harness.turn(step), "passing");
    },
  },
  {
    name: "takes a broken connection as passing",
    act: (harness) => assertFault(harness, harness.turn({ scene: HALF, connection: "breaks" }), "passing"),
  },
  {
    name: "takes an early end as passing, wherever it falls",
    async act(harness) {
      await assertFault(harness, harness.turn({ scene: HALF }), "passing");
      for (const keep of harness.server.exchanges[0]!.chunks.keys()) {
        await harness.turn({ scene: HALF, keep });
        const { fault, error } = (await harness.responses()).at(-1)!;
        assert.equal(fault, "passing", `An end after ${keep} chunks must be a passing fault: ${error}`);
      }
      await assertRecovery(harness);
    },
  },
];
