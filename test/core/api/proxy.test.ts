import { expect } from "chai";
import { proxyFor } from "../../../core/api/proxy.ts";

const PROXY = "http://proxy.example:3128";

describe("the choice of a proxy", () => {
  const choices: [string, Record<string, string>, string | undefined][] = [
    ["https://api.example", {}, undefined],
    ["https://api.example", { HTTPS_PROXY: PROXY, HTTP_PROXY: PROXY }, "HTTPS_PROXY"],
    ["wss://api.example", { https_proxy: PROXY, HTTPS_PROXY: PROXY }, "https_proxy"],
    ["https://api.example", { HTTPS_PROXY: " ", HTTP_PROXY: PROXY }, "HTTP_PROXY"],
    ["ws://api.example", { HTTPS_PROXY: PROXY, http_proxy: PROXY }, "http_proxy"],
    ["http://box:11434", { HTTPS_PROXY: PROXY }, undefined],
    ["https://api.example", { ALL_PROXY: PROXY }, "ALL_PROXY"],
    ["https://api.example", { ALL_PROXY: "socks5://proxy.example" }, undefined],
    ["http://127.0.0.2", { HTTP_PROXY: PROXY }, "HTTP_PROXY"],
  ];
  for (const [address, env, variable] of choices) {
    it(`is ${variable ?? "none"} for ${address} with ${JSON.stringify(env)}`, () => {
      expect(proxyFor(address, env)?.variable).to.equal(variable);
    });
  }

  const exceptions: [host: string, noProxy: string, isDirect: boolean][] = [
    ["localhost:8080", "", true],
    ["127.0.0.1", "", true],
    ["[::1]:8080", "", true],
    ["0.0.0.0:11434", "", true],
    ["localhost.example", "", false],
    ["api.example", "*", true],
    ["api.example", "other.example, API.example", true],
    ["a.b.example", "b.example", true],
    ["b.example", ".b.example", true],
    ["a.b.example", "*.b.example", true],
    ["ab.example", "b.example", false],
    ["api.example", "api.example:443", true],
    ["api.example:8443", "api.example:443", false],
    ["10.1.2.3", "10.0.0.0/8", true],
    ["11.1.2.3", "10.0.0.0/8 2.3 10.0.0.0/ 0.0.0.0/99 fd00::/8", false],
    ["10.1.2.3:81", "10.1.2.3:81", true],
    ["[fd00::1]", "fd00::/8", true],
    ["[fd00::1]", "fd00:0::1", true],
    ["[fd00::1]:81", "[fd00::1]:81", true],
  ];
  for (const [host, NO_PROXY, isDirect] of exceptions) {
    it(`${isDirect ? "leaves out" : "covers"} ${host} with NO_PROXY="${NO_PROXY}"`, () => {
      expect(proxyFor(`https://${host}`, { HTTPS_PROXY: PROXY, NO_PROXY }) === undefined).to.equal(isDirect);
    });
  }

  it("takes a value with no scheme, and a bare percent sign in a password", () => {
    const { url } = proxyFor("https://api.example", { HTTPS_PROXY: "me:100%@proxy.example:3128" })!;
    expect(url.href).to.equal("http://me:100%25@proxy.example:3128/");
  });

  it("fails on a value that it cannot use, without quoting it", () => {
    for (const HTTPS_PROXY of ["socks5://me:hidden@proxy.example", "http://me:hidden#1@proxy.example", "http://"]) {
      expect(() => proxyFor("https://api.example", { HTTPS_PROXY })).to.throw(/^HTTPS_PROXY does not name(?!.*hidden)/);
    }
  });
});
