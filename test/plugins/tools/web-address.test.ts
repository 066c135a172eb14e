// The address guard, as functions. No connection is made, and no name is looked up.
import { expect } from "chai";
import { isPrivateIp, looksPrivate, parseAddress } from "../../../plugins/tools/web/address.ts";
import { consentToAddress, consentToPrivate, isNamedIn } from "../../../plugins/tools/web/consent.ts";

function contextOf({ mode = "review", words = [], rules = {}, permission = "asks" }: any = {}): any {
  return {
    mode,
    ownWords: () => words,
    rulesOf: (tool: string) => rules[tool] ?? [],
    permissionOf: () => permission,
    secrets: { find: (text: string) => (text.includes("made up token") ? [{}] : []) },
  };
}
const asked = (url: string, options?: object) => consentToAddress(parseAddress(url), contextOf(options));

describe("the address guard", () => {
  it("knows a private address in every spelling", () => {
    const hosts = `127.0.0.1 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.9
      100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255 [::1] [::] [::ffff:10.0.0.1] [::10.0.0.1] [fe80::1] [fd00::1] [fec0::1]
      [64:ff9b::a00:1] [2002:a00:1::] localhost LOCALHOST. app.localhost printer.local db.internal wiki ①②⑦.0.0.1`;
    for (const host of hosts.split(/\s+/)) expect(looksPrivate(parseAddress(`http://${host}/`)), host).to.equal(true);
    for (const host of ["example.org", "localhost.example.org", "172.32.0.1", "[2600::1]", "[64:ff9b::ac20:1]"]) {
      expect(looksPrivate(parseAddress(`http://${host}/`)), host).to.equal(false);
    }
    expect(isPrivateIp("no address")).to.equal(true);
  });

  it("takes an address with no scheme, and refuses what is no web address", () => {
    expect(parseAddress(" example.org/a#b ").href).to.equal("https://example.org/a");
    expect(parseAddress("localhost:3000/a").href).to.equal("http://localhost:3000/a");
    for (const bad of ["file:///a", "data:,a", "ftp://example.org", "http://", "https://a:b@example.org"]) {
      expect(() => parseAddress(bad), bad).to.throw(/can(not)? be fetched/);
    }
  });

  it("counts only the very address that the user named", () => {
    const words = [
      "See (https://a.example/x_(y)), [it](https://b.example/p?q=1#top) and c.example/docs. Mend notes.md",
    ];
    const isNamed = (url: string) => isNamedIn(words, parseAddress(url));
    for (const url of ["https://a.example/x_(y)", "https://b.example/p?q=1", "https://c.example/docs"]) {
      expect(isNamed(url), url).to.equal(true);
    }
    for (const url of [
      "b.example/p",
      "b.example/p?q=1&key=x",
      "b.example",
      "x.c.example/docs",
      "c.example/docs/x",
      "notes.md",
    ]) {
      expect(isNamed(url), url).to.equal(false);
    }
  });

  it("asks by host, and for a private one whatever was named or overridden", () => {
    expect(asked("https://a.example/x")).to.eql({
      ask: "It would reach a.example.",
      rule: "a.example",
      isOrdinary: true,
    });
    expect(asked("https://a.example/x", { words: ["read https://a.example/x"] })).to.equal(undefined);
    expect(asked("https://a.example/x", { permission: "runs" })).to.equal(undefined);
    expect(asked("https://x.a.example", { rules: { fetch: ["*.a.example"] } })).to.equal(undefined);
    expect(asked("https://a.example", { rules: { sandbox: ["host a.example"] } })).to.equal(undefined);
    expect(asked("https://a.example:8443", { rules: { fetch: ["a.example"] } })?.rule).to.equal("a.example:8443");
    const lenient = { words: ["http://10.0.0.1/"], permission: "runs" };
    expect(asked("http://10.0.0.1/", lenient)).to.eql({
      ask: "10.0.0.1 is on this machine or a private network.",
      rule: "10.0.0.1",
    });
    expect(asked("http://10.0.0.1/", { mode: "auto" })).to.equal(undefined);
  });

  it("asks each time about a secret in the address, and about a public name that leads inside", () => {
    const rules = { fetch: ["a.example"] };
    expect(asked("https://a.example/?k=made%20up%20token", { rules })).to.have.keys("ask");
    const inside = (options: object) => consentToPrivate(parseAddress("a.example"), "10.0.0.1", contextOf(options));
    expect(inside({ rules })?.rule).to.equal("private a.example");
    expect(inside({ rules: { fetch: ["private a.example"] } })).to.equal(undefined);
  });
});
