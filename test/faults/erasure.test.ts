// The scenario of test/e2e/erasure-sync.test.ts without its kills, in this process, where a seed costs far less.
import nostr from "../../plugins/sync/nostr/index.ts";
import { slowIt } from "../support/size.ts";
import { Machine, type SyncedChat } from "../support/sync.ts";
import { seeds } from "./chance.ts";
import { type Device, eraseAtRandom } from "./erasure-scenario.ts";

function deviceOf(machine: Machine): Device {
  Object.assign(machine, { attended: false, plugins: { nostr } });
  async function using<Result>(work: (chat: SyncedChat) => Promise<Result>, options = {}) {
    const chat = await machine.open(options);
    return work(chat).finally(() => chat.client.close());
  }
  const succeeds = (work: Promise<unknown>) =>
    work.then(
      () => true,
      (error) => (["remote", "unverified"].includes(error.code) ? false : Promise.reject(error)),
    );
  return {
    home: machine.home.path,
    create: (visibility, urls) =>
      using(
        async (chat) => {
          for (const url of urls) await chat.push({ url });
          return { link: await chat.link(), session: chat.client.session };
        },
        { visibility },
      ),
    join: async (link) => (await machine.pull(link)).client.close(),
    say(text) {
      machine.model.otherwise = `You said: ${text}`;
      return succeeds(using((chat) => chat.say(text)));
    },
    erase: (request) => using((chat) => chat.client.erase(request)).then(() => true),
    sync: (action) => succeeds(using((chat) => chat[action]())),
    async verify(sessions) {
      for (const id of sessions) await using(({ client }) => client.verify({}), { id });
      return using(({ client }) => client.events({ from: 0, limit: 1000 }));
    },
  };
}

describe("erasing at random on two machines that sync", () => {
  for (const seed of seeds("0-5")) {
    slowIt(`leaves no trace and loses nothing else, seed ${seed}`, () =>
      eraseAtRandom(
        seed,
        [0, 1, 2].map(() => deviceOf(new Machine())),
        14,
      ),
    );
  }
});
