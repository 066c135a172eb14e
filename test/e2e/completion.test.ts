import { chmodSync, existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect } from "chai";
import { candidatesFor } from "../../bin/cli/completion/candidates.ts";
import { Annal, PROGRAM } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { ctrl, KEYS, TestTerminal } from "../support/terminal.ts";

const complete = (line: string) => candidatesFor(line.split(" "));

const SHELLS = {
  bash: { flags: ["--norc"], load: "source <(annal completion bash)" },
  zsh: { flags: ["-f"], load: "source <(annal completion zsh)" },
  fish: { flags: ["--no-config"], load: "annal completion fish | source" },
};

/** What is typed, and what the line holds after Tab. */
const TABS = {
  "sync pus": "sync push ",
  "--mode ap": "--mode approve ",
  "--mode=ap": "--mode=approve ",
  "set mode ap": "set mode approve ",
  "import READ": "import README.md ",
  "import my": "import my\\ notes.txt ",
  "export --output=READ": "export --output=README.md ",
  "--cwd RE": "--cwd REPORTS/",
  "--session READ": "--session READ",
  "config set READ": "config set READ",
};

describe("shell completion", () => {
  it("offers commands, flags and the values that each place takes", async () => {
    expect(await complete("re")).to.include.members(["recall", "relay", "repair"]);
    expect(await complete(""))
      .to.include("run")
      .and.not.include("$0");
    expect(await complete("export --format ")).to.include.members(["html", "events"]);
    const exact = {
      "new --vis": ["--visibility"],
      "new --visibility sh": ["shared"],
      "--mode a": ["approve", "auto"],
      "--session run sync --json pu": ["push", "pull"],
      "login a": ["anthropic"],
      "relay --p": ["--port"],
      "set mode d": ["default"],
      "config set mod": ["mode", "model", "models"],
      "config set mode pl": ["plan"],
      "import ": [":files"],
      "export -o ": [":files"],
      "repair --from ": [":files"],
      "sync push ": [":folders"],
      "export --from ": [],
      "import a.jsonl ": [],
    };
    for (const [line, offered] of Object.entries(exact)) expect(await complete(line), line).to.deep.equal(offered);
  });

  it("offers sessions, and makes no home", async () => {
    const annal = new Annal();
    const { session } = await annal.json("new", "--title", "Parser");
    expect(await annal.ok("--complete", "--session", "")).to.equal(`${session.slice(0, 8)}\tParser\n`);
    const none = join(scratch(), "none");
    expect(await complete(`--home ${none} --session `)).to.be.empty;
    expect(existsSync(none)).to.equal(false);
  });

  it("goes by $SHELL unless a shell is named, and refuses one that it has no script for", async () => {
    const annal = new Annal({}, { SHELL: "/bin/zsh" });
    expect(await annal.ok("completion")).to.match(/^#compdef/);
    expect(await annal.run("completion", "tcsh")).to.include({ status: 2, stdout: "" });
  });

  for (const [name, { flags, load }] of Object.entries(SHELLS)) {
    const shell = process.env
      .PATH!.split(delimiter)
      .map((folder) => join(folder, name))
      .find(existsSync);
    (shell ? it : it.skip)(`works in ${name} as its help says, and runs no command`, async () => {
      const annal = new Annal({ "README.md": "", "my notes.txt": "", "REPORTS/a": "" });
      const folder = scratch({ annal: `#!/bin/sh\nexec "${process.execPath}" "${PROGRAM}" "$@"\n` });
      chmodSync(join(folder, "annal"), 0o755);
      expect(await annal.ok("completion", "--help")).to.contain(load);
      const env = { ...annal.env, PATH: `${folder}:${annal.env.PATH}` };
      const terminal = new TestTerminal({ cwd: annal.cwd, env }, { command: [shell!, ...flags], columns: 160 });
      // Fish waits for the answers to what it asks of a terminal.
      terminal.emulator.onData((answer) => terminal.type(answer));
      terminal.send(`${load}; echo loaded-$HOME`);
      await terminal.shows("loaded-/");
      for (const [typed, completed] of Object.entries(TABS)) {
        terminal.type(`annal ${typed}`, KEYS.tab, "%");
        await terminal.shows(`annal ${completed}%`);
        terminal.type(ctrl("u"));
      }
      expect(await annal.json("list")).to.be.empty;
    });
  }
});
