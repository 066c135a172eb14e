import { existsSync, readdirSync, readFileSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import delegate from "../../../../plugins/tools/delegate.ts";
import { treeOf } from "../../../support/project.ts";
import { commitAll, describeSandboxed, git, openSandboxed, serve } from "../../../support/sandbox.ts";
import { scratch, until, writeFiles } from "../../../support/scratch.ts";
import { call } from "../../../support/scripted.ts";

const SECRET = "q7Zk2Lm9Xw4Rt8Vb3Nc6";
const ENV = `PORT=3000\nAPI_TOKEN=${SECRET}\n`;
/** Output in this form passes the masks. */
const decoded = (text: string) => Buffer.from(text.split("\n")[0]!, "base64").toString();
const read = (...path: string[]) => readFileSync(join(...path), "utf8");
/** Prints the body of a reply, or the error's code. `options` is the source of an object. */
const get = (options: string) =>
  `node -e 'http.get(${options}, (r) => r.pipe(process.stdout)).on("error", (e) => { console.log(e.code); process.exit(1) })'`;

describeSandboxed("the sandbox's files", () => {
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

  it("sets aside protected files that a command makes, and leaves a plain new repository", async () => {
    const cwd = scratch({ "shared/skills/a": "", ".venv/bin/python": "" });
    symlinkSync("shared", join(cwd, ".agents"));
    const chat = await openSandboxed(cwd, { env: { PATH: `${cwd}/.venv/bin:${process.env.PATH}` } });
    const { text } = await chat.run(
      "git init -q plain; git init -q .; echo x > .git/hooks/pre-commit; echo {} > .annalrc; rm .agents; mkdir .agents; touch .venv/bin/git",
    );
    expect(text).to.include("may not change .git, so what it put there is now blocked-.git");
    expect(readdirSync(cwd)).to.have.members([
      ".agents",
      ".venv",
      "blocked-.agents",
      "blocked-.annalrc",
      "blocked-.git",
      "plain",
      "shared",
    ]);
    expect(readdirSync(join(cwd, ".venv/bin"))).to.have.members(["blocked-git", "python"]);
    expect(readdirSync(join(cwd, ".agents"))).to.deep.equal(["skills"]);
    expect(existsSync(join(cwd, "plain/.git"))).to.equal(true);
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

  it("stages unasked and commits after one approval, in a worktree too, and never a masked copy", async () => {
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

  it("says why a write failed, asks before running it again, and lets it out once or for good", async () => {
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

  it("loses no ignored database unasked: a small one is undone, and a large one is read-only until it is granted", async () => {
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
  });

  it("lets a cancelled command clean up", async () => {
    const chat = await openSandboxed(scratch());
    await chat.fails("shell", { command: "trap 'touch cleaned; exit' TERM; sleep 60 & wait", timeout: 1.5 });
    expect(readdirSync(chat.cwd)).to.deep.equal(["cleaned"]);
  });
});

describeSandboxed("the sandbox's modes", () => {
  it("runs commands on a read-only project in plan mode, a child's too", async () => {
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

  it("still asks in approve mode and for an outsider, and holds neither auto mode nor the user's own command", async () => {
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
  });
});

describeSandboxed("the sandbox's network", () => {
  it("asks about a host while the connection waits, and remembers a refusal or a grant", async () => {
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

  it("opens a server of the user's only to the command that is granted it", async () => {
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

  it("lets a later command and the user reach a background server, and takes input for it unasked", async () => {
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
