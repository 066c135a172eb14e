import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { scratch, until } from "../support/scratch.ts";
import { served } from "../support/served.ts";

describe("what the agent is given, through the built program", () => {
  it("is the repository, added folders, a mentioned file and the manual, and nothing that is piped in", async () => {
    const { server, annal } = await served({ "top.txt": "mentioned", "other.txt": "unmentioned", "sub/a": "" });
    execFileSync("git", ["init", "-q", "-b", "work"], { cwd: annal.cwd });
    const [added, far] = [scratch(), scratch({ far: "faraway" })];
    server.will(
      call("edit", { path: "../top.txt", old: "mentioned", new: "edited" }),
      call("write", { path: join(added, "b"), content: "b" }),
      call("read", { path: join(far, "far") }),
      call("manual", { query: "/" }),
    );
    await annal.with({}, join(annal.cwd, "sub")).pipe("@../other.txt", "run", "--add-dir", added, "fix @../top.txt");
    expect(server.last.text).to.include("1\tmentioned").and.include("Git: branch work").and.include("`/undo");
    expect(server.last.text)
      .to.include("needs approval")
      .and.not.match(/unmentioned|faraway/);
    expect([join(annal.cwd, "top.txt"), join(added, "b")].map((path) => readFileSync(path, "utf8"))).to.eql([
      "edited",
      "b",
    ]);
  });

  it("has a folder from /add-dir in that terminal alone, whichever process is the host", async () => {
    const { server, annal } = await served();
    const added = scratch({ a: "in the added folder" });
    const host = annal.start("--plain");
    await until(() => host.output.stderr.includes("/help"));
    const { stdout } = await annal.pipe(`/add-dir "${added}"\nsee @${added}/a\n`);
    expect(stdout).to.include(added);
    expect(server.last.text).to.include("in the added folder");
    expect((await annal.json("status")).folders).to.eql([annal.cwd]);
  });
});
