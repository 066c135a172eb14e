import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { call, calls } from "../support/anthropic-server.ts";
import { scratch, until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";

const shell = (command: string) => call("shell", { command });

describe("a shell command, through the built program", () => {
  it("starts no editor, wherever one is set", async () => {
    const folder = scratch();
    const editor = `touch ${folder}/started #`;
    const variables = ["EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "KUBE_EDITOR"];
    const { server, annal } = await served({}, Object.fromEntries(variables.map((name) => [name, editor])));
    const settings = `[user]\nname=a\nemail=a@example.com\n[core]\neditor="${editor}"\n[sequence]\neditor="${editor}"\n`;
    writeFiles(annal.env.HOME!, { ".gitconfig": settings });
    const commits = "git init -q; for n in one two three four; do touch $n; git add .; git commit -qm $n; done";
    execFileSync("sh", ["-c", commits], { cwd: annal.cwd, env: annal.env });
    const lines = [
      "git commit -q --amend && git rebase -q -i HEAD~1 && git log -1 --format=%s",
      "git commit --allow-empty",
      'sh -c "$EDITOR" || sh -c "$VISUAL" || sh -c "$KUBE_EDITOR"',
      "git -c sequence.editor='sed -i.old s/^pick/drop/' rebase -q -i HEAD~1 && git log -1 --format=%s",
      "GIT_EDITOR='sed -i.old \"s/^pick /drop /\"' git rebase -q -i HEAD~1 && git log -1 --format=%s",
    ];
    server.will(calls(...lines.map(shell)));
    await annal.ok("run", "go", "--mode", "auto");
    const [amended, empty, other, ...scripted] = server.last.results;
    expect([amended, ...scripted]).to.deep.equal(["four\n", "three\n", "two\n"]);
    expect(empty).to.include("empty commit message");
    expect(other).to.equal("[Exit status 1.]");
    expect(existsSync(join(folder, "started"))).to.equal(false);
  });

  it("gives the last frame of a progress line, and every line that ends in CRLF", async () => {
    const { server, annal } = await served();
    const outputs = {
      "for n in $(seq 30000); do printf '\\rgot %s/30000' $n; done": "got 30000/30000",
      "echo a; printf '1%%\\r'; sleep 0.05; printf '100%%\\r\\nb\\r'": "a\n100%\r\nb\r",
      "printf 'a\\r'; sleep 0.05; printf '\\nb\\r\\r\\n\\r\\nc\\r\\n'": "a\r\nb\r\r\n\r\nc\r\n",
    };
    server.will(calls(...Object.keys(outputs).map(shell)));
    await annal.ok("run", "go", "--mode", "auto");
    expect(server.last.results).to.deep.equal(Object.values(outputs));
  });

  slowIt("counts if it ended in time while Annal was suspended, also when it waited for Annal to read", async () => {
    for (const end of ["echo done", "seq 100000; echo done"]) {
      const { server, annal } = await served();
      server.will(call("shell", { command: `sleep 0.2; touch began; sleep 0.5; ${end}`, timeout: 2 }));
      const { child, finished } = annal.start("run", "go", "--mode", "auto");
      await until(() => existsSync(join(annal.cwd, "began")));
      child.kill("SIGSTOP");
      await sleep(2500);
      child.kill("SIGCONT");
      await finished;
      expect(server.last.results[0]).to.match(/done\n$/);
    }
  });

  it("is seen to end in the background on a system that does not report a closed FIFO", async () => {
    // Only the output pipe is a socket that is made from a descriptor and never written.
    const silence = `import { Socket } from "node:net";
      import { fstatSync } from "node:fs";
      const read = Socket.prototype._read;
      Socket.prototype._read = function (size) {
        if (!(this._handle?.fd > 2 && fstatSync(this._handle.fd).isFIFO())) read.call(this, size);
      };`;
    const NODE_OPTIONS = `--import=${join(scratch({ "silence.mjs": silence }), "silence.mjs")}`;
    const { server, annal } = await served({}, { NODE_OPTIONS });
    server.will(call("shell_start", { command: "(sleep 0.8; echo late) &" }), ({ results }) =>
      call("shell_poll", { id: /Command (\w+)/.exec(results[0]!)![1], wait: 10 }),
    );
    await annal.ok("run", "go", "--mode", "auto");
    expect(server.last.results[0]).to.match(/^late\n\[Command \w+ has ended\. Exit status 0\.]$/);
  });
});

describe("a skill that departs from the format", () => {
  it("is loaded, with a warning", async () => {
    const skill = (fields: string, body: string) => `---\n${fields}\n---\n${body}\n`;
    const long = "x".repeat(1100);
    const { server, annal } = await served({
      ".agents/skills/pdf/SKILL.md": skill("name: pdf-tools\ndescription: PDFs.", "One."),
      ".agents/skills/My_Skill/SKILL.md": skill("name: My_Skill\ndescription: Mine.", "Two."),
      ".agents/skills/wordy/SKILL.md": skill(`name: wordy\ndescription: ${long}`, "Three."),
      ".agents/skills/no name/SKILL.md": skill("description: None.", "Four."),
    });
    server.will(calls(...["pdf-tools", "pdf", "My_Skill", "wordy", "no-name"].map((name) => call("skill", { name }))));
    const { stderr } = await annal.run("run", "go");
    const bodies = server.last.results.map((text) => text.split("\n")[1]);
    expect(bodies).to.deep.equal(["One.", "One.", "Two.", "Three.", "Four."]);
    expect(JSON.stringify(server.last.body.tools)).to.include(`- wordy: ${long}`);
    for (const cause of ["is not its folder's", "lowercase letters", "over 1,024 characters", "has no `name`"]) {
      expect(stderr).to.include(cause);
    }
  });
});
