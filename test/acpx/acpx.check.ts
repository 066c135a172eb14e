// `npm run test:acpx`: a real client of the Agent Client Protocol, of which Annal has no part. It needs the package
// registry. With ANNAL_TEST_ACPX_DIR set, the installation is kept in that folder for the next run.
import { execFile, execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { type Annal, PROGRAM } from "../support/cli.ts";
import { writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";

describe("acpx 0.19.1", function () {
  this.timeout(300_000);
  const kept = process.env.ANNAL_TEST_ACPX_DIR;
  let folder: string;

  before(() => {
    folder = kept ? resolve(kept) : mkdtempSync(join(tmpdir(), "annal-acpx-"));
    if (existsSync(join(folder, "node_modules", ".bin", "acpx"))) return;
    writeFiles(folder, { "package.json": JSON.stringify({ private: true, dependencies: { acpx: "0.19.1" } }) });
    execFileSync("npm", ["install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--loglevel=error"], {
      cwd: folder,
    });
  });
  after(() => kept || rmSync(folder, { recursive: true, force: true }));

  function acpx({ cwd, env }: Annal, ...args: string[]) {
    const words = [
      join(folder, "node_modules", ".bin", "acpx"),
      "--agent",
      `"${process.execPath}" "${PROGRAM}" acp`,
      ...args,
    ];
    return new Promise<{ status: unknown; output: string }>((done) => {
      const child = execFile(process.execPath, words, { cwd, env }, (error, stdout, stderr) =>
        done({ status: error?.code ?? 0, output: stdout + stderr }),
      );
      child.stdin!.end();
    });
  }

  const verdicts = async (annal: Annal) =>
    (await annal.exported("events")).flatMap(({ type, body }) =>
      type === "approval" ? `${body.verdict} by ${body.by}` : [],
    );

  it("completes an approved turn", async () => {
    const { server, annal } = await served();
    server.will(call("shell", { command: "echo ran >> runs" }), "It ran.");
    const { status, output } = await acpx(annal, "--approve-all", "exec", "run it");
    expect(output).to.include("It ran.").and.include("end_turn");
    expect([status, readFileSync(join(annal.cwd, "runs"), "utf8")]).to.deep.equal([0, "ran\n"]);
    expect(await verdicts(annal)).to.deep.equal(["allow by user"]);
    await annal.ok("verify");
  });

  it("completes a denied turn", async () => {
    const { server, annal } = await served();
    server.will(call("shell", { command: "echo ran >> runs" }), "You refused.");
    const { status, output } = await acpx(annal, "--deny-all", "exec", "run it");
    expect(output).to.include("You refused.").and.include("end_turn");
    // That is acpx's status for a turn in which it denied every request.
    expect([status, existsSync(join(annal.cwd, "runs"))]).to.deep.equal([5, false]);
    expect(await verdicts(annal)).to.deep.equal(["deny by user"]);
  });

  it("keeps a session from one launch to the next", async () => {
    const { server, annal } = await served();
    expect((await acpx(annal, "sessions", "new")).status).to.equal(0);
    try {
      server.will("Noted.", "It was 42.");
      expect((await acpx(annal, "--ttl", "1", "prompt", "The number is 42.")).output).to.include("Noted.");
      expect((await acpx(annal, "--ttl", "1", "prompt", "Which was it?")).output).to.include("It was 42.");
      expect(server.last.text).to.include("The number is 42.");
    } finally {
      await acpx(annal, "sessions", "close");
    }
  });
});
