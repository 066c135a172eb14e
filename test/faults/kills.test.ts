// The built program, killed at random moments of turns that run real shell commands.
import { sized } from "../support/size.ts";
import { Chance, seeds } from "./chance.ts";
import { KilledChat } from "./killed-chat.ts";

const PLACES = ["main chat", "side session"] as const;
const KILLS_IN_EACH = sized(1, 10);

async function killRepeatedly(seed: number, place: (typeof PLACES)[number]) {
  const chat = await KilledChat.open(new Chance(`kills ${seed} ${place}`), place);
  for (let kills = 0; kills < KILLS_IN_EACH;) if (await chat.kill()) kills += 1;
  await chat.expectToRecover();
}

describe("a SIGKILL at any moment", () => {
  for (const seed of seeds("0")) {
    it(`loses nothing and repeats nothing, ${KILLS_IN_EACH * PLACES.length} times, with the seed ${seed}`, async () => {
      // The two projects run side by side, to use two cores. Both must end before their folders are removed.
      const runs = PLACES.map((place) => killRepeatedly(seed, place));
      await Promise.allSettled(runs);
      await Promise.all(runs);
    }).timeout(300_000);
  }
});
