import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { AnthropicServer } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { writeFiles } from "../support/scratch.ts";
import { slowIt } from "../support/size.ts";

describe("annal config", () => {
  it("does not take a key of 32 characters for a login's name", async () => {
    const key = "0123456789abcdef".repeat(2);
    const { status, stderr } = await new Annal().run("config", "profile", "openai", "--credential", key);
    expect(status).to.equal(2);
    expect(stderr).to.include("not the key itself").and.not.include(key);
  });

  it("shows each setting with its source, and no secret", async () => {
    const annal = new Annal(
      { ".annalrc": "retries: 1" },
      { ANNAL_COMPACTOR: "extractive", ANTHROPIC_API_KEY: "made-up-key" },
    );
    const own = {
      retries: 2,
      idleSeconds: 9,
      plugins: [],
      pluginOptions: { a: { apiKey: "hush", note: "made-up-key" } },
    };
    writeFiles(annal.home, { "config.json": JSON.stringify(own) });
    await annal.ok("trust");
    await annal.ok("set", "max-turns", "7");
    const settings: any[] = await annal.json("config", "--mode", "auto");
    expect(Object.fromEntries(settings.map(({ key, value, source }) => [key, [value, source]]))).to.deep.include({
      model: ["anthropic/claude-sonnet-5-6", "automatic"],
      compactor: ["extractive", "ANNAL_COMPACTOR"],
      mode: ["auto", "--mode"],
      maxTurns: [7, "session"],
      retries: [1, join(annal.cwd, ".annalrc")],
      idleSeconds: [9, join(annal.home, "config.json")],
      "view.high": [64_000, "default"],
    });
    expect(JSON.stringify(settings)).not.to.match(/hush|made-up-key/);
  });

  it("makes a profile the default, of which only the name and the model reach the journal", async () => {
    const server = await AnthropicServer.start();
    const annal = new Annal({}, { WORK_KEY: server.key });
    const flags = ["--provider", "anthropic", "--endpoint", server.url, "--credential", "env:WORK_KEY"];
    await annal.ok("config", "profile", "work", ...flags, "--model", "claude-opus-5-6", "--default");
    expect(await annal.ok("run", "-c", "hi")).to.equal("ok\n");
    const exported = await annal.ok("export", "--format", "events");
    expect(exported)
      .to.include('"work/claude-opus-5-6"')
      .and.not.match(/127\.0\.0\.1|WORK_KEY|made-up/);
  });

  slowIt("sets and unsets, and changes nothing when the result would be wrong", async () => {
    const annal = new Annal();
    const saved = () => JSON.parse(readFileSync(join(annal.home, "config.json"), "utf8"));
    writeFiles(annal.home, { "config.json": '\ufeff{"mode": "yolo",\r\n"retries": 3}' });
    await annal.ok("config", "unset", "mode");
    await annal.ok("config", "set", "models.anthropic/next-1.5.window", "5000");
    expect(await annal.ok("config", "get", "models.anthropic/next-1.5.window")).to.equal("5000\n");
    const expected = { retries: 3, models: { "anthropic/next-1.5": { window: 5000 } } };
    expect(saved()).to.deep.equal(expected);
    await annal.ok("config", "profile", "work", "--provider", "anthropic", "--default");
    expect(await annal.ok("config", "unset", "profiles.work")).to.include("Removed profiles.work and model");
    const wrong = [
      ["set", "colour", "red"],
      ["set", "max-turns", "many"],
      ["set", "model", "nobody/x"],
      ["set", "__proto__.a", "1"],
      ["profile", "work", "--provider", "nobody"],
      ["profile", "work", "--provider", "anthropic", "--endpoint", "http://me:pw@127.0.0.1"],
    ];
    for (const { status, stderr } of await Promise.all(wrong.map((args) => annal.run("config", ...args)))) {
      expect(status, stderr).to.equal(2);
    }
    expect(saved()).to.deep.equal(expected);
  });

  it("writes no key binding that the chat would refuse, and has doctor name one that is in the file", async () => {
    const cases = [
      [{ palette: "cmd+k" }, 'ui.keys: "cmd+k"'],
      [{ palete: "ctrl+k" }, 'ui.keys: "palete"'],
    ] as const;
    const check = async ([keys, words]: (typeof cases)[number]) => {
      const annal = new Annal();
      const { status, stderr } = await annal.run("config", "set", "ui.keys", JSON.stringify(keys));
      expect([status, existsSync(join(annal.home, "config.json"))]).to.eql([2, false]);
      expect(stderr).to.include(words);
      writeFiles(annal.home, { "config.json": JSON.stringify({ ui: { keys } }) });
      const doctor = await annal.run("doctor");
      expect(doctor.status).to.equal(1);
      expect(doctor.stdout).to.include(words);
      await annal.ok("config", "set", "ui.keys", '{"palette":"Control+K"}');
    };
    await Promise.all(cases.map(check));
  });

  it("names the line of a slip in JSON, and leaves a file of another kind to the user", async () => {
    const [slipped, yaml] = [new Annal(), new Annal()];
    writeFiles(slipped.home, { "config.json": '{"mode": "auto",\n}' });
    expect((await slipped.run("config")).stderr).to.include("line 2: property name expected at '}';");
    writeFiles(slipped.home, { "config.json": '{\n"retries": 1,\n"mode": “auto”,\n"maxTurns": 5\n}' });
    expect((await slipped.run("config")).stderr).to.include("line 3: invalid symbol at '“';");
    writeFiles(slipped.home, { "config.json": '{"mode": "auto"}\n\n}' });
    expect((await slipped.run("config")).stderr).to.include("line 3: end of file expected at '}';");
    writeFiles(yaml.home, { "config.yaml": "mode: auto # mine" });
    expect((await yaml.run("config", "set", "retries", "1")).stderr).to.include("by hand");
  });

  it("refuses a key that is set twice, and does not rewrite that file", async () => {
    const annal = new Annal();
    const twice = '{"permissions": {"tools": {"shell": "deny",\n"shell": "allow"}}}';
    writeFiles(annal.home, { "config.json": twice });
    for (const args of [["config"], ["config", "set", "retries", "1"]]) {
      expect((await annal.run(...args)).stderr).to.include('line 2: "shell" is set twice');
    }
    expect(readFileSync(join(annal.home, "config.json"), "utf8")).to.equal(twice);
  });

  it("minds a repeated key of package.json only under `annal`", async () => {
    const annal = new Annal({ "package.json": '{"name": "a", "name": "b", "annal": {"retries": 1}}' });
    await annal.ok("trust", "--yes");
    writeFiles(annal.cwd, { "package.json": '{"annal": {"retries": 2, "retries": 1}}' });
    expect((await annal.run("config")).stderr).to.include('line 1: "retries" is set twice');
  });
});
