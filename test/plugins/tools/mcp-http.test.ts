import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { checkAddress } from "../../../plugins/tools/mcp/sign-in.ts";
import type { Chat } from "../../support/chat.ts";
import { offered, open, slash, use } from "../../support/mcp-chat.ts";
import { everythingOverHttp, type Issuer, serve, startIssuer } from "../../support/mcp-http.ts";
import { until } from "../../support/scratch.ts";
import { slowIt } from "../../support/size.ts";

const echo = async (chat: Chat, message = "hi") => (await use(chat, "mcp__all__echo", { message })).text;

async function sentBy(chat: Chat, name: string, args = "") {
  await chat.client.command({ name, args });
  await chat.client.idle();
  return (await chat.messages()).findLast(({ kind }) => kind === "user")!.text;
}

async function signIn(chat: Chat, issuer: Issuer) {
  const signIns = () => chat.notices().filter((text) => text === "You are signed in to all.").length;
  const before = signIns();
  await issuer.approve(await slash(chat, "login all"));
  await until(
    () => signIns() > before,
    () => chat.notices().join("\n"),
  );
}

describe("the real server-everything over HTTP", () => {
  slowIt(
    "gives its tools, prompts and resources, is sent its headers, and outlasts a lost session or connection",
    async () => {
      const gateway = await everythingOverHttp();
      const headers = { "X-Api-Key": "made-up-header-key", "X-Home": "${HOME}" };
      const chat = await open({ all: { url: gateway.url, headers } });

      const prompt = await sentBy(chat, "mcp__all__args-prompt", 'state="New South Wales" Coffs Harbour');
      expect(prompt).to.include("What's weather in Coffs Harbour, New South Wales?");
      expect(await sentBy(chat, "mcp__all__simple-prompt", "be brief")).to.match(/without arguments\.\n\nbe brief$/);
      expect(await sentBy(chat, "mcp__all__args-prompt").catch(String)).to.include("needs city");
      expect(await chat.client.commands()).to.deep.include({
        name: "mcp__all__args-prompt",
        usage: "CITY [STATE]",
        description: "A prompt with two arguments, one required and one optional",
        prompt: true,
      });
      expect(chat.notifications).to.deep.include({ type: "commands" });

      await chat.say("Compare @all:demo://resource/dynamic/text/3 with @all:features.md, not @all:12 or @none:a://b.");
      const { mentions } = (await chat.messages()).findLast(({ kind }) => kind === "user")!;
      expect(mentions!.map(({ text }) => text.split("\n")[0])).to.eql([
        "[The resource demo://resource/dynamic/text/3]",
        "[The resource demo://resource/static/document/features.md]",
      ]);
      expect(await chat.say("@all:demo://nothing").catch(String)).to.match(/not sent.*not found/);
      const suggested = await chat.client.suggestMentions({ start: "all:FEAT" });
      expect(suggested.map(({ word }) => word)).to.eql(["all:demo://resource/static/document/features.md"]);

      expect(await echo(chat)).to.equal("Echo: hi");
      expect((await use(chat, "mcp__all__read_resource")).text).to.include("demo://resource/dynamic/text/{resourceId}");
      const read = await use(chat, "mcp__all__read_resource", { uri: "demo://resource/dynamic/blob/7" });
      expect(read.text).to.include("Resource 7: This is a base64 blob");
      for (const { headers: sent } of gateway.seen)
        expect(sent).to.include({ "x-api-key": "made-up-header-key", "x-home": process.env.HOME });

      const lost = gateway.seen.at(-1)!.headers["mcp-session-id"];
      gateway.intercept = (request, response) =>
        request.headers["mcp-session-id"] === lost && response.writeHead(404).end();
      expect([await echo(chat), gateway.count("initialize")]).to.eql(["Echo: hi", 2]);

      const events = { "content-type": "text/event-stream" };
      const elsewhere = await serve();
      const faults: [typeof gateway.intercept, RegExp][] = [
        [(_, response) => response.writeHead(200, events).end(), /ended before the answer came; the call may have/],
        [(_, response) => response.destroy(), /connection to .* failed.*the call may have/],
        [(_, response) => response.writeHead(502).end("<html>"), /answered 502; the call may have/],
        [
          (_, response) => response.writeHead(429).end("made-up-header-key"),
          /not take .* 429, \[masked credential]\.$/,
        ],
        [(_, response) => response.writeHead(307, { location: elsewhere.origin }).end(), /not take .* not followed/],
      ];
      for (const [fault, told] of faults) {
        gateway.intercept = (request, response) => request.body.includes("tools/call") && fault!(request, response);
        expect(await echo(chat)).to.match(told);
      }
      expect(elsewhere.seen).to.be.empty;
      gateway.intercept = undefined;
      expect(await echo(chat)).to.equal("Echo: hi");
      expect(await chat.events("prompt")).to.have.length(1);

      gateway.intercept = ({ body }, response) =>
        body.includes("tools/call") && response.writeHead(200, events).end(`data: ${"x".repeat(11 * 2 ** 20)}`);
      expect(await echo(chat)).to.include("over 10 MiB");
      await until(() => gateway.seen.at(-1)!.method === "DELETE");
    },
  );

  slowIt(
    "is signed in to, keeps a rotating token through parallel requests, and says when the login is over",
    async () => {
      const issuer = await startIssuer();
      const gateway = await everythingOverHttp({ issuer });
      const other = await serve((_, response) => response.writeHead(401).end());
      const chat = await open({
        all: { url: gateway.url, headers: { "X-Team": "blue" } },
        other: { url: other.origin },
      });
      await chat.say("hi");
      expect(chat.notices().join()).to.include("all is not connected: it needs you to sign in; use /mcp login all");
      expect(issuer.seen).to.be.empty;
      expect(await slash(chat, "login other").catch(String)).to.include("offers no OAuth");

      gateway.resource = "http://127.0.0.1/elsewhere";
      expect(await slash(chat, "login all").catch(String)).to.include("meant for another server");
      gateway.resource = undefined;
      await signIn(chat, issuer);
      expect(await echo(chat)).to.equal("Echo: hi");

      for (const round of [1, 2, 3]) {
        issuer.access.clear();
        const sent = Array.from({ length: 6 }, () =>
          chat.client.command({ name: "mcp__all__simple-prompt", args: "" }),
        );
        await Promise.all(sent);
        await chat.client.idle();
        expect([issuer.refreshes, issuer.reuses]).to.eql([round, 0]);
      }

      issuer.access.clear();
      issuer.isDown = true;
      expect(await echo(chat)).to.include("could not be renewed");
      Object.assign(issuer, { isDown: false, lifetime: 0.002 });
      await echo(chat);
      const [requests, refreshes] = [gateway.count("tools/call"), issuer.refreshes];
      issuer.lifetime = 3600;
      expect(await echo(chat)).to.equal("Echo: hi");
      expect([gateway.count("tools/call"), issuer.refreshes], "before it expires").to.eql([
        requests + 1,
        refreshes + 1,
      ]);

      gateway.intercept = ({ body, headers }, response) =>
        body.includes("tools/call") && response.writeHead(400).end(headers.authorization);
      expect(await echo(chat)).to.include("Bearer [masked credential]");
      gateway.intercept = undefined;
      await chat.say(`My tokens are ${issuer.issued.join(" and ")}.`);
      expect(JSON.stringify([await chat.events(), chat.model.last, chat.notices()])).not.to.match(
        /(access|refresh)-\w{24}/,
      );
      expect(JSON.stringify(issuer.seen)).not.to.include("blue");

      gateway.scope = "write";
      expect(await echo(chat)).to.include("needs more access than you gave it; use /mcp login all");
      await signIn(chat, issuer);
      expect([await echo(chat), [...issuer.access.values()].at(-1)!.get("scope")]).to.eql(["Echo: hi", "write read"]);

      await chat.client.command({ name: "mcp-supply", args: JSON.stringify({ all: { url: other.origin } }) });
      await chat.say("The same name is now another server's.");
      expect(other.seen.filter(({ headers }) => headers.authorization)).to.be.empty;
      await chat.client.command({ name: "mcp-supply", args: "{}" });
      await echo(chat);

      issuer.access.clear();
      issuer.refresh.clear();
      expect(await echo(chat)).to.include("it needs you to sign in");
      await signIn(chat, issuer);
      expect(await slash(chat, "logout all")).to.equal("You are signed out of all.");
      expect(issuer.refresh.size).to.equal(0);
      expect(readFileSync(join(chat.home, "credentials.json"), "utf8")).not.to.match(/access-|refresh-/);
    },
  );

  slowIt("is reached over the older transport, named or not", async () => {
    const { url } = await everythingOverHttp({ transport: "sse" });
    const chat = await open({ all: { url }, named: { type: "sse", url } });
    expect(await echo(chat)).to.equal("Echo: hi");
    expect((await use(chat, "mcp__named__get-sum", { a: 2, b: 40 })).text).to.include("42");
  });

  slowIt("holds up one turn for a moment when silent, none when away, and joins when it is back", async () => {
    const silent = await serve(() => {});
    const gateway = await everythingOverHttp();
    await once(gateway.server.close(), "close");
    const limits = { waitSeconds: 0.5, retrySeconds: 0.01 };
    const chat = await open({ all: { url: gateway.url }, silent: { url: silent.origin } }, limits);
    for (const text of ["one", "two", "three"]) expect((await chat.say(text)).outcome).to.equal("answered");
    expect(chat.notices().filter((text) => text.includes("Waiting"))).to.have.length(1);
    expect(chat.notices().filter((text) => /all is not connected.*ECONNREFUSED/.test(text))).to.have.length(1);
    await once(gateway.server.listen(Number(new URL(gateway.url).port), "127.0.0.1"), "listening");
    await until(async () => (await chat.say("again")) && offered(chat).includes("mcp__all__echo"));
  });
});

describe("an address in a sign-in", () => {
  it("uses HTTPS, unless both it and the server are on this machine", () => {
    const [remote, local] = ["https://example.com/mcp", "http://localhost:3000/mcp"];
    for (const server of [remote, local]) checkAddress("https://example.org/token", server);
    checkAddress("http://127.0.0.1:4000/token", local);
    const refused = [
      ["http://example.org/token", local],
      ["http://127.0.0.1:4000/token", remote],
      ["file://localhost/etc/passwd", local],
      ["javascript:alert(1)", remote],
    ];
    for (const [address, server] of refused) expect(() => checkAddress(address!, server!)).to.throw("HTTPS");
  });
});
