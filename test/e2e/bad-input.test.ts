import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal, type Finished, PROGRAM } from "../support/cli.ts";
import { writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";

function expectError({ status, stdout, stderr }: Finished, expectedStatus: number, cause: string) {
  expect({ status, stdout }, stderr).to.deep.equal({ status: expectedStatus, stdout: "" });
  expect(stderr.trimEnd().split("\n").at(-1))
    .to.match(/^annal: /)
    .and.include(cause);
  expect(stderr).not.to.match(/^\s+at /m);
}

describe("bad input", () => {
  slowIt("names wrong usage, exits with 2, and makes no session", async () => {
    const annal = Annal.withDemo();
    const cases: [string[], string][] = [
      [["--bogus"], "bogus"],
      [["frobnicate"], "frobnicate"],
      [["run", "--mode", "yolo", "hi"], "yolo"],
      [["run", "--model", "nowhere/big", "hi"], "nowhere/big"],
      [["run", "--compactor", "zip", "hi"], "zip"],
      [["run", "--max-turns", "0", "hi"], "max-turns"],
      [["run", "--format", "xml", "hi"], "xml"],
      [["run", "--cwd", "missing", "hi"], "missing"],
      [["run", "--model"], "model"],
      [["run"], "no prompt"],
      [["zoom", "first", "1"], "first"],
      [["set", "colour", "red"], "colour"],
      [["export", "--format", "pdf"], "pdf"],
    ];
    await Promise.all(cases.map(async ([args, cause]) => expectError(await annal.run(...args), 2, cause)));
    expect(await annal.json("list")).to.deep.equal([]);
  });

  it("fails when its output cannot be written whole", async () => {
    const annal = Annal.withDemo({ "long.txt": "word ".repeat(40_000) });
    await annal.ok("import", "long.txt");
    const script = `trap "" XFSZ; ulimit -f 100; exec "$0" "$1" export > out`;
    const { status, stderr } = spawnSync("sh", ["-c", script, process.execPath, PROGRAM], {
      cwd: annal.cwd,
      env: annal.env,
      encoding: "utf8",
    });
    expect({ status, stderr }).to.deep.equal({ status: 1, stderr: "annal: EFBIG: file too large, write\n" });
  });

  it("does not let the demo replace a file unasked, and takes `default` as a flag's value", async () => {
    const annal = Annal.withDemo({ "README.md": "mine" });
    const { stderr } = await annal.run("run", "--mode", "default", "write README.md for this project");
    expect(stderr).to.include("takes your words literally");
    expect(readFileSync(join(annal.cwd, "README.md"), "utf8")).to.equal("mine");
  });

  slowIt("keeps the message through an unknown model, a missing key, a wrong key and a cut stream", async () => {
    const { server, annal } = await served();
    writeFiles(annal.home, { "config.json": '{"retries": 0}' });
    expectError(await annal.run("run", "-c", "--model", "anthropic/claude-nope", "first"), 1, "claude-nope");

    annal.env.ANTHROPIC_API_KEY = "";
    expectError(
      await annal.run("run", "-c", "--model", "anthropic/claude-sonnet-5-6", "second"),
      1,
      "ANTHROPIC_API_KEY",
    );
    annal.env.ANTHROPIC_API_KEY = "sk-ant-made-up-and-wrong";
    expectError(await annal.run("run", "-c", "third"), 1, "401");

    annal.env.ANTHROPIC_API_KEY = server.key;
    server.will({ text: "Half a rep", breaks: "end" });
    expectError(await annal.run("run", "-c", "fourth"), 1, "Your message is kept");

    expect(await annal.ok("run", "-c", "fifth")).to.equal("ok\n");
    const texts = (await annal.exported("jsonl")).map(({ text }) => text);
    expect(texts).to.deep.equal(["first", "second", "third", "fourth", "fifth", "ok"]);
    expect(server.last.text).to.include("user: first");
    await annal.ok("verify");
  });

  it("tells the model what is wrong with its arguments, and goes on", async () => {
    const { server, annal } = await served();
    server.will(call("read", '{"path": '), call("read", { path: 7 }), call("teleport"), "Given up.");
    expect(await annal.ok("run", "read something")).to.equal("Given up.\n");
    const [malformed, mistyped, unknown] = server.agentRequests.slice(1).map(({ results }) => results[0]);
    expect(malformed).to.include("not valid JSON");
    expect(mistyped).to.include("path").and.include("string");
    expect(unknown).to.include("teleport");
    expect(server.refused).to.be.empty;
  });

  it("names a broken configuration's file and cause", async () => {
    const annal = Annal.withDemo();
    writeFiles(annal.home, { "config.json": '{"mode": "yolo"}' });
    expectError(await annal.run("run", "hi"), 1, "config.json is wrong: mode");
  });

  it("names a broken plugin, and answers without it", async () => {
    const annal = Annal.withDemo();
    writeFiles(annal.home, {
      "plugins/torn.js": "export default (annal => {",
      "plugins/late.mjs":
        'export default (annal) => annal.on("open", () => void Promise.reject(new Error("too late")));',
    });
    const { status, stdout, stderr } = await annal.run("run", "list");
    expect(status).to.equal(0);
    expect(stdout).to.include("[demo]");
    expect(stderr)
      .to.match(/Plugin torn .* did not load/)
      .and.match(/Plugin late .*too late/);
  });
});
