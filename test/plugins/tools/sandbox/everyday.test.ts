import { spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect } from "chai";
import type { SandboxContext } from "../../../../core/index.ts";
import { decide } from "../../../../plugins/tools/sandbox/decide.ts";
import { plainGitIn } from "../../../../plugins/tools/sandbox/plain-git.ts";
import { Project } from "../../../../plugins/tools/sandbox/project.ts";
import { seatbelt } from "../../../../plugins/tools/sandbox/seatbelt.ts";
import { commitAll, describeSandboxed, openSandboxed, setVariables } from "../../../support/sandbox.ts";
import { scratch } from "../../../support/scratch.ts";
import { slowIt } from "../../../support/size.ts";
import { NEEDING, OTHERS, PROJECT, RUNNABLE } from "./everyday-commands.ts";

describe("the sandbox's decision", () => {
  function deciding(more: Partial<SandboxContext> = {}) {
    setVariables({ HOME: scratch() });
    const [cwd, home, project] = [commitAll(scratch(PROJECT)), scratch(), new Project()];
    const context = {
      cwd,
      folders: [cwd],
      home,
      credentialsFile: join(home, "c"),
      mode: "review",
      grants: [],
      ...more,
    };
    return (line: string) => decide({ line }, context as SandboxContext, project, new Set());
  }

  it("asks about at most one in ten of 200 everyday commands, and only those that need more", async () => {
    const decisionOn = deciding();
    const all = [...RUNNABLE, ...OTHERS, ...Object.keys(NEEDING)];
    expect(new Set(all).size).to.equal(200);
    const asking: Record<string, string> = {};
    for (const line of all) {
      const { ask, confinement } = await decisionOn(line);
      if (ask) asking[line] = confinement ? (confinement.git ? "git" : ask) : "outside";
      // The proxy asks about these, as they connect.
      else if (NEEDING[line] === "host") asking[line] = "host";
    }
    expect(asking).to.deep.equal(NEEDING);
    expect(Object.keys(asking).length).to.be.at.most(20);
  });

  it("lets only readers run unasked, and read-only, where changes could not be undone", async () => {
    for (const more of [
      { askToWrite: "It is too big." },
      {
        get folders() {
          return [homedir()];
        },
      },
    ]) {
      const decisionOn = deciding(more);
      for (const line of ["git log -3 | head", "grep -rn x . 2>/dev/null", "sed -n 1p a"]) {
        expect(await decisionOn(line), line).to.deep.include({ confinement: { readOnly: true }, ask: undefined });
      }
      for (const line of ["npm test", "echo a > b", "sed -i s/a/b/ c", "find . -delete", "git add ."]) {
        expect((await decisionOn(line)).ask, line).to.match(/too big|cannot guard/);
      }
    }
  });

  it("opens git's folder unasked only to a line that does nothing else", async () => {
    const kindOf = async (line: string) => (await plainGitIn(line, "/p", "/p"))?.join(" ");
    expect(await kindOf("cd /p && git add src/*.js a.txt && git status -s")).to.equal("add status");
    expect(await kindOf(`git add . && git commit -m "$(cat <<'EOF'\nIt's $done\nEOF\n)"`)).to.equal("add commit");
    for (const line of [
      "git add . && rm -rf .git/objects",
      "git add . > .git/HEAD",
      "git add $(./script)",
      "git -c core.fsmonitor=./x add .",
      "GIT_INDEX_FILE=.git/HEAD git add .",
      "git add *",
      "git add -f .env",
      "cd sub && git add .",
      "git add .; git log --output=.git/HEAD",
      "git commit --amend -m x",
      "git checkout main",
      "git checkout -B main",
      "git switch -c a HEAD~1",
      "git rm -f a",
      `git commit -m "$(cat <<EOF\n$(./script)\nEOF\n)"`,
      `git commit -m "$(cat <<'EOF'\nx\nEOF\n./script\nEOF\n)"`,
    ]) {
      expect(await kindOf(line), line).to.equal(undefined);
    }
  });
});

describe("Seatbelt", () => {
  it("reports a problem where it cannot prove itself, so that commands ask", async function () {
    if (process.platform === "darwin") this.skip();
    expect(await seatbelt.problem([])).to.match(/^Seatbelt fails .*ENOENT/);
  });
});

describeSandboxed("everyday work in the sandbox", () => {
  async function runAll(lines: string[], files: Record<string, string>, env = {}) {
    const chat = await openSandboxed(commitAll(scratch(files)), { env });
    const failures: Record<string, string> = {};
    for (const line of lines) {
      const { outcome, text } = await chat.run(line);
      if (outcome !== "done" || /read-only|sandbox may/i.test(text)) failures[line] = text;
    }
    expect(failures).to.deep.equal({});
    expect(chat.asked).to.deep.equal([]);
  }

  slowIt("runs over half of the everyday commands for real, with no question", () => runAll(RUNNABLE, PROJECT));

  const TOOLCHAINS: Record<string, [Record<string, string>, ...string[]]> = {
    make: [{ Makefile: "out: in\n\tcp in $$TMPDIR/x && mv $$TMPDIR/x out\n", in: "" }, "make -j2"],
    pytest: [{ "test_a.py": "def test_a(tmp_path):\n    (tmp_path / 'a').write_text('a')\n" }, "pytest -q"],
    cargo: [
      {
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "#[test]\nfn a() {}\n",
      },
      "cargo test --lib",
    ],
  };
  for (const [program, [files, ...lines]] of Object.entries(TOOLCHAINS)) {
    slowIt(`runs ${program}, if it is installed`, async function () {
      if (spawnSync(program, ["--version"]).status !== 0) this.skip();
      await runAll(lines, files, { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup") });
    });
  }
});
