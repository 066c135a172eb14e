// `npm run test:install`. It needs the package registry, and installs what is committed.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { Annal, ROOT } from "../support/cli.ts";
import { noise } from "../support/made-up-keys.ts";
import { afterTest, scratch, writeFiles } from "../support/scratch.ts";
import { TestTerminal } from "../support/terminal.ts";

/** npm keeps the machine's settings for its registry, but nothing that the outer `npm run` added. */
const npmEnvironment = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_(registry|cafile|.*proxy))|INIT_CWD)/.test(name)),
);

const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, env: npmEnvironment, encoding: "utf8", stdio: "pipe" });

function freshClone() {
  const folder = scratch();
  run(folder, "git", "clone", "--quiet", ROOT, ".");
  return folder;
}

async function expectWorkingInstall(source: string) {
  const prefix = join(scratch(), "Capitals and spaces");
  run(scratch(), "npm", "install", "--global", "--prefix", prefix, source);
  expect(lstatSync(join(prefix, "lib", "node_modules", "annal")).isSymbolicLink()).to.equal(false);
  const bytesOnDisk = 1024 * Number.parseInt(run(prefix, "du", "-sk", "."), 10);
  expect(bytesOnDisk).to.be.below(42_000_000);
  const licenses = readFileSync(
    join(prefix, "lib", "node_modules", "annal", "dist", "THIRD-PARTY-LICENSES.txt"),
    "utf8",
  );
  expect(licenses).to.match(/^yargs [\d.]+, MIT.*\n\nMIT License/m);

  const annal = new Annal({ "a.txt": "a needle here" });
  writeFiles(annal.home, {
    "config.yaml": "maxTurns: 5",
    "plugins/shout.ts":
      'export default (annal: any): void => annal.tool({ name: "shout", description: "", effect: "read", input: { type: "object" }, run: () => "LOUD" });',
  });
  const program = join(prefix, "bin", "annal");
  const ask = (prompt: string) =>
    execFileSync(program, ["run", "-c", "--model", "demo", prompt], {
      cwd: annal.cwd,
      env: annal.env,
      encoding: "utf8",
      stdio: "pipe",
    });
  // Each of these needs a package that is loaded at run time: secretlint's rules, ripgrep and jiti.
  const token = `ghp_${noise("install", 36, "hex")}`;
  writeFiles(annal.cwd, { "b.txt": `token ${token}` });
  expect(ask("grep token")).to.include("b.txt:1:token").and.not.include(token);
  expect(ask("grep needle")).to.include("a.txt:1:a needle here");
  expect(ask("call shout")).to.include("LOUD");

  const relay = spawn(program, ["relay", "--port", "0"], { env: annal.env, stdio: ["ignore", "pipe", "ignore"] });
  afterTest(() => relay.kill());
  const url = String(await once(relay.stdout, "data")).trim();
  execFileSync(program, ["sync", "push", url], { cwd: annal.cwd, env: annal.env, stdio: "pipe" });

  const terminal = await TestTerminal.open(annal, { command: [program] });
  await terminal.shows("┃ call shout", "Memory");
  // The screen loads string-width for wide characters, and marked for the Markdown of the demo's help.
  terminal.send("世界");
  await terminal.shows("┃ 世界", "run git status, write notes.txt");
  await terminal.quit();
  return prefix;
}

describe("installing", function () {
  this.timeout(600_000);

  it("works from the tarball of `npm pack`, whose types check a plugin and whose conformance suite runs", async () => {
    const clone = freshClone();
    const tarball = run(clone, "npm", "pack", "--silent").trim();
    const prefix = await expectWorkingInstall(join(clone, tarball));

    const folder = join(scratch({ "acme/.keep": "" }), "acme");
    const manual = readFileSync(join(clone, "docs", "extend", "providers.md"), "utf8");
    const steps = /```sh\n(.*?)```/s.exec(manual)![1]!;
    const printed = run(folder, "env", `npm_config_prefix=${prefix}`, "sh", "-ec", steps);
    expect(printed).to.match(/^\S+ pass [1-9]/m);

    const check = (file: string) => {
      const types = ["--types", "node", "--typeRoots", join(ROOT, "node_modules", "@types")];
      return run(
        folder,
        join(ROOT, "node_modules", ".bin", "tsc"),
        "--noEmit",
        "--strict",
        "--allowImportingTsExtensions",
        "--module",
        "nodenext",
        ...types,
        file,
      );
    };
    const plugin = (effect: string) => `import type { Plugin } from "annal/plugin";
      const plugin: Plugin = (annal) => void annal.tool({ name: "a", description: "", input: {}, effect: "${effect}", run: () => "" });
      export default plugin;`;
    writeFiles(folder, { "right.mts": plugin("read"), "wrong.mts": plugin("explode") });
    expect(check("right.mts")).to.equal("");
    expect(() => check("wrong.mts")).to.throw();
    expect(check("acme.test.ts")).to.equal("");
    const script = 'import { plural } from "annal/plugin"; console.log(plural(2, "test"))';
    expect(run(folder, process.execPath, "--input-type=module", "--eval", script)).to.equal("2 tests\n");
  });

  it("works from a git URL", async () => {
    await expectWorkingInstall(`git+file://${freshClone()}`);
  });

  it("works with `npm start` in a fresh clone, in the caller's directory, and leaves the clone clean", () => {
    const clone = freshClone();
    run(clone, "npm", "start", "--silent", "--", "--version");
    const annal = new Annal({ "here.txt": "" });
    const args = ["--prefix", clone, "start", "--silent", "--", "run", "--model", "demo", "list"];
    expect(execFileSync("npm", args, { cwd: annal.cwd, env: annal.env, encoding: "utf8", stdio: "pipe" })).to.include(
      "here.txt",
    );
    expect(readdirSync(annal.cwd)).to.deep.equal(["here.txt"]);
    expect(run(clone, "git", "status", "--porcelain")).to.equal("");
  });
});
