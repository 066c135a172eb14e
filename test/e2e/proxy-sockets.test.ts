import { expect } from "chai";
import { Identity } from "../../plugins/bridges/buzz/events.ts";
import { Connection } from "../../plugins/bridges/buzz/connection.ts";
import { person, Team } from "../support/buzz.ts";
import { Annal } from "../support/cli.ts";
import { remotely, startProxy } from "../support/proxy.ts";
import { TestRelay } from "../support/relay.ts";
import { setVariables } from "../support/wires/loopback.ts";

(process.platform === "linux" ? describe : describe.skip)("a WebSocket on a network with a proxy", () => {
  it("reaches a relay through it, and names it when it is down", async () => {
    const relay = await TestRelay.start();
    const [remote, proxy] = [await remotely(relay.url, { tls: true }), await startProxy({ login: "me:pass-7Qx" })];
    const annal = new Annal({}, { ...remote.env, HTTPS_PROXY: `http://me:pass-7Qx@${proxy.host}` });
    await annal.ok("new");
    await annal.ok("sync", "push", remote.url);
    expect(relay.events.size).to.be.above(0);
    // One tunnel is for the relay's description, and one for the socket.
    expect(proxy.seen).to.have.length.above(1);

    proxy.close();
    const { stderr } = await annal.run("sync", "push", "--check");
    expect(stderr).to.include("through the proxy in HTTPS_PROXY").and.not.include("pass-7Qx");
  });

  it("reaches Buzz through it", async () => {
    const bot = person();
    const team = await Team.around(bot.key);
    const [remote, proxy] = [await remotely(team.relay.url), await startProxy()];
    setVariables({ HTTP_PROXY: proxy.url });
    const connection = new Connection(remote.url);
    // The relay knows itself by its own address, so it may turn the login down.
    await connection.logIn(new Identity(bot.secret)).catch(() => {});
    connection.end(new Error("It was closed."));
    expect([proxy.seen, team.relay.counts.AUTH]).to.eql([[`CONNECT ${new URL(remote.url).host}`], 1]);
  });
});
