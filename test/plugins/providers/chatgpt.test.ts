import { expect } from "chai";
import { messageOf } from "../../../core/index.ts";
import type { OAuthServer } from "../../support/oauth-server.ts";
import { call } from "../../support/openai-server.ts";
import { openPlanChat, setVariables } from "../../support/openai/chat.ts";
import { failedEvent } from "../../support/openai/events.ts";
import { until } from "../../support/scratch.ts";

const outcomeOf = (promise: Promise<unknown>) => promise.then(() => "It succeeded.", messageOf);

/** A user whose browser is elsewhere, and who types what each function makes of the address that it ends on. */
function overSsh(issuer: OAuthServer, ...typed: ((address: string) => string)[]) {
  let link = "";
  return {
    open: (url: string) => void (link = url),
    ask: async () => typed.shift()!(await issuer.approve(link)),
  };
}

/** Signed in, with an access token that is too near its end to be used. */
async function expired(options: Parameters<typeof openPlanChat>[0] = {}) {
  const opened = await openPlanChat(options);
  opened.issuer.expiresIn = 1;
  await opened.login();
  opened.issuer.expiresIn = 3600;
  return opened;
}

describe("signing in to ChatGPT", () => {
  it("takes the browser's callback, and then withdraws its question and closes its port", async () => {
    const { issuer, login, stored } = await openPlanChat();
    let question: AbortSignal | undefined;
    await login({ ask: (_, signal) => new Promise(() => (question = signal)) });
    const [grant] = issuer.grants;
    const [asked] = issuer.authorizations;
    expect(stored()!.label).to.equal(issuer.email);
    expect(stored()!.secrets).to.eql({ access: [...grant!.access][0], refresh: grant!.refresh[0] });
    expect(stored()!.details).to.include({ clientId: grant!.clientId, hostId: asked!.ext_agent_host_id });
    expect(question!.aborted).to.be.true;
    expect(await outcomeOf(fetch(asked!.redirect_uri!))).to.equal("fetch failed");
  });

  it("takes a pasted address, and says what is wrong with any other", async () => {
    const { issuer, login, shown, route } = await openPlanChat();
    await login(
      overSsh(
        issuer,
        () => "",
        () => "hello",
        (address) => address.replace("state=", "state=old"),
        (address) => ` "${address.slice("http://".length, 60)}\n${address.slice(60)}" `,
      ),
    );
    expect(route.isSignedIn).to.be.true;
    expect(shown).to.have.length(3);
    expect(shown.join("\n")).to.match(/Paste the whole address.*\n.*another sign-in/);
  });

  it("goes on waiting after a request that is not this sign-in's", async () => {
    const { issuer, login, route } = await openPlanChat();
    const statuses: number[] = [];
    async function browse(url: string) {
      const back = await issuer.approve(url);
      for (const stray of [new URL("/favicon.ico", back), back.replace("state=", "state=old")]) {
        statuses.push((await fetch(stray)).status);
      }
      await fetch(back);
    }
    await login({ open: (url) => void browse(url) });
    expect([statuses, route.isSignedIn]).to.eql([[404, 400], true]);
  });

  it("keeps the host id from a sign-in that was given up, and the client id for the next", async () => {
    const { issuer, login, stored, route } = await openPlanChat();
    const user = new AbortController();
    const givenUp = login({ signal: user.signal, open: () => user.abort(new Error("Given up.")) });
    expect([await outcomeOf(givenUp), route.isSignedIn]).to.eql(["Given up.", false]);
    const { hostId } = stored()!.details!;
    await login();
    await route.provider.logout!(route.account());
    await login();
    expect(issuer.authorizations.map((asked) => [asked.client_id, asked.ext_agent_host_id])).to.eql([
      ["dynamic_agent_client", hostId],
      [issuer.grants[0]!.clientId, hostId],
    ]);
    expect(issuer.grants.map(({ revoked }) => revoked)).to.eql([true, undefined]);
  });

  it("registers again for another account", async () => {
    const { issuer, login, stored } = await openPlanChat();
    await login();
    await login(overSsh(issuer, () => "new", String));
    expect(stored()!.details!.clientId).to.equal(issuer.grants[1]!.clientId).and.not.equal(issuer.grants[0]!.clientId);
  });

  const failures: [string, Partial<OAuthServer>, RegExp][] = [
    ["the user declines", { declines: true }, /access was declined.*annal login chatgpt/],
    ["the plan is not shared", { grantedScope: "openid profile email" }, /not allowed to use your ChatGPT plan/],
    ["the nonce is another's", { claims: { nonce: "another" } }, /not valid.*nonce/],
    ["the ID token is for another client", { claims: { aud: "another" } }, /not valid.*aud/],
    ["the clock is wrong", { claims: { exp: 1000 } }, /this machine's clock/],
    ["the server is down", { outage: 503 }, /503.*try again later/],
  ];
  for (const [name, changes, message] of failures) {
    it(`says so, and keeps the earlier sign-in, if ${name}`, async () => {
      const { issuer, login, stored } = await openPlanChat();
      await login();
      const before = stored();
      Object.assign(issuer, changes);
      expect(await outcomeOf(login())).to.match(message);
      expect(stored()).to.eql(before);
    });
  }

  it("refuses an issuer that is not a plain origin", async () => {
    const { issuer, login } = await openPlanChat();
    setVariables({ ANNAL_CHATGPT_ISSUER: `${issuer.url}/path` });
    expect(await outcomeOf(login())).to.match(/^ANNAL_CHATGPT_ISSUER must be/);
  });
});

describe("the ChatGPT provider", () => {
  it("uses the plan, at no cost, for a turn and its summaries, and masks its tokens", async () => {
    const { server, chat, login, stored } = await openPlanChat({ flags: { compactor: undefined } });
    await login();
    const { access, refresh } = stored()!.secrets;
    server.will({ thinking: "Hmm.", ...call("say", { text: `${access} ${refresh}` }) });
    expect(await chat.say("Long words. ".repeat(100))).to.include({ outcome: "answered", text: "ok" });
    expect(server.last.results[0]!.split("\n")[0]).to.equal("[masked credential] [masked credential]");
    await until(async () => (await chat.events("completion")).length);
    expect(new Set(server.requests.map(({ billedTo }) => billedTo))).to.eql(new Set(["plan"]));
    for (const { body } of [...(await chat.events("response")), ...(await chat.events("completion"))]) {
      expect(body.usage).to.include({ cost: 0 }).and.not.have.property("estimated");
    }
  });

  it("asks for a sign-in, though there is an API key", async () => {
    const { server, chat } = await openPlanChat();
    expect((await chat.say("hi")).error).to.match(/not signed in.*annal login chatgpt/);
    expect([...server.requests, ...server.refused]).to.be.empty;
  });

  it("refreshes once for many requests, and lists the plan's models", async () => {
    const { issuer, server, route } = await expired();
    const discover = () => route.provider.discover!(route.account(), new AbortController().signal);
    const lists = await Promise.all([discover(), discover(), discover()]);
    expect(lists[2]).to.eql(["gpt-6-luna", "gpt-6.1-terra", "gpt-6.2-sol", "gpt-6.3-astra"]);
    expect([issuer.refreshes, server.refused]).to.eql([1, []]);
  });

  it("saves a refresh whose ID token is not valid", async () => {
    const { issuer, chat } = await expired();
    issuer.claims = { exp: 1000 };
    expect(await chat.say("hi")).to.include({ outcome: "answered" });
  });

  it("gives a 401 one refresh, and no more", async () => {
    const { issuer, server, chat, login } = await openPlanChat({ config: { retries: 3 } });
    await login();
    issuer.expireAccessTokens();
    expect(await chat.say("hi")).to.include({ outcome: "answered" });
    expect(issuer.refreshes).to.equal(1);
    server.otherwise = { status: 401 };
    expect((await chat.say("hi")).error).to.match(/rejected the credential.*annal login chatgpt/);
    expect(issuer.refreshes).to.equal(2);
  });

  it("saves a refresh that was under way when the turn was cancelled", async () => {
    const { issuer, server, chat } = await expired();
    let cancelled = false;
    issuer.beforeRefreshAnswer = () => until(() => cancelled);
    const turn = chat.say("hi");
    await until(() => issuer.refreshes);
    await chat.client.cancel();
    expect(await turn).to.include({ outcome: "cancelled" });
    cancelled = true;
    expect(await chat.say("again")).to.include({ outcome: "answered" });
    expect([issuer.refreshes, server.requests.length]).to.eql([1, 1]);
  });

  const failures: [string, (issuer: OAuthServer) => unknown, string, RegExp][] = [
    ["is refused", ({ grants }) => (grants[0]!.revoked = true), "lasting", /400 invalid_grant.*annal login chatgpt/],
    ["meets an outage", (issuer) => (issuer.outage = 503), "passing", /could not be renewed \(503/],
    ["finds no server", (issuer) => issuer.close(), "passing", /could not be renewed.*cannot be reached/],
  ];
  for (const [name, spoil, fault, message] of failures) {
    it(`keeps the sign-in, and uses no API key, when a refresh ${name}`, async () => {
      const { issuer, server, chat, stored } = await expired();
      const before = stored();
      spoil(issuer);
      expect((await chat.say("hi")).error)
        .to.match(message)
        .and.not.include("127.0.0.1");
      expect((await chat.events("response"))[0].body.fault).to.equal(fault);
      expect(stored()).to.eql(before);
      expect([...server.requests, ...server.refused]).to.be.empty;
    });
  }

  it("sends the refresh token only to the server that issued it", async () => {
    const { issuer, server, chat } = await expired();
    setVariables({ ANNAL_CHATGPT_ISSUER: new URL(server.url).origin });
    expect(await chat.say("hi")).to.include({ outcome: "answered" });
    expect([issuer.refreshes, server.refused]).to.eql([1, []]);
  });

  it("does not retry at the plan's limit, before a stream or within one", async () => {
    const { server, chat, login } = await openPlanChat({ config: { retries: 3 } });
    await login();
    const code = "subscription_sharing_usage_limit_exceeded";
    for (const answer of [{ status: 429, error: { code } }, { ending: failedEvent(code) }]) {
      server.will(answer);
      expect((await chat.say("hi")).error).to.match(/usage limit of your ChatGPT plan/);
    }
    expect(server.requests).to.have.length(2);
  });
});
