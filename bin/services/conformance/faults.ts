// The cases in which something goes wrong.
import assert from "node:assert/strict";
import type { Fault, TurnResult } from "../../../core/index.ts";
import { assertAnswer, type Play, shout } from "./replies.ts";
import type { Step } from "./server.ts";
import { reply, RETRY_AFTER_SECONDS, type Stage, TURN_PATIENCE_MS } from "./stage.ts";
import type { ReplyScene } from "./subject.ts";

const HALF = reply({ text: ["Half a reply, ", "and more"], calls: [shout("call_1", "never")], ending: "none" });

const httpError = (stage: Stage, status: number): Step => ({
  scene: { kind: "error", status, message: stage.indiscreetWords },
});

/** Nothing of the failed reply ran or is remembered, and the chat goes on. */
async function assertRecovery(stage: Stage): Promise<void> {
  assertAnswer(await stage.turn());
  assert.deepEqual(stage.ran, [], "The calls of an unfinished reply must not run.");
  assert.ok(!stage.server.exchanges.at(-1)!.text.includes("Half a reply"), "Half a reply must not be kept.");
}

async function assertFault(stage: Stage, turn: Promise<TurnResult>, expected: Fault): Promise<void> {
  const { outcome } = await turn;
  const { fault, error } = (await stage.responses())[0] ?? {};
  assert.equal(fault, expected, `The fault must be ${expected}, but is ${fault}: ${error ?? outcome}`);
  await assertRecovery(stage);
}

/** Starts a turn, interrupts it once the server has fallen silent, and waits for the connection to close. */
async function interrupted(stage: Stage, connection: "stalls" | "mute", interrupt: () => unknown): Promise<TurnResult> {
  const { exchanges } = stage.server;
  async function watch(): Promise<void> {
    const hasBegun = (): unknown => exchanges[0] && (connection === "mute" || stage.streamed.text);
    await stage.until(hasBegun, "the reply to begin", TURN_PATIENCE_MS);
    // Bytes still on their way restart the idle timer, so one interruption may not be enough.
    const hasClosed = (): boolean => (void interrupt(), exchanges[0]!.closed);
    await stage.until(hasClosed, "the provider to close its connection");
  }
  const [result] = await Promise.all([stage.turn({ scene: HALF, connection }), watch()]);
  return result;
}

function silences(connection: "stalls" | "mute", when: string): Play[] {
  return [
    {
      name: `closes the connection on an abort ${when}`,
      async act(stage) {
        let cancelled: Promise<unknown> | undefined;
        const turn = interrupted(stage, connection, () => (cancelled ??= stage.client.cancel()));
        assert.equal((await turn).outcome, "cancelled");
        await cancelled;
        await assertRecovery(stage);
      },
    },
    {
      name: `gives up on a stall ${when}`,
      async act(stage) {
        const turn = interrupted(stage, connection, () => stage.runOutOfPatience());
        await assertFault(stage, turn, "passing");
      },
    },
  ];
}

export const FAULTS: Play[] = [
  ...silences("stalls", "in mid-stream"),
  ...silences("mute", "before the headers"),
  {
    name: "lets core wait out a 429 with retry-after",
    async act(stage) {
      stage.host.config.retries = 1;
      const headers = { "retry-after": String(RETRY_AFTER_SECONDS) };
      assertAnswer(await stage.turn({ ...httpError(stage, 429), headers }));
      assert.equal((await stage.responses())[0]!.fault, "passing");
      assert.ok(stage.obeyedRetryAfter, "Core must learn how long the server asked it to wait.");
    },
  },
  {
    name: "takes a 500 as passing",
    act: (stage) => assertFault(stage, stage.turn(httpError(stage, 500)), "passing"),
  },
  {
    name: "takes a 401 as lasting",
    act: (stage) => assertFault(stage, stage.turn(httpError(stage, 401)), "lasting"),
  },
  {
    name: "recognizes an overflow",
    act: (stage) => assertFault(stage, stage.turn({ scene: { kind: "overflow" } }), "overflow"),
  },
  {
    name: "takes an error in mid-stream as passing",
    needs: ["streamError"],
    async act(stage) {
      const scene: ReplyScene = { ...HALF, ending: "error", message: stage.indiscreetWords };
      const step: Step = stage.lacks("streamError") ? { scene: HALF, connection: "breaks" } : { scene };
      await assertFault(stage, stage.turn(step), "passing");
    },
  },
  {
    name: "takes a broken connection as passing",
    act: (stage) => assertFault(stage, stage.turn({ scene: HALF, connection: "breaks" }), "passing"),
  },
  {
    name: "takes an early end as passing, wherever it falls",
    async act(stage) {
      await assertFault(stage, stage.turn({ scene: HALF }), "passing");
      for (const keep of stage.server.exchanges[0]!.chunks.keys()) {
        await stage.turn({ scene: HALF, keep });
        const { fault, error } = (await stage.responses()).at(-1)!;
        assert.equal(fault, "passing", `An end after ${keep} chunks must be a passing fault: ${error}`);
      }
      await assertRecovery(stage);
    },
  },
];
