import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal, ROOT } from "../support/cli.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { BUILT_INS } from "../../bin/services/built-ins.ts";

describe("annal/plugin, in a user's plugin", () => {
  const IMPORT = 'import * as sdk from "annal/plugin";';
  /** Its tool says whether an error of the running program is an instance of the class that the plugin imported. */
  const plugin = (name: string, getSdk = "sdk") => `export default (annal) => annal.tool({
    name: "${name}", description: "", input: { type: "object" }, effect: "read",
    async run(_input, { ask }) {
      const { AnnalError, formatCount } = ${getSdk};
      return ask({}).catch((error) => "${name} " + (error instanceof AnnalError) + " " + formatCount(1234));
    },
  });`;
  const FILES = {
    "ts.ts": IMPORT + plugin("ts"),
    "js.js": IMPORT + plugin("js"),
    "mjs.mjs": IMPORT + plugin("mjs"),
    "lazy/index.mjs": plugin("lazy", 'await import("./later.mjs")'),
    "lazy/later.mjs": 'export * from "annal/plugin";',
    "mixed/index.ts": 'import * as sdk from "./helper.js";' + plugin("mixed"),
    "mixed/helper.js": 'export * from "annal/plugin";',
    "mixed/package.json": '{"type": "module"}',
  };
  const NAMES = ["ts", "js", "mjs", "lazy", "mixed"];

  async function expectOwnInstance(install: (annal: Annal) => Promise<unknown> | void) {
    const { server, annal } = await served();
    await install(annal);
    server.will(...NAMES.map((name) => call(name, {})), "Done.");
    await annal.ok("run", "-c", "go");
    const results = (await annal.exported("jsonl")).filter(({ kind }) => kind === "echo");
    expect(results.map(({ text }) => text)).to.deep.equal(NAMES.map((name) => `${name} true 1,234`));
  }

  it("is the running program's own, with nothing installed, in each kind of file and in what it imports", () =>
    expectOwnInstance((annal) => writeFiles(join(annal.home, "plugins"), FILES)));

  slowIt("is the running program's own in a project that has another Annal installed", () =>
    expectOwnInstance((annal) => {
      writeFiles(join(annal.cwd, ".annal", "plugins"), FILES);
      writeFiles(join(annal.cwd, "node_modules", "annal"), {
        "package.json": '{"name": "annal", "exports": {"./plugin": "./plugin.mjs"}}',
        "plugin.mjs": "export class AnnalError {}; export const formatCount = String;",
      });
      return annal.ok("trust");
    }),
  );
});

describe("a built-in plugin, copied to the user's plugins", () => {
  const LIST = join(ROOT, "bin", "services", "built-ins.ts");

  /** Each built-in's entry file, by its name. */
  function entries(): Map<string, string> {
    const source = readFileSync(LIST, "utf8");
    const imported = [...source.matchAll(/^import (\w+) from "(.+)";$/gm)];
    const paths = new Map(imported.map(([, variable, path]) => [variable!, join(dirname(LIST), path!)]));
    // The rows are in the order of the keys, some of which are computed.
    const rows = [...source.matchAll(/^ {2}(?:\S+: )?(\w+),$/gm)];
    return new Map(Object.keys(BUILT_INS).map((name, at) => [name, paths.get(rows[at]![1]!)!]));
  }

  /** Annal's own source is out of reach of the copies. They have plugins/lib and the libraries beside them. */
  function copy({ home }: Annal, names: string[]): void {
    // plugins/commands lies one level above the other folders, so its copy looks for lib beside itself.
    for (const lib of ["lib", "plugins/lib"])
      cpSync(join(ROOT, "plugins", "lib"), join(home, lib), { recursive: true });
    symlinkSync(join(ROOT, "node_modules"), join(home, "node_modules"));
    for (const name of names) {
      const entry = entries().get(name)!;
      const folder = join(home, "plugins", name);
      if (dirname(dirname(entry)) === join(ROOT, "plugins") && basename(entry) !== "index.ts") {
        cpSync(entry, `${folder}.ts`);
        continue;
      }
      cpSync(dirname(entry), folder, { recursive: true });
      if (basename(entry) !== "index.ts") {
        writeFileSync(join(folder, "index.ts"), `export { default } from "./${basename(entry)}";`);
      }
    }
  }

  async function expectSamePlugins(annal: Annal, names?: string[]) {
    const builtIn: any[] = await annal.json("plugins");
    names ??= builtIn.map(({ name }) => name);
    copy(annal, names);
    const listed = (await annal.json("plugins")).map(({ path: _path, ...plugin }: any) => plugin);
    expect(listed).to.deep.equal(
      builtIn.map((each) => (names.includes(each.name) ? { ...each, origin: "user" } : each)),
    );
  }

  it("takes the built-in's place, and does its job", async () => {
    const annal = Annal.withDemo();
    await expectSamePlugins(annal, ["demo", "export-jsonl"]);
    await annal.ok("run", "-c", "hello");
    expect((await annal.exported("jsonl")).map(({ kind }) => kind)).to.deep.equal(["user", "talk"]);
    const named = (await annal.run("doctor")).stdout.match(/(?<=replaces the built-in plugin )[\w-]+/g);
    expect(named).to.deep.equal(["demo", "export-jsonl"]);
  });

  slowIt(
    "works for every built-in at once: a provider, tools, a guard, an importer, exporters and a remote",
    async () => {
      const { server, annal } = await served();
      await expectSamePlugins(annal);
      writeFiles(annal.cwd, { "notes.txt": "The walrus is called Wendy.\n" });
      await annal.ok("import", "notes.txt", "--compactor", "extractive");
      server.will(
        call("write", { path: "a.txt", content: "needle\n" }),
        call("grep", { pattern: "needle" }),
        call("shell", { command: "tr a-z A-Z < a.txt" }),
        call("recall", { query: "walrus" }),
        call("write", { path: join(annal.home, "config.json"), content: "{}" }),
        "Done.",
      );
      expect(await annal.ok("run", "-c", "--mode", "auto", "--compactor", "extractive", "go")).to.equal("Done.\n");
      const [, found, shouted, recalled, refused] = (await annal.exported("jsonl")).filter(
        ({ kind }) => kind === "echo",
      );
      expect(found.text).to.include("a.txt").and.include("needle");
      expect(shouted.text).to.equal("NEEDLE\n");
      expect(recalled.text).to.include("Wendy");
      expect(refused.text).to.include("Annal's own home");
      expect(await annal.ok("export", "--format", "html")).to.include("NEEDLE");
      expect(await annal.ok("status")).to.include("unsummarized");
      const remote = scratch();
      await annal.ok("sync", "push", remote);
      expect(readdirSync(remote)).to.not.deep.equal([]);
    },
  );

  it("leaves the built-in out if it fails to load, and then every change asks", async () => {
    const annal = Annal.withDemo();
    writeFiles(annal.home, { "plugins/protected-files.mjs": "export default (" });
    const { stderr } = await annal.run("run", "--mode", "review", "write hi to a.txt");
    expect(stderr).to.include("did not load").and.include("its guard cannot check this");
    expect(readdirSync(annal.cwd)).to.deep.equal([]);
  });
});

describe("a process wrapper", () => {
  const wrapper = (wrap: string) => ({
    "plugins/wrapper.mjs": `
      export default (annal) => annal.processWrapper({ name: "wrapper", wrap: ${wrap} });`,
  });

  it("goes around commands, background commands, searches and MCP servers", async () => {
    const { server, annal } = await served();
    const log = join(scratch(), "log");
    const script = JSON.stringify(`echo "$0" >> ${log}; WRAPPED=yes exec "$@"`);
    writeFiles(annal.cwd, { "a.txt": "needle\n" });
    writeFiles(
      annal.home,
      wrapper(`({ command, args, ...rest }, { purpose, call }) =>
        ({ ...rest, command: "/bin/sh", args: ["-c", ${script}, purpose + " " + call?.name, command, ...args] })`),
    );
    await annal.ok("mcp", "add", "own", "--", process.execPath, join(ROOT, "test", "support", "mcp-server.mjs"));
    server.will(
      call("shell", { command: "echo $WRAPPED" }),
      call("shell_start", { command: "true" }),
      call("grep", { pattern: "needle" }),
      "Done.",
    );
    await annal.ok("run", "-c", "--mode", "auto", "go");
    const [command, , search] = (await annal.exported("jsonl")).filter(({ kind }) => kind === "echo");
    expect(command.text).to.equal("yes\n");
    expect(search.text).to.include("needle");
    const started = ["background shell_start", "command shell", "search grep", "server undefined"];
    expect(readFileSync(log, "utf8").trim().split("\n").sort()).to.deep.equal(started);
  });

  for (const [wrap, problem] of [
    ['() => { throw new Error("no sandbox"); }', "no sandbox"],
    ["({ command, args }) => ({ command, args })", "it must return"],
  ]) {
    it(`keeps a command from starting when it fails: ${problem}`, async () => {
      const annal = Annal.withDemo();
      writeFiles(annal.home, wrapper(wrap!));
      const { stderr } = await annal.run("run", "--mode", "auto", "run touch made");
      expect(stderr).to.include(`Plugin wrapper failed in its process wrapper wrapper: ${problem}`);
      expect(readdirSync(annal.cwd)).to.deep.equal([]);
    });
  }
});

describe("a tool's display", () => {
  const tool = (display: string) => ({
    "plugins/ticket.mjs": `export default (annal) => annal.tool({
      name: "ticket", description: "", input: { type: "object" }, effect: "read", display: ${display},
      run: () => ({ text: "first\\nlast", failed: true }),
    });`,
  });
  const CALL = 'call ticket {"number": 7, "query": "usual"}';

  it("names what a call is about in line mode, and in an export of a call from before the tool had one", async () => {
    const annal = Annal.withDemo();
    writeFiles(annal.home, tool('{ about: () => { throw new Error("broken"); } }'));
    expect((await annal.run("run", "-c", CALL)).stderr).to.include("• ticket usual\n  ticket failed: first");

    writeFiles(annal.home, tool('{ output: "end", about: ({ number }) => ({ subject: "ticket-" + number }) }'));
    expect(await annal.ok("export", "--format", "html")).to.include("ticket-7");
    expect((await annal.run("run", CALL)).stderr).to.include("• ticket ticket-7\n  ticket failed: last");
    expect(JSON.stringify(await annal.exported("events"))).to.not.include("ticket-7");
  });
});
