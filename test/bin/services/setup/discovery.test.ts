import { expect } from "chai";
import { loadSetup, trustProject } from "../../../../bin/services/setup/load.ts";
import { Home } from "../../../../core/index.ts";
import { openChat } from "../../../support/chat.ts";
import { rejection, results } from "../../../support/drive.ts";
import { scratch, scratchHome } from "../../../support/scratch.ts";
import { call } from "../../../support/scripted.ts";

/** A plugin whose command describes itself by its options. */
const body = (name: string) =>
  `(annal, options) => { annal.command({ name: "${name}", description: JSON.stringify(options), run() {} }); }`;
const esm = (name: string) => `export default ${body(name)};`;
const windows = (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`;

const load = (files: Record<string, string | Buffer>) =>
  loadSetup({ home: new Home(scratchHome(files)), project: scratch(), builtIns: {} });

async function loadProject(files: Record<string, string>, userFiles = {}) {
  const [home, project] = [new Home(scratchHome(userFiles)), scratch(files)];
  await trustProject(home, project);
  return loadSetup({ home, project, builtIns: {} });
}

describe("finding plugins", () => {
  it("offers the model a tool that was dropped into the home", async () => {
    const source = `export default (annal) => {
      annal.tool({
        name: "word_count",
        description: "Count the words in a text.",
        input: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
        effect: "read",
        run: async ({ text }) => String(text.split(/\\s+/).length),
      });
    };`;
    const chat = await openChat({ home: scratchHome({ "plugins/words.js": source }) });
    chat.model.will(call("word_count", { text: "one two three" }));
    await chat.say("count");
    expect(await results(chat)).to.deep.equal([{ outcome: "done", text: "3" }]);
  });

  it("loads files, folders, listed paths and npm names, each once, with their options", async () => {
    const { registry } = await load({
      "plugins/a.js": windows(`\n${esm("a")}\n`),
      "plugins/b.mjs": esm("b"),
      "plugins/c.ts": `import type { Plugin } from "annal/plugin";\nconst c: Plugin = ${body("c")};\nexport default c;`,
      "plugins/common.js": `module.exports = ${body("common")};`,
      "plugins/folder/index.ts": 'export { default } from "./inner.ts";',
      "plugins/folder/inner.ts": esm("folder"),
      "plugins/.hidden.js": esm("hidden"),
      "plugins/types.d.ts": "",
      "plugins/notes.md": "",
      "elsewhere/listed.mjs": esm("listed"),
      "node_modules/@scope/pkg/package.json": '{"type":"module","exports":{"import":"./main.js"}}',
      "node_modules/@scope/pkg/main.js": esm("pkg"),
      "config.json": JSON.stringify({
        plugins: ["./elsewhere/listed.mjs", ["@scope/pkg", { x: 1, y: 1 }], ["./plugins/b.mjs", { x: 2 }]],
        pluginOptions: { "@scope/pkg": { y: 2 }, a: { x: 3 } },
      }),
    });
    expect(registry.describePlugins().map(({ name, problem }) => problem ?? name)).to.deep.equal([
      "a",
      "c",
      "common",
      "folder",
      "listed",
      "@scope/pkg",
      "b",
    ]);
    const options = Object.fromEntries(registry.items("command").map(({ name, description }) => [name, description]));
    expect(options).to.include({ a: '{"x":3}', b: '{"x":2}', c: "{}", pkg: '{"x":1,"y":2}' });
  });

  it("names each plugin that is broken, missing or a duplicate, and loads the rest", async () => {
    const { registry } = await load({
      "plugins/empty.mjs": "",
      "plugins/syntax.ts": "export default (",
      "plugins/twin.js": esm("first"),
      "plugins/twin.mjs": esm("second"),
      "config.json": '{"plugins": ["./absent.js", "absent-package"]}',
    });
    const problems = registry.describePlugins().map(({ problem }) => problem ?? "loaded");
    const expected = [
      /empty.*not a function/,
      /syntax\.ts.*did not load/,
      /^loaded$/,
      /already named twin/,
      /absent\.js.*no such/,
      /absent-package.*no such/,
    ];
    expect(problems).to.have.length(expected.length);
    for (const [at, pattern] of expected.entries()) expect(problems[at]).to.match(pattern);
    expect(registry.items("command").map(({ name }) => name)).to.deep.equal(["first"]);
  });
});

describe("configuration", () => {
  const json = '{\n"maxTurns": 7\n}\n';
  const formats = {
    ".json": json,
    ".yaml": "# limit\nmaxTurns: 7\n",
    ".yml": "maxTurns: 7\n",
    ".js": `export default ${json}`,
    ".mjs": `export default ${json}`,
    ".cjs": `module.exports = ${json}`,
    ".ts": "const maxTurns: number = 7;\nexport default { maxTurns };\n",
  };

  it("is read in every format, with a byte order mark and CRLF", async () => {
    for (const [ending, text] of Object.entries(formats)) {
      expect(
        (await load({ [`config${ending}`]: windows(text) })).configuration().config.settings.maxTurns,
        ending,
      ).to.equal(7);
    }
    const places = {
      ".annalrc": formats[".yaml"],
      ".annalrc.json": json,
      "annal.config.ts": formats[".ts"],
      "package.json": `{"annal": ${json}}`,
    };
    for (const [name, text] of Object.entries(places)) {
      expect((await loadProject({ [name]: windows(text) })).configuration().config.settings.maxTurns, name).to.equal(7);
    }
  });

  it("of the project outweighs the user's, which outweighs the defaults", async () => {
    const user = { "config.json": '{"mode": "plan", "maxTurns": 7, "view": {"high": 10000}}' };
    const { config } = (await loadProject({ ".annalrc": "mode: approve" }, user)).configuration();
    expect(config).to.deep.include({
      settings: { mode: "approve", maxTurns: 7 },
      view: { high: 10_000, low: 5000 },
      retries: 5,
    });
  });

  it("may set only a `view.low` that is above the default `view.high`", async () => {
    const { config } = (await loadProject({}, { "config.json": '{"view": {"low": 100000}}' })).configuration();
    expect(config.view).to.deep.equal({ high: 200_000, low: 100_000 });
  });

  const mistakes: [Record<string, string | Buffer>, RegExp][] = [
    [{ "config.json": '{"mode": }' }, /config\.json is wrong: line 1: value expected at '}'/],
    [{ "config.yaml": "mode: [auto" }, /config\.yaml is wrong: .*flow collection/],
    [{ "config.mjs": "throw new Error('oops')" }, /config\.mjs is wrong: oops/],
    [{ "config.json": '{"mode": "wild"}' }, /mode: .*"review"/],
    [{ "config.json": '{"modle": "x"}' }, /"modle"/],
    [{ "config.json": '{"plugins": [3]}' }, /plugins\.0: expected a path or name/],
    [{ "config.json": "[]" }, /expected object/],
    [{ "config.json": '{"view": {"low": 200000, "high": 100000}}' }, /view\.low .* below view\.high/],
    [{ "config.json": Buffer.from('{"model": "\xe9"}', "latin1") }, /not UTF-8/],
    [{ "config.json": "{}", "config.yaml": "" }, /Both .*config\.json and .*config\.yaml/],
  ];

  it("that is wrong gets one line with the cause", async () => {
    for (const [files, message] of mistakes) {
      const error = await rejection(load(files));
      expect(error.message).to.match(message).and.not.contain("\n");
      expect(error.code).to.equal("config");
    }
  });
});
