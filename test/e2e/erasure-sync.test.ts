import { join } from "node:path";
import { seeds } from "../faults/chance.ts";
import { type Device, eraseAtRandom } from "../faults/erasure-scenario.ts";
import { AnthropicServer } from "../support/anthropic-server.ts";
import { Annal, type Finished, ROOT } from "../support/cli.ts";

const NODE_OPTIONS = `--require ${join(ROOT, "test", "support", "kill-at-step.cjs")}`;

function deviceOf(server: AnthropicServer): Device {
  const annal = new Annal({}, server.env);
  const killedAt = (step?: number) =>
    step === undefined ? annal : annal.with({ NODE_OPTIONS, KILL_AT: String(step) });
  let wasKilled = false;
  /** A null status is a kill. */
  function statusOf({ status, stderr }: Finished, ...allowed: (number | null)[]) {
    if (status !== 0 && !allowed.includes(status)) throw new Error(`Annal exited with ${status}: ${stderr}`);
    wasKilled = status === null;
    return status;
  }
  return {
    home: annal.home,
    wasKilled: () => wasKilled,
    async create(visibility, urls) {
      const { session } = await annal.json("new", "--visibility", visibility);
      for (const url of urls) await annal.ok("sync", "push", url, "--yes");
      return { link: await annal.ok("sync", "link", "--write"), session };
    },
    join: (link) => annal.ok("sync", "pull", link),
    async say(text) {
      server.otherwise = `You said: ${text}`;
      return statusOf(await annal.run("run", "--continue", "--compactor", "extractive", text), 3) === 0;
    },
    async erase({ texts, message }, step) {
      const flags = message === undefined ? [] : ["--message", String(message)];
      // Status 5 says that a remote could not be reached.
      return statusOf(await killedAt(step).pipe(texts?.[0] ?? "", "erase", "--yes", ...flags), 5, null) !== null;
    },
    sync: async (action, step) => statusOf(await killedAt(step).run("sync", action), 1, 3, null) === 0,
    async verify(sessions) {
      for (const session of sessions) await annal.ok("verify", "--session", session);
      return annal.exported("events");
    },
  };
}

describe("erasing at random from two homes that sync, with kills", () => {
  for (const seed of seeds("0-1")) {
    it(`leaves the text in no file of a home or remote, and all else whole, seed ${seed}`, async () => {
      const server = await AnthropicServer.start();
      await eraseAtRandom(
        seed,
        [0, 1, 2].map(() => deviceOf(server)),
        12,
      );
    }).timeout(300_000);
  }
});
