import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call, calls } from "../support/anthropic-server.ts";
import { filesIn, noise, pdf, png } from "../support/media.ts";
import { serve } from "../support/sandbox.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { TestTerminal } from "../support/terminal.ts";

const PAGES: Record<string, [string, string | Buffer]> = {
  "/guide": ["text/html", '<title>Guide</title><h2>Install</h2><p>See <a href="api">the API</a>.'],
  "/api": ["application/json", '{"ok":true}'],
  "/report": ["application/octet-stream", pdf([["The total is 4711."]])],
  "/logo.png": ["image/png", png(8, 8, noise(1))],
  "/deep": ["text/html", "<div>".repeat(100_000)],
};

async function site() {
  const port = await serve(({ url }, reply) => reply.setHeader("content-type", PAGES[url!]![0]).end(PAGES[url!]![1]));
  return `http://127.0.0.1:${port}`;
}

describe("the web in the built program", () => {
  it("gives a page, JSON, a PDF and a picture after one question, and says what a search costs", async () => {
    const [url, { server, annal }] = [await site(), await served({}, { ANNAL_COMPACTOR: "extractive" })];
    const terminal = await TestTerminal.open(annal);
    server.will(
      calls(...["/guide", "/api", "/report", "/logo.png"].map((path) => call("fetch", { url: url + path }))),
      "Read them.",
    );
    terminal.send("Read the guide");
    await terminal.shows("Allow fetch?", `${url}/guide`);
    await terminal.choose("yes");
    await terminal.shows("Read them.");
    const [guide, api, report] = server.last.results;
    expect(guide).to.include(`# Guide\n\n## Install\n\nSee [the API](${url}/api).`);
    expect(api).to.include('{"ok":true}');
    expect(report).to.include("The total is 4711.");
    expect(filesIn(server.last.body)).to.have.length(1);

    server.will(call("web_search", { query: "latest version" }));
    terminal.send("Search");
    await terminal.shows("Allow web_search?", "$0.01", "latest version");
  });

  slowIt("gives up on a page that would take too long to convert", async function (this: Mocha.Context) {
    this.timeout(60_000);
    const [url, { server, annal }] = [await site(), await served({}, { ANNAL_COMPACTOR: "extractive" })];
    server.will(call("fetch", { url: `${url}/deep` }), "It failed.");
    await annal.ok("run", "--mode", "auto", "Read it");
    expect(server.last.results[0]).to.match(/takes over 20 seconds to convert|could not be read/);
  });
});

describe("hooks in the built program", () => {
  it("run only once the project is trusted, and cannot be edited unasked", async () => {
    const hooks = {
      afterEdit: [{ format: 'sed -i "s/  */ /g" "$@"' }, { check: '! grep -Hn bad "$@"' }],
      turnEnd: [{ check: "! grep bad a" }],
    };
    const { server, annal } = await served(
      { ".annalrc.json": JSON.stringify({ hooks }) },
      { ANNAL_COMPACTOR: "extractive" },
    );
    const file = () => readFileSync(join(annal.cwd, "a"), "utf8");
    server.will(call("write", { path: "a", content: "x  y\n" }), "Written.");
    await annal.ok("run", "Write it");
    expect(file()).to.equal("x  y\n");

    await annal.ok("trust");
    const terminal = await TestTerminal.open(annal);
    const change = (old: string, replacement: string) => call("edit", { path: "a", old, new: replacement });
    server.will(change("y", "bad"), "Changed.", change("x bad", "x good"), "Mended.");
    terminal.send("Change it");
    await terminal.shows("Mended.", "./a:1:x bad", "back to work (1 of 2)");
    expect(file()).to.equal("x good\n");
    expect(server.last.text).to.include("has new complaints").and.include("The user's check");
    server.will(call("write", { path: ".annalrc.json", content: "{}" }));
    terminal.send("Drop the hooks");
    await terminal.shows("It changes Annal's configuration");
    expect(server.refused).to.eql([]);
  });
});
