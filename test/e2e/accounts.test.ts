import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { filesBelow, scratch, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { KEYS, TestTerminal } from "../support/terminal.ts";

const keyless = () => served({}, { ANTHROPIC_API_KEY: "" });
const holding = (annal: Annal, text: string) =>
  filesBelow(annal.home).filter((path) => readFileSync(path).includes(text));

describe("logins", () => {
  slowIt("store a key from standard input for its owner alone, use it, mask it, and remove it", async () => {
    const { server, annal } = await keyless();
    const file = join(annal.home, "credentials.json");
    const { status, stdout, stderr } = await annal.pipe(
      `\ufeffexport ANTHROPIC_API_KEY="${server.key}"\r\n`,
      "login",
      "anthropic",
    );
    expect(status, stderr).to.equal(0);
    expect(statSync(file).mode & 0o777).to.equal(0o600);
    const shown = [stdout, stderr, await annal.ok("auth", "--json"), await annal.ok("config")].join();
    expect(shown).to.include("stored key").and.not.include(server.key);
    expect((await annal.json("models", "sonnet"))[0]).to.include({ model: "anthropic/claude-sonnet-5-6", ready: true });

    server.will(call("shell", { command: `cat ${file} ${annal.home}/keys/*` }));
    await annal.ok("run", "-c", "--visibility", "public", "--mode", "auto", "show them");
    const exported = await annal.ok("export", "--format", "events");
    expect(exported).to.include("masked credential").and.not.include(server.key);
    const [keys] = filesBelow(join(annal.home, "keys"));
    expect(exported).not.to.include(JSON.parse(readFileSync(keys!, "utf8")).writer);
    expect((await annal.json("usage")).byModel[0]).to.include({
      model: "anthropic/claude-sonnet-5-6",
      requests: 2,
      estimated: 2,
    });

    await annal.ok("logout");
    expect(holding(annal, server.key)).to.be.empty;
  });

  it("made at once by several processes are all kept, in a file outside the home", async () => {
    const annal = new Annal();
    const credentialsFile = join(scratch(), "secrets", "annal.json");
    const names = ["a", "b", "c", "d"];
    const profiles = names.map((name) => [name, { provider: "anthropic", endpoint: "http://127.0.0.1:1" }]);
    writeFiles(annal.home, {
      "config.json": JSON.stringify({ credentialsFile, profiles: Object.fromEntries(profiles) }),
    });
    await Promise.all(names.map((name) => annal.pipe(`made-up-key-${name}`, "login", name)));
    expect(JSON.parse(readFileSync(credentialsFile, "utf8")).credentials).to.have.keys(names);
    expect(holding(annal, "made-up-key")).to.be.empty;
  });

  it("are not replaced or removed through a profile that shares them", async () => {
    const annal = new Annal();
    writeFiles(annal.home, { "config.json": JSON.stringify({ profiles: { work: { provider: "anthropic" } } }) });
    await annal.pipe("made-up-personal", "login", "anthropic");
    for (const command of ["login", "logout"]) {
      expect((await annal.pipe("made-up-work", command, "work")).stderr).to.include("shares the login of anthropic");
    }
    await annal.ok("config", "profile", "work", "--credential", "work");
    expect((await annal.pipe("made-up-work", "login", "work/a-model")).stderr).to.match(/set model work\n/);
    expect(JSON.parse(readFileSync(join(annal.home, "credentials.json"), "utf8")).credentials).to.eql({
      anthropic: { secrets: { key: "made-up-personal" }, origin: "https://api.anthropic.com" },
      work: { secrets: { key: "made-up-work" }, origin: "https://api.anthropic.com" },
    });
  });

  it("never replace a corrupt file, which is an error and no reason to use the demo", async () => {
    const annal = new Annal();
    const file = join(annal.home, "credentials.json");
    for (const corrupt of ['{"credentials": {"anthropic": {"secrets": {"key": "made-up-half', "[]"]) {
      writeFileSync(file, corrupt);
      const commands = [["login", "anthropic"], ["logout"], ["auth"], ["run", "hi"]];
      for (const { status, stderr } of await Promise.all(commands.map((args) => annal.pipe("made-up-key", ...args)))) {
        expect(status).to.equal(1);
        expect(stderr).to.include(file).and.not.include("made-up");
      }
      expect(readFileSync(file, "utf8")).to.equal(corrupt);
    }
  });

  it("are masked in the title of a new session and of a fork", async () => {
    const annal = new Annal({}, { ANTHROPIC_API_KEY: "made-up-key" });
    for (const command of ["new", "fork"]) await annal.ok(command, "--title", "with made-up-key");
    expect((await annal.json("list")).map(({ title }) => title)).to.eql(Array(2).fill("with [masked credential]"));
  });

  it("explain that Anthropic allows no subscription, and store nothing that is not a key", async () => {
    const annal = new Annal();
    const cases: [string, string[], string][] = [
      ["", ["claude"], "Anthropic does not allow"],
      ["", ["anthropic-max"], "Anthropic does not allow"],
      ["sk-ant-oat01-made-up", ["anthropic"], "Anthropic does not allow"],
      ["", ["anthropic"], "No key"],
      ["two words", ["anthropic"], "copy the key again"],
      ["key", ["nobody"], "Unknown provider"],
      ["key", [], "Name the provider"],
    ];
    for (const [at, { status, stderr }] of (
      await Promise.all(cases.map(([input, args]) => annal.pipe(input, "login", ...args)))
    ).entries()) {
      expect(status).to.be.oneOf([1, 2]);
      expect(stderr).to.include(cases[at]![2]);
    }
    expect(holding(annal, "secrets")).to.be.empty;
  });

  it("do not echo the key at a terminal", async () => {
    const { server, annal } = await keyless();
    const terminal = new TestTerminal(annal, { args: ["login"] });
    await terminal.shows("Which one?");
    terminal.send("1");
    await terminal.shows("API key for Anthropic");
    terminal.send(server.key);
    await terminal.shows("is stored");
    expect(terminal.raw).not.to.include(server.key);
    expect(await annal.ok("run", "hi")).to.equal("ok\n");
  });

  it("take the next line of a script as the key, and not as a message", async () => {
    const { server, annal } = await keyless();
    const { stdout } = await annal.pipe(`/login anthropic\n${server.key}\nhi\n/usage\n`, "--plain");
    expect(stdout).to.match(/is stored.*\nok\n.*CALLS/s);
    expect((await annal.exported("jsonl")).map(({ text }) => text)).to.deep.equal(["hi", "ok"]);
  });

  it("work in the chat, beside the pickers for the model and its reasoning", async () => {
    const { server, annal } = await keyless();
    const terminal = await TestTerminal.open(annal, { columns: 160 });
    terminal.send("/login anthropic");
    await terminal.shows("API key for Anthropic");
    terminal.type(KEYS.escape);
    await terminal.shows("No key was given");
    terminal.send("/login");
    await terminal.shows("no key (ANTHROPIC_API_KEY)");
    terminal.send("anthr");
    await terminal.shows("API key for Anthropic");
    terminal.paste(server.key);
    await terminal.shows("•".repeat(server.key.length));
    terminal.type(KEYS.enter);
    await terminal.shows("The model is anthropic/claude-sonnet-5-6");

    terminal.send("/model");
    await terminal.shows("in use", "$4 in, $20 out");
    terminal.send("anthropic/claude opus");
    await terminal.shows("The model is anthropic/claude-opus-5-6");
    terminal.send("/reasoning");
    await terminal.shows("Reasoning of the agent");
    terminal.send("xh");
    await terminal.shows("claude-opus-5-6 xhigh");
    terminal.send(`my key is ${server.key}`);
    await terminal.choose("Send it masked");
    await terminal.shows(/context \S+ · ~\$0\.\d+/);
    expect(server.last.body).to.deep.include({ model: "claude-opus-5-6", output_config: { effort: "xhigh" } });
    await terminal.quit();
    expect(holding(annal, server.key)).to.deep.equal([join(annal.home, "credentials.json")]);
    expect((await annal.json("status")).settings).to.include({
      model: "anthropic/claude-opus-5-6",
      reasoning: "xhigh",
    });
  });
});
