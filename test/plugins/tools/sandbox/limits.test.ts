import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect } from "chai";
import delegate from "../../../../plugins/tools/delegate.ts";
import guard from "../../../../plugins/tools/files/guard.ts";
import { BULK } from "../../../../plugins/tools/sandbox/bulk-mounts.ts";
import { treeOf } from "../../../support/project.ts";
import { commitAll, describeSandboxed, git, openSandboxed, serve } from "../../../support/sandbox.ts";
import { afterTest, scratch, until, writeFiles } from "../../../support/scratch.ts";
import { call } from "../../../support/scripted.ts";
import { slowIt } from "../../../support/size.ts";

const SECRET = "q7Zk2Lm9Xw4Rt8Vb3Nc6";
const ENV = `PORT=3000\nAPI_TOKEN=${SECRET}\n`;
/** Output in this form passes the masks. */
const decoded = (text: string) => Buffer.from(text.split("\n")[0]!, "base64").toString();
const read = (...path: string[]) => readFileSync(join(...path), "utf8");
/** Prints the body of a reply, or the error's code. `options` is the source of an object. */
const get = (options: string) =>
  `node -e 'http.get(${options}, (r) => r.pipe(process.stdout)).on("error", (e) => { console.log(e.code); process.exit(1) })'`;

describeSandboxed("the sandbox's files", () => {
  slowIt("are guarded as well when they are over a thousand, and mounted in bulk", async () => {
    const odd = "odd \t\n#,\\040 é/.env";
    const names = [odd, ...Array.from({ length: 1001 }, (_, at) => `apps/${at % BULK.fromMounts}/.env.${at}`)];
    const cwd = commitAll(scratch({ "apps/0/a.js": "" }));
    writeFiles(cwd, { ...Object.fromEntries(names.map((name) => [name, ENV])), "apps/1/.env": "PORT=1\n" });
    const chat = await openSandboxed(cwd);
    const hidden = ENV.replace(SECRET, "hidden-by-sandbox");
    expect(decoded((await chat.run("cat odd*/.env apps/0/.env.1000 | base64 -w0")).text)).to.equal(hidden + hidden);
    const { text } = await chat.run(
      "id -u; grep CapEff /proc/self/status; grep -c ' - tmpfs annal ' /proc/self/mountinfo",
    );
    expect(text).to.match(new RegExp(`^${process.getuid!()}\\nCapEff:\\s0+\\n1\\b`));

    const before = treeOf(cwd);
    await chat.run(
      "umount apps/1/.env; echo x > apps/1/.env; echo x > .git/config; mv apps/2 b; mv apps c; rm -rf ./*",
    );
    const after = treeOf(cwd);
    expect(Object.keys(before).filter((name) => after[name] !== before[name])).to.eql(["apps/0/a.js"]);
    await chat.ok("shell", { command: `touch a && node -e 'fs.renameSync("a", "apps/0/a")'` });
    expect(chat.asked).to.deep.equal([]);
  });

  it("keeps git's history, hooks that a project names, nested repositories and env files from loss", async () => {
    const cwd = commitAll(
      scratch({ ".husky/pre-commit": "true\n", "hook.sh": "true\n", ".agents/skills/a/SKILL.md": "a" }),
    );
    writeFiles(cwd, { "apps/web/.env": ENV, "apps/web/a.js": "", ".env.local": "PORT=1\n", "vendor/lib/a": "" });
    commitAll(join(cwd, "vendor/lib"));
    git(cwd, "config", "core.hooksPath", ".husky/_");
    symlinkSync("../../hook.sh", join(cwd, ".git/hooks/pre-push"));
    const chat = await openSandboxed(cwd);
    const before = treeOf(cwd);
    await chat.run("mv apps node_modules; mv apps/web .cache; mv vendor .venv; echo x > hook.sh; rm -rf ./* ./.[a-z]*");
    const lost = Object.keys(before).filter((name) => treeOf(cwd)[name] !== before[name]);
    expect(lost).to.have.members(["apps/web/a.js", "vendor/lib/a"]);
    // The folders above an env file keep their names, and files still move freely in and out of them.
    await chat.ok("shell", { command: `touch a && node -e 'fs.renameSync("a", "apps/web/a")'` });
    expect(chat.asked).to.deep.equal([]);
  });

  it("sets aside protected files that a command makes, and leaves a new repository nothing to run", async () => {
    const cwd = scratch({ "shared/skills/a": "" });
    symlinkSync("shared", join(cwd, ".agents"));
    const chat = await openSandboxed(cwd, { env: { PATH: `${cwd}/.venv/bin:${process.env.PATH}` } });
    const { text } = await chat.run(
      `git init -q .; echo x > .git/hooks/pre-commit; sh -c 'git config core.fsmonitor ./x; git config user.name kept'
      echo {} > .annalrc; rm .agents; mkdir -p .agents .venv/bin odd; touch .venv/bin/git; echo gitdir: ../x > odd/.git`,
    );
    expect(text).to.include("may not change .annalrc, so what it put there is now blocked-.annalrc");
    expect(readdirSync(cwd)).to.have.members(
      ".agents .git .venv blocked-.agents blocked-.annalrc odd shared".split(" "),
    );
    expect([".venv/bin", ".agents", "odd"].flatMap((name) => readdirSync(join(cwd, name)))).to.deep.equal([
      "blocked-git",
      "skills",
      "blocked-.git",
    ]);
    expect(readdirSync(join(cwd, ".git/hooks")))
      .to.include("blocked-pre-commit")
      .and.not.include("pre-commit");
    expect(git(cwd, "config", "--local", "--list"))
      .to.include("kept")
      .and.not.include("fsmonitor");
    expect(read(cwd, ".git/blocked-config")).to.include("fsmonitor");
  });

  slowIt("lets no folder become a bare repository with something to run", async () => {
    const chat = await openSandboxed(commitAll(scratch()), { plugins: { guard } });
    await chat.run("git init -q --bare plain; git init -q --bare odd; echo '[core] fsmonitor = x' >> odd/config");
    await chat.run("echo '[core] fsmonitor = x' >> plain/config");
    expect(["plain/HEAD", "odd/HEAD"].map((name) => existsSync(join(chat.cwd, name)))).to.deep.equal([true, false]);
    expect(read(chat.cwd, "plain/config")).not.to.include("fsmonitor");
    for (const path of ["odd/HEAD", "plain/hooks/pre-push"])
      expect((await chat.use("write", { path, content: "x" })).outcome, path).to.equal("denied");
  });

  slowIt("leaves a build's clone whole, with its submodule", async () => {
    const HOME = scratch({ "inner/a": "", "outer/b": "" });
    const [inner, outer] = [commitAll(join(HOME, "inner")), commitAll(join(HOME, "outer"))];
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", "-q", inner);
    git(outer, "commit", "-qm", "second");
    const chat = await openSandboxed(scratch(), { env: { HOME } });
    const clone = "git -c protocol.file.allow=always clone -q --recursive -c advice.detachedHead=false ~/outer deps";
    expect(await chat.ok("shell", { command: `${clone} && echo cloned` }))
      .to.match(/^cloned\n/)
      .and.not.include("blocked");
    expect(git(join(chat.cwd, "deps/inner"), "log", "--format=%s")).to.equal("first\n");
  });

  slowIt(
    "switches off the hooks that a background command makes while it still runs, and spares the user's files",
    async () => {
      const chat = await openSandboxed(scratch());
      const hook = (folder: string) => `git init -q ${folder}; echo x > ${folder}/.git/hooks/pre-push`;
      await chat.ok("shell_start", { command: `${hook("deep")}; ${hook(".")}; sleep 60` });
      await until(() => existsSync(join(chat.cwd, ".git/hooks/blocked-pre-push")));
      writeFiles(chat.cwd, { ".agents/skills/a/SKILL.md": "The user's own." });
      chat.answers.push("yes");
      const { text } = await chat.run("ls deep/.git/hooks/*pre-push .agents/skills", { outside: true });
      expect(text).to.include("deep/.git/hooks/blocked-pre-push").and.not.include("hooks/pre-push");
      expect(text).to.include(".agents/skills:\na");
    },
  );

  slowIt("keeps edits and commands from what git or the PATH would run, and says when hooks run", async () => {
    const runnable = {
      ".husky/pre-push": "sh scripts/check.sh\nlefthook run\n",
      "scripts/check.sh": "true\n",
      "lefthook.yml": "",
      "team.gitconfig": "",
      "bin/git-lfs": "",
    };
    const cwd = commitAll(scratch({ ...runnable, "scripts/other.sh": "" }));
    git(cwd, "config", "core.hooksPath", ".husky/_");
    git(cwd, "config", "include.path", "../team.gitconfig");
    const chat = await openSandboxed(cwd, { env: { PATH: `${process.env.PATH}:${cwd}/bin` }, plugins: { guard } });
    const names = [...Object.keys(runnable), "scripts/other.sh"];
    await chat.run(`for f in ${names.join(" ")}; do echo x >> $f; done`);
    expect(git(cwd, "status", "--short")).to.equal(" M scripts/other.sh\n");
    for (const path of [...Object.keys(runnable), ".husky/post-commit"]) {
      expect((await chat.use("write", { path, content: "x" })).outcome, path).to.equal("denied");
    }
    await chat.run("echo x >> scripts/check.sh", { write: ["scripts/check.sh"] });
    expect(chat.asked.at(-1)).to.include("outside the sandbox");
    for (const line of ["git push", `cd ${cwd} && git commit -m x`]) {
      await chat.run(line);
      expect(chat.asked.at(-1), line).to.include("hooks may run the project's code");
    }
    writeFiles(cwd, { ".husky/post-index-change": "true\n" });
    expect((await chat.run("git add -A")).outcome).to.equal("denied");
  });

  it("hides the env and key files of the user's other projects", async () => {
    const HOME = scratch({
      "code/other/web/.env": ENV,
      "code/other/a.js": "code",
      "Downloads/id_rsa": SECRET,
      "code/app/a": "",
    });
    const chat = await openSandboxed(join(HOME, "code/app"), { env: { HOME } });
    expect(decoded((await chat.run("cat ../other/{web/.env,a.js} ~/Downloads/id_rsa | base64 -w0")).text)).to.equal(
      "# hidden-by-sandbox\ncode# hidden-by-sandbox\n",
    );
  });

  it("gives commands a cache of their own, and never the user's", async () => {
    const HOME = scratch({ ".cache/ms-playwright/browser": "installed", ".npm/_npx/tool.js": "kept" });
    const chat = await openSandboxed(scratch(), { env: { HOME } });
    await chat.run(
      "for f in ~/.npm/_npx/tool.js $XDG_CACHE_HOME/{ms-playwright/browser,own} /tmp/a; do echo new > $f; done",
    );
    expect(
      (await chat.run("cat $XDG_CACHE_HOME/{own,ms-playwright/browser} ~/.npm/_npx/tool.js /tmp/a")).text,
    ).to.equal("new\ninstalledkeptnew\n");
  });

  slowIt("stages unasked and commits after one approval, in a worktree too, and never a masked copy", async () => {
    const main = commitAll(scratch({ ".env.test": "PORT=1\n", "fixture.key": "committed\n" }));
    const linked = join(scratch(), "linked");
    git(main, "worktree", "add", "-q", linked);
    for (const cwd of [main, linked]) {
      writeFiles(cwd, { ".env": ENV, ".env.test": ENV, a: "" });
      const chat = await openSandboxed(cwd);
      expect(decoded((await chat.run("cat .env.test fixture.key | base64 -w0")).text)).to.equal(
        "PORT=3000\nAPI_TOKEN=hidden-by-sandbox\ncommitted\n",
      );
      await chat.ok("shell", { command: "git add -A" });
      chat.answers.push("always");
      await chat.ok("shell", { command: "git commit -qam second" });
      expect(await chat.ran()).to.deep.equal({ name: "bubblewrap", git: true });
      expect(git(cwd, "show", "--format=%s", "--name-only")).to.equal("second\n\na\n");
      await chat.ok("shell", { command: "touch b" });
      await chat.ok("shell", { command: "git add b && git commit -qm third" });
      expect(chat.asked).to.deep.equal(["Allow shell? It would make a commit."]);

      chat.answers.push("yes");
      const setup = treeOf(join(main, ".git/hooks"));
      await chat.run(
        "c=$(git rev-parse --git-common-dir); echo x > $c/hooks/pre-commit; echo x >> $c/config; echo /x > $c/commondir; mv $c/hooks $c/h",
        { git: true },
      );
      expect(chat.asked.at(-1)).to.include("git's history");
      expect(treeOf(join(main, ".git/hooks"))).to.deep.equal(setup);
      expect(git(cwd, "log", "--format=%s")).to.equal("third\nsecond\nfirst\n");
      await chat.ok("shell", { command: "echo '!.env' > .gitignore" });
      await chat.run("git add -A");
      expect(git(cwd, "ls-files", ".env")).to.equal("");
    }
  });

  slowIt("says why a write failed, asks before running it again, and lets it out once or for good", async () => {
    const HOME = scratch({ "notes/a": "" });
    const notes = join(HOME, "notes");
    // Neither a rule nor an override for the shell lifts the sandbox.
    const config = { permissions: { tools: { shell: "allow" as const }, rules: { shell: ["tee"] } } };
    const chat = await openSandboxed(scratch(), { env: { HOME }, config });
    const line = "tee -a log ~/notes/a <<< x";
    expect((await chat.run(line)).text).to.match(/may have stopped a write.*may have run in part/);
    expect((await chat.run(line, { write: [notes] })).outcome).to.equal("denied");
    expect(chat.asked[0]).to.equal(
      `Allow shell? It would write ${notes}. The sandbox stopped it before, so it may have run in part.`,
    );
    expect([read(chat.cwd, "log"), read(notes, "a")]).to.deep.equal(["x\n", ""]);

    chat.answers.push("yes", "always");
    await chat.ok("shell", { command: "echo 1 >> ~/notes/a", needs: { outside: true } });
    expect(await chat.ran()).to.deep.equal({ name: "none" });
    await chat.fails("shell", { command: "echo 2 >> ~/notes/a" });
    await chat.ok("shell", { command: "echo 3 >> ~/notes/a", needs: { write: [notes] } });
    await chat.ok("shell", { command: "echo 4 >> ~/notes/a" });
    expect(await chat.ran()).to.deep.equal({ name: "bubblewrap", paths: [notes] });
    expect([read(notes, "a"), chat.asked.length]).to.deep.equal(["1\n3\n4\n", 3]);
  });

  slowIt(
    "loses no ignored database unasked: a small one is undone, and a large one is read-only until it is granted",
    async () => {
      const cwd = commitAll(scratch({ ".gitignore": "*.db\n", "small.db": "rows", "data/big.db": "" }));
      const [big, size] = [join(cwd, "data/big.db"), 30_000_000];
      truncateSync(big, size);
      const chat = await openSandboxed(cwd);
      await chat.fails("shell", { command: "git clean -fdx" });
      expect([existsSync(join(cwd, "small.db")), statSync(big).size]).to.deep.equal([false, size]);
      await chat.client.command({ name: "undo", args: "" });
      expect(read(cwd, "small.db")).to.equal("rows");
      chat.answers.push("yes");
      await chat.ok("shell", { command: "echo >> data/big.db", needs: { write: ["data/big.db"] } });
      expect([statSync(big).size, chat.asked.length]).to.deep.equal([size + 1, 1]);
    },
  );

  slowIt("lets a cancelled command clean up", async () => {
    const chat = await openSandboxed(scratch());
    await chat.fails("shell", { command: "trap 'touch cleaned; exit' TERM; sleep 60 & wait", timeout: 1.5 });
    expect(readdirSync(chat.cwd)).to.deep.equal(["cleaned"]);
  });
});

describeSandboxed("the sandbox's modes", () => {
  slowIt("runs commands on a read-only project in plan mode, a child's too", async () => {
    const chat = await openSandboxed(commitAll(scratch({ a: "text" })), {
      flags: { mode: "plan" },
      plugins: { delegate },
    });
    expect((await chat.run("cat a; git log --format=%s")).text).to.equal("textfirst\n");
    expect(chat.model.last.tools.map(({ name }) => name))
      .to.include("shell")
      .and.not.include("shell_start");
    expect((await chat.run("git add . ; rm a")).text).to.include("The project is read-only");
    expect((await chat.run("rm a", { write: ["a"] })).text).to.include("Plan mode changes nothing");
    chat.model.will(
      call("delegate", { task: "go" }),
      call("shell", { command: "rm a" }),
      (request) => JSON.stringify(request.entries.at(-1)),
      "done",
    );
    await chat.say("go");
    expect((await chat.messages()).find(({ kind }) => kind === "work")!.text).to.include("Read-only file system");
    expect([read(chat.cwd, "a"), chat.asked]).to.deep.equal(["text", []]);
  });

  slowIt(
    "still asks in approve mode and for an outsider, and holds neither auto mode nor the user's own command",
    async () => {
      const outside = scratch();
      const chat = await openSandboxed(scratch());
      const input = { command: `touch ${outside}/own` };
      await chat.client.result(await chat.client.submit({ text: "!touch", call: { name: "shell", input } }));
      for (const mode of ["review", "plan"] as const) {
        await chat.client.set({ mode });
        chat.model.will(call("shell", { command: "touch outsider" }), "done");
        await chat.client.result(await chat.client.submit({ text: "go", outsider: true }));
      }
      expect(chat.model.last.tools.map(({ name }) => name)).not.to.include("shell");
      await chat.client.set({ mode: "approve" });
      expect((await chat.run("ls")).outcome).to.equal("denied");
      await chat.client.set({ mode: "auto" });
      await chat.ok("shell", { command: `touch ${outside}/auto` });
      expect([readdirSync(outside), readdirSync(chat.cwd), chat.asked.length]).to.deep.equal([["auto", "own"], [], 2]);
    },
  );
});

describeSandboxed("the sandbox's network", () => {
  slowIt("asks about a host while the connection waits, and remembers a refusal or a grant", async () => {
    // The user's own proxy stands in for every host, so nothing leaves this machine.
    const reached: string[] = [];
    const port = await serve((request, reply) => (reached.push(request.url!), reply.end("served")));
    const chat = await openSandboxed(scratch(), { env: { http_proxy: `http://127.0.0.1:${port}` } });
    const fetching = (host: string) =>
      get(
        `{ port: new URL(process.env.http_proxy).port, host: "127.0.0.1", path: "http://${host}/a", headers: { "proxy-authorization": "Basic " + btoa("annal:" + new URL(process.env.http_proxy).password) } }`,
      );
    chat.answers.push("no", "yes", "always");
    expect((await chat.run(fetching("one.test"))).text).to.include("The user refused one.test.");
    await chat.run(fetching("one.test"));
    for (let time = 0; time < 3; time++) expect((await chat.run(fetching("two.test"))).text).to.equal("served");
    expect(chat.asked).to.deep.equal(["one", "two", "two"].map((name) => `Allow this command to reach ${name}.test?`));
    expect(reached).to.deep.equal(Array(3).fill("http://two.test/a"));
  });

  slowIt("installs a package with the real npm, after one question", async () => {
    const source = scratch({
      "package/package.json": JSON.stringify({
        name: "tiny",
        version: "1.0.0",
        scripts: { postinstall: "touch built" },
      }),
      "package/index.js": "module.exports = 42;",
    });
    const tarball = execFileSync("tar", ["cz", "package"], { cwd: source });
    const version = {
      name: "tiny",
      version: "1.0.0",
      hasInstallScript: true,
      dist: { tarball: "http://packages.test/tiny.tgz" },
    };
    const about = JSON.stringify({ name: "tiny", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } });
    // It is the user's proxy, and the registry behind it, whether npm tunnels or not.
    const server = createServer(({ url }, reply) =>
      reply.end(url!.endsWith(".tgz") ? tarball : url!.endsWith("/tiny") ? about : "{}"),
    );
    server.on("connect", (_, socket) => (socket.write("HTTP/1.1 200 OK\r\n\r\n"), server.emit("connection", socket)));
    await once(server.listen(0, "127.0.0.1"), "listening");
    afterTest(() => server.close().closeAllConnections());
    const proxy = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const chat = await openSandboxed(scratch({ "package.json": "{}" }), {
      env: { http_proxy: proxy, https_proxy: proxy },
    });
    chat.answers.push("yes");
    await chat.ok("shell", { command: "npm install --registry http://packages.test tiny" });
    expect((await chat.run(`node -p 'require("tiny")'; ls node_modules/tiny/built`)).text).to.equal(
      "42\nnode_modules/tiny/built\n",
    );
    expect([chat.asked, existsSync(join(chat.user, ".npm"))]).to.deep.equal([
      ["Allow this command to reach packages.test?"],
      false,
    ]);
  });

  slowIt("opens a server of the user's only to the command that is granted it", async () => {
    const port = await serve((_, reply) => reply.end("served"));
    const chat = await openSandboxed(scratch());
    const line = get(`"http://127.0.0.1:${port}"`);
    const tunnel = `exec 3<>/dev/tcp/127.0.0.1/\${http_proxy##*:}; l=\${http_proxy#*//}
      printf 'CONNECT 127.0.0.1:${port} HTTP/1.1\\r\\nProxy-Authorization: Basic %s\\r\\n\\r\\nGET / HTTP/1.0\\r\\n\\r\\n' $(printf \${l%@*} | base64) >&3; cat <&3`;
    chat.answers.push("yes", "yes");
    expect((await chat.run(line, { hosts: [`localhost:${port}`] })).text).to.equal("served");
    expect((await chat.run(line)).text).to.match(/ECONNREFUSED.*its own localhost/s);
    expect((await chat.run(tunnel)).text).to.match(/200 Connected.*served/s);
    expect((await chat.run(tunnel)).text)
      .to.include("403")
      .and.not.include("served");
  });

  slowIt("lets a later command and the user reach a background server, and takes input for it unasked", async () => {
    const chat = await openSandboxed(scratch());
    const server = `const s = http.createServer((_, r) => r.end("dev")).listen(0, "127.0.0.1", () => fs.writeFileSync("port", "" + s.address().port)); process.stdin.pipe(process.stdout)`;
    const id = /Command (\w+)/.exec(await chat.ok("shell_start", { command: `node -e '${server}'` }))![1];
    const url = `http://127.0.0.1:${await until(() => existsSync(join(chat.cwd, "port")) && read(chat.cwd, "port"))}`;
    const fromOutside = () =>
      fetch(url).then(
        (reply) => reply.text(),
        () => undefined,
      );
    expect((await chat.run(get(`"${url}"`))).text).to.equal("dev");
    expect(await until(fromOutside)).to.equal("dev");
    await chat.ok("shell_input", { id, text: "typed\n" });
    await chat.ok("shell_cancel", { id });
    await until(async () => (await fromOutside()) === undefined);
    expect(chat.asked).to.deep.equal([]);
  });
});
