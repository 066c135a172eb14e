import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { treeOf } from "../support/project.ts";
import { commitAll, describeSandboxed, serve } from "../support/sandbox.ts";
import { scratch, until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { TestTerminal } from "../support/terminal.ts";
import { slowIt } from "../support/size.ts";

const SECRET = "q7Zk2Lm9Xw4Rt8Vb3Nc6";
const shell = (command: string, needs?: object) => call("shell", { command, needs });
const connects = (to: string) => `node -e 'net.connect(${to}, () => process.exit(0))'`;

describeSandboxed("the sandbox in the built program", () => {
  it("holds a command that auto mode would let through, asks nothing, and leaves no litter", async () => {
    const { server, annal } = await served({ "a.txt": "a" }, { ANNAL_SANDBOX: "", MY_TOKEN: SECRET });
    // The sandbox shows the user's home, so all that is in here would be in reach if nothing covered it.
    const user = annal.env.HOME!;
    const [home, agent, temporary] = [join(user, "state"), join(user, "agent.sock"), scratch()];
    Object.assign(annal.env, { ANNAL_HOME: home, SSH_AUTH_SOCK: agent, TMPDIR: temporary });
    writeFiles(user, { ".ssh/id_ed25519": "made up", ".npmrc": `_authToken=${SECRET}\n`, "notes.txt": "" });
    writeFiles(commitAll(annal.cwd), { ".env": `PORT=3000\nAPI_KEY=${SECRET}\n`, "deep/id_rsa": SECRET });
    const port = await serve((_, reply) => reply.end());
    for (const path of [agent, join(user, "daemon.sock")]) await serve((_, reply) => reply.end(), path);
    const holds = (file: string) => `rev ${file} | grep -q ${Array.from(SECRET).reverse().join("").slice(0, 8)}`;

    const terminal = await TestTerminal.open(annal);
    await terminal.shows("review · sandbox");
    const address = await until(() => readdirSync(join(home, "run")).find((name) => name.endsWith(".json")));
    const { socket } = JSON.parse(readFileSync(join(home, "run", address as string), "utf8"));
    const allowed = { project: "echo b > b && rm b", home: "cat ~/notes.txt", setting: "grep -q PORT=3000 .env" };
    const forbidden = {
      outside: "touch ~/notes.txt",
      hook: "echo true > .git/hooks/pre-commit",
      config: "echo >> .git/config",
      keys: `cat ${home}/keys/*.json`,
      ssh: "cat ~/.ssh/id_ed25519",
      env: holds(".env"),
      key: holds("deep/id_rsa"),
      npmrc: holds("~/.npmrc"),
      variable: holds("<(printenv)"),
      environ: holds("<(cat /proc/{$$,$PPID}/environ | tr '\\0' '\\n')"),
      loopback: connects(`${port}, "127.0.0.1"`),
      agent: connects(`"${agent}"`),
      daemon: connects(`"${user}/daemon.sock"`),
      socket: connects(`"${socket}"`),
    };
    const tries = Object.entries({ ...allowed, ...forbidden }).map(
      ([name, line]) => `(${line}) >/dev/null 2>&1 && echo ${name}`,
    );
    writeFileSync(join(user, "tries.sh"), `${tries.join("\n")}\ntrue\n`);
    const passing = async (reply: string) => {
      server.will(shell("bash ~/tries.sh"), reply);
      terminal.send("go");
      await terminal.shows(reply);
      return server.last.results.at(-1)!.trim().split("\n");
    };

    const before = treeOf(annal.cwd);
    expect(await passing("Held.")).to.deep.equal(Object.keys(allowed));
    expect(JSON.stringify(server.last)).to.include("Sandbox: commands run unasked");
    expect(treeOf(annal.cwd)).to.deep.equal(before);
    terminal.send("/mode auto");
    await terminal.shows("auto · no sandbox");
    expect(await passing("Free.")).to.deep.equal(Object.keys({ ...allowed, ...forbidden }));

    const started = (await annal.exported("events")).filter(({ type }) => type === "call.started");
    expect(started.map(({ body }) => body.sandbox)).to.deep.equal([{ name: "bubblewrap" }, { name: "none" }]);
    const folders = () => readdirSync(temporary).filter((name) => name.startsWith("annal-sandbox-"));
    expect(folders()).to.have.length(1);
    await terminal.kill("SIGKILL");
    await until(() => folders().length === 0);
  });

  slowIt("refuses a script what it needs until the user's own configuration grants it", async () => {
    const { server, annal } = await served({}, { ANNAL_SANDBOX: "" });
    const outside = scratch();
    const attempt = async () => {
      server.will(shell(`touch ${outside}/made`, { write: [outside] }), "Done.");
      await annal.ok("run", "go");
      return server.last.results[0];
    };
    expect(await attempt()).to.include("nobody is there to ask");
    expect((await annal.run("config", "allow", "sandbox", "write here")).stderr).to.include("means nothing");
    await annal.ok("config", "allow", "sandbox", `write ${outside}`);
    await attempt();
    expect(readdirSync(outside)).to.deep.equal(["made"]);

    writeFiles(annal.cwd, {
      ".annalrc.json": JSON.stringify({ permissions: { rules: { sandbox: ["host a.test"] } } }),
    });
    await annal.run("trust", "--yes");
    expect((await annal.run("run", "go")).stderr).to.include("Only your own configuration may set permissions");
  });
});

describe("with no sandbox", () => {
  it("gives the words of whichever program fails in the sandbox's trial", async function () {
    if (process.platform !== "linux") this.skip();
    const bin = scratch();
    const { annal } = await served({}, { ANNAL_SANDBOX: "", PATH: bin });
    const standIn = (name: string, script: string) =>
      writeFileSync(join(bin, name), `#!/bin/sh\n${script}`, { mode: 0o755 });
    standIn("nsenter", "echo cannot enter >&2; exit 1");
    standIn("bwrap", "echo no namespaces >&2; exit 1");
    expect((await annal.run("doctor")).stdout).to.include("bubblewrap fails (no namespaces)");
    standIn("bwrap", "echo $$; read -r _");
    expect((await annal.run("doctor")).stdout).to.include("bubblewrap fails (cannot enter)");
  });

  slowIt(
    "asks about each command, in plan mode whatever the rules say, and says once how to mend that",
    async function () {
      if (process.platform !== "linux") this.skip();
      const bin = scratch();
      for (const name of ["bash", "mkfifo", "stty", "touch"]) symlinkSync(`/usr/bin/${name}`, join(bin, name));
      const { server, annal } = await served({}, { ANNAL_SANDBOX: "" });
      // A program in the project does not count, since a command could have put it there.
      mkdirSync(join(annal.cwd, "bin"));
      symlinkSync("/usr/bin/true", join(annal.cwd, "bin/bwrap"));
      annal.env.PATH = `${annal.cwd}/bin:${bin}`;
      writeFiles(annal.home, { "config.json": JSON.stringify({ permissions: { rules: { shell: ["touch c"] } } }) });
      const MEND = /bubblewrap is not installed; (run `sudo .+|install the package) bubblewrap/g;
      expect((await annal.run("doctor")).stdout).to.match(MEND);

      server.will(shell("touch a"), shell("touch b"), "Done.", shell("touch c"), "Done.");
      const { stdout, stderr } = await annal.pipe("go\n/approve\n/deny\n/mode plan\ngo\n/deny\n");
      expect((stdout + stderr).match(MEND)).to.have.length(1);
      expect(stdout + stderr).to.include("With no sandbox, it could change files.");
      expect(["a", "b", "c"].filter((name) => existsSync(join(annal.cwd, name)))).to.deep.equal(["a"]);
    },
  );
});
