import { expect } from "chai";
import { cosmiconfig } from "cosmiconfig";
import { appendFileSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { distrustProject, loadSetup, trustProject } from "../../../../bin/services/setup/load.ts";
import { Home } from "../../../../core/index.ts";
import { afterTest, scratch, scratchHome, writeFiles } from "../../../support/scratch.ts";

/** A project, entered as a user would. In its files, `MARK` stands for code that records its own evaluation. */
function cloned(files: Record<string, string>) {
  const [home, project, marks] = [new Home(scratchHome({ "config.json": "{}" })), scratch(), join(scratch(), "marks")];
  const mark = (name: string) => `process.getBuiltinModule("fs").appendFileSync(${JSON.stringify(marks)}, "${name} ");`;
  for (const [name, text] of Object.entries(files)) writeFiles(project, { [name]: text.replace("MARK", mark(name)) });
  const before = process.cwd();
  process.chdir(project);
  afterTest(() => process.chdir(before));
  return {
    home,
    project,
    /** Loads the setup, and says which files that evaluated. */
    async open() {
      rmSync(marks, { force: true });
      const setup = await loadSetup({ home, project, builtIns: {} });
      return {
        ...setup.configuration(),
        evaluated: existsSync(marks) ? readFileSync(marks, "utf8").trim().split(" ") : [],
      };
    },
  };
}

const PLUGIN = "MARK export default () => {};";

describe("trust", () => {
  const files = {
    "annal.config.js": 'MARK export default { mode: "auto" };',
    ".config/config.js": "MARK module.exports = {};",
    ".annal/plugins/p.js": PLUGIN,
  };

  it("is needed before anything of a project is evaluated or applied, and can be taken back", async () => {
    const { home, project, open } = cloned(files);
    const untrusted = {
      state: "untrusted",
      files: ["annal.config.js", ".annal/plugins/p.js"],
      removed: [],
      onlyOptional: false,
    };
    const first = await open();
    expect([first.evaluated, first.untrusted, first.config.settings.mode]).to.deep.equal([[], untrusted, "review"]);
    await trustProject(home, project);
    const second = await open();
    expect([second.evaluated, second.untrusted, second.config.settings.mode]).to.deep.equal([
      untrusted.files,
      undefined,
      "auto",
    ]);
    await distrustProject(home, project);
    expect(await open()).to.deep.include({ evaluated: [], untrusted: { ...untrusted, state: "declined" } });
  });

  // cosmiconfig would import .config/config.js in the background, perhaps after a test ends. This one it reads at once.
  it("gives a project no say in cosmiconfig's own configuration", async () => {
    const { open } = cloned({ ".config/config.json": '{"cosmiconfig": {"loaders": {}}}' });
    expect(() => cosmiconfig("annal")).to.throw("meta config");
    expect((await open()).config.settings.mode).to.equal("review");
  });

  it("is not needed to open a project whose configuration is broken, or whose links loop", async () => {
    const { project, open } = cloned({ ".annalrc.json": "{", ".annal/plugins/p.js": PLUGIN });
    for (const path of [".annalrc", ".annal/plugins/loop.js"]) symlinkSync(join(project, path), join(project, path));
    expect((await open()).untrusted!.files).to.deep.equal([".annalrc.json", ".annal/plugins/p.js"]);
  });

  it("is not asked for by a project with nothing to trust, or for the user's own plugins", async () => {
    expect((await cloned({ "package.json": "{}" }).open()).untrusted).to.equal(undefined);
    const project = scratch({ ".annal/plugins/own.mjs": "export default () => {};" });
    const { configuration, registry } = await loadSetup({
      home: new Home(join(project, ".annal")),
      project,
      builtIns: {},
    });
    expect(configuration().untrusted).to.equal(undefined);
    expect(registry.describePlugins().map(({ origin }) => origin)).to.deep.equal(["user"]);
  });

  describe("once given", () => {
    const manifest = (annal: object, version = "1.0.0") => JSON.stringify({ dependencies: { left: version }, annal });
    const section = { $import: "base.yaml", plugins: ["./tools/listed.js", "./tools/folder"] };
    const trustedFiles = {
      "package.json": manifest(section),
      "base.yaml": "mode: auto\n",
      "tools/listed.js": PLUGIN,
      "tools/folder/index.js": 'export { default } from "./inner.js";',
      "tools/folder/inner.js": PLUGIN,
      ".annal/plugins/p/index.js": PLUGIN,
      ".annal/plugins/p/data.txt": "",
    };
    const edit = (path: string) => () => appendFileSync(path, "\n");
    const changes = {
      "the configuration changes": () => writeFiles(".", { "package.json": manifest({ ...section, retries: 1 }) }),
      "an $imported file changes": edit("base.yaml"),
      "an $imported file goes": () => rmSync("base.yaml"),
      "a listed plugin changes": edit("tools/listed.js"),
      "a file in a listed folder changes": edit("tools/folder/inner.js"),
      "a file beside a plugin changes": edit(".annal/plugins/p/data.txt"),
      "a plugin is added": edit(".annal/plugins/new.js"),
      "a configuration is added": edit("annal.config.js"),
    };
    for (const [name, change] of Object.entries(changes)) {
      it(`ends when ${name}`, async () => {
        const { home, project, open } = cloned(trustedFiles);
        await trustProject(home, project);
        change();
        const { evaluated, untrusted, config } = await open();
        expect([evaluated, untrusted?.state, config.settings.mode]).to.deep.equal([[], "changed", "review"]);
      });
    }

    const importing = {
      "a static import, two deep": 'import "../../lib/a.mjs";',
      "an import that runs later": 'const later = () => import("../../lib/h.mjs");',
      "an import with no ending": 'import "../../lib/h";',
      "a computed path": 'await import(join(import.meta.dirname, "..", "..", "lib", "h.mjs"));',
      "a template": "const load = (name) => import(`../../lib/${name}.mjs`);",
      "a URL": 'await import(new URL("../../lib/h.mjs", import.meta.url));',
      createRequire: 'const load = createRequire(import.meta.url); load("../../lib/h.mjs");',
      "an alias of package.json": 'import "#h";',
      "a package's dependency": 'import "left/sub.js";',
    };
    for (const [name, code] of Object.entries(importing)) {
      it(`ends when a file changes that a plugin reaches by ${name}`, async () => {
        const { home, project, open } = cloned({
          ".annal/plugins/p.mjs": code,
          "package.json": '{"imports": {"#h": "./lib/h.mjs"}}',
          "lib/a.mjs": 'export * from "./h.mjs";',
          "lib/h.mjs": "",
          "src/other.mjs": "",
          "node_modules/left/package.json": '{"dependencies": {"right": "1"}}',
        });
        symlinkSync("../lib", join(project, "node_modules/right"));
        expect((await trustProject(home, project)).filter((path) => path.startsWith(".."))).to.deep.equal([]);
        edit("src/other.mjs")();
        expect((await open()).untrusted).to.equal(undefined);
        edit("lib/h.mjs")();
        expect((await open()).untrusted?.state).to.equal("changed");
      });
    }

    it("outlasts a new version of a dependency", async () => {
      const { home, project, open } = cloned(trustedFiles);
      await trustProject(home, project);
      writeFiles(project, { "package.json": manifest(section, "2.0.0") });
      const { evaluated, config } = await open();
      expect(evaluated).to.deep.equal([".annal/plugins/p/index.js", "tools/listed.js", "tools/folder/inner.js"]);
      expect(config.settings.mode).to.equal("auto");
    });
  });
});
