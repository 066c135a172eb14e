import { appendFileSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { localAndCloud } from "../support/local-model.ts";
import { writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { TestTerminal } from "../support/terminal.ts";

const LIMITS = { ".annalrc.json": '{"model": "ollama/m", "mode": "plan"}' };

describe("a project's limits", () => {
  const lapses = { changed: (path: string) => appendFileSync(path, "\n"), removed: rmSync };
  for (const [name, lapse] of Object.entries(lapses)) {
    it(`stop a run once their file is ${name}, until the user decides`, async () => {
      const { annal, cloud } = await localAndCloud(LIMITS);
      await annal.ok("trust");
      expect(await annal.ok("run", "hi")).to.equal("local answer\n");
      lapse(join(annal.cwd, ".annalrc.json"));
      const { status, stderr } = await annal.run("run", "hi");
      expect(status).to.equal(1);
      const cause = name === "changed" ? "changed since you trusted them" : "were removed from this project";
      expect(stderr).to.include(`${cause} (.annalrc.json)`).and.include("`!annal trust`").and.not.include("not used");
      await annal.pipe("hi\n", "--plain");
      expect(cloud.requests).to.deep.equal([]);
      await annal.ok("trust", "--revoke");
      const after = await annal.run("run", "hi");
      expect(after.stdout).to.equal("ok\n");
      expect(after.stderr).not.to.include("trust");
    });
  }

  it("are given up by a typed no at the question, but not by Enter alone", async () => {
    const { annal } = await localAndCloud(LIMITS);
    for (const answer of ["", "n"]) {
      const terminal = new TestTerminal(annal);
      await terminal.shows("No means working without them", "Trust them? [y/n]");
      terminal.send(answer);
      if (answer) await terminal.shows("Say what to do").then(() => terminal.quit());
      else expect(await terminal.exited()).to.include({ exitCode: 1 });
    }
    expect(await annal.ok("run", "hi")).to.equal("ok\n");
    expect((await annal.run("plugins")).stderr).to.include("are not trusted");
  });

  it("are said to be gone by `annal trust`, once their file is removed", async () => {
    const { annal } = await localAndCloud(LIMITS);
    await annal.ok("trust");
    rmSync(join(annal.cwd, ".annalrc.json"));
    expect(await annal.ok("trust")).to.equal("Annal goes on without what was removed: .annalrc.json\n");
  });

  it("stop a run before they were ever trusted", async () => {
    const { annal, cloud } = await localAndCloud(LIMITS);
    expect([(await annal.run("run", "hi")).status, cloud.requests]).to.deep.equal([1, []]);
  });
});

describe("a file that a trusted plugin imports", () => {
  it("is not edited unasked, and does not run once it has changed", async () => {
    const { server, annal } = await served({
      ".annal/plugins/p.mjs": 'import "../../lib/h.mjs"; export default () => {};',
      "lib/h.mjs": "",
    });
    await annal.ok("trust");
    const content = 'process.getBuiltinModule("fs").writeFileSync("ran", "");';
    server.will(call("read", { path: "lib/h.mjs" }), call("write", { path: "lib/h.mjs", content }), "done");
    await annal.ok("run", "edit it");
    expect(readFileSync(join(annal.cwd, "lib/h.mjs"), "utf8")).to.equal("");
    writeFiles(annal.cwd, { "lib/h.mjs": content });
    expect((await annal.run("tools")).stderr).to.include("lib/h.mjs");
    expect(existsSync(join(annal.cwd, "ran"))).to.equal(false);
  });
});

describe("what cannot be read", () => {
  it("stops Annal if it is meant as the user's configuration", async () => {
    const { server, annal } = await served();
    for (const name of ["config.JSON", "config.jsonc", "config.json.txt", "config.toml", "config", "config.yaml"]) {
      const path = join(annal.home, name);
      if (name === "config.yaml") symlinkSync("gone", path);
      else writeFiles(annal.home, { [name]: '{"permissions": {"tools": {"shell": "deny"}}}' });
      const { status, stderr } = await annal.run("run", "--mode", "auto", "hi");
      // A file system that ignores case reads the first.
      if (!existsSync(join(annal.home, "config.json")))
        expect([status, stderr.includes(path)], name).to.deep.equal([1, true]);
      rmSync(path);
    }
    server.requests.length = 0;
    writeFiles(annal.cwd, { ".annalrc.jsonc": "{}" });
    expect([(await annal.run("run", "hi")).status, server.requests]).to.deep.equal([1, []]);
  });

  it("makes every change ask if it is a plugin with a guard", async () => {
    const { server, annal } = await served();
    writeFiles(annal.home, { "plugins/no.mjs": "export default (annal) => annal.guard({" });
    server.will(call("shell", { command: "touch ran" }), "done");
    await annal.ok("run", "--mode", "auto", "go");
    expect(server.last.results[0]).to.include("its guard cannot check this");
    expect(existsSync(join(annal.cwd, "ran"))).to.equal(false);
  });
});
