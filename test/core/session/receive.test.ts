import { expect } from "chai";
import { forkSession } from "../../../bin/store/fork.ts";
import { Arrival, Home, packsOf, receive, unpack } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { scratch } from "../../support/scratch.ts";

describe("receiving", () => {
  for (const visibility of ["private", "public"] as const) {
    it(`carries a ${visibility} chat to a second home and back`, async () => {
      const a = await openChat({ visibility });
      await a.say("first ".repeat(200));
      await a.client.summarize();
      const { journal } = a.host.session;
      const [home, cwd] = [new Home(scratch()), scratch()];
      const arrival = await Arrival.begin(home, journal.keys);
      for await (const pack of packsOf(journal, { maxBytes: 2000 }))
        await arrival.receive(unpack(pack.bytes, journal.keys));
      expect(home.list()).to.eql([]);
      await arrival.commit(await a.client.status());
      await home.setCurrent(cwd, journal.id);

      const b = await openChat({ home: home.path, cwd });
      await b.say("second");
      await receive(a.host.session, await b.events());
      const { head, projection } = await b.client.status();
      expect(await a.client.verify({})).to.include({ head, projection });

      const fork = await home.open(await forkSession(home, b.host.session));
      expect(fork.state.messages).to.equal(4);
      await fork.close();
    });
  }
});
