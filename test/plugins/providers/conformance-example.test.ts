import { spawnSync } from "node:child_process";
import { expect } from "chai";
import { conformance } from "../../../bin/services/conformance/index.ts";
import { Annal, ROOT } from "../../support/cli.ts";
import { anthropicSubject } from "../../support/wires/anthropic.ts";
import { slowIt } from "../../support/size.ts";

describe("the documented provider", () => {
  slowIt("passes the built `annal/conformance` under Node's own test runner", () => {
    const args = ["--import", "tsx", "--test-reporter=tap", "docs/examples/acme.test.ts"];
    const { status, stdout } = spawnSync(process.execPath, args, { cwd: ROOT, env: new Annal().env, encoding: "utf8" });
    expect(status, stdout).to.equal(0);
    expect(stdout).to.include(`# pass ${conformance(anthropicSubject).length}\n`);
  });
});
