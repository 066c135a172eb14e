import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Annal } from "../support/cli.ts";
import { scratch, until, writeFiles } from "../support/scratch.ts";
import { slowIt } from "../support/size.ts";

/** Before each turn it posts a note to the main chat if NOTE is set, and reports what the main chat has. */
const PLUGIN = `export default (annal) => {
  annal.query({ name: "last", run: (_, { messages }) => [messages.get(messages.count() - 1).text, process.pid] });
  annal.mutation({ name: "post", run: ({ text }, { messages }) => messages.add(text) });
  annal.on("system", async ({ mainChat, notify }) => {
    const main = mainChat();
    if (process.env.NOTE) await main?.mutate("post", { text: process.env.NOTE });
    const [text = "nothing", pid] = (await main?.query("last", {}, { forModel: true })) ?? [];
    notify(main ? "main has " + text + (pid && pid !== process.pid ? " elsewhere." : ".") : "no memory.");
  });
};`;

describe("the way to a project's main chat", () => {
  it("reads and writes there from side sessions, open or closed, and from no session that must not", async () => {
    const annal = Annal.withDemo();
    mkdirSync(join(annal.home, "plugins"));
    writeFileSync(join(annal.home, "plugins", "reach.mjs"), PLUGIN);
    const worktree = join(scratch(), "linked");
    const git = (...args: string[]) => execFileSync("git", args, { cwd: annal.cwd, env: annal.env, stdio: "pipe" });
    git("init");
    git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "First");
    git("worktree", "add", worktree);
    const told = async (terminal: Annal, ...flags: string[]) => (await terminal.run("run", ...flags, "hi")).stderr;

    assert.match(await told(annal), /main has nothing\./);
    assert.equal((await annal.json("list")).length, 1);
    assert.match(await told(annal.with({ NOTE: "one" }, worktree), "-c"), /main has one\./);

    const served = annal.start("serve");
    await until(() => served.output.stdout + served.output.stderr);
    assert.match(await told(annal.with({ NOTE: "two" })), /main has two elsewhere\./);
    for (const flag of ["--no-memory", "--visibility=shared"]) {
      assert.match(await told(annal.with({ NOTE: "three" }), flag), /no memory\./);
    }
    assert.deepEqual(
      (await annal.exported("jsonl")).map(({ text }) => text),
      ["one", "two"],
    );
  });

  slowIt("lets the owner open and keep the chat while a run holds it, and marks what no model may see", async () => {
    const annal = Annal.withDemo();
    await annal.ok("run", "-c", "hello");
    const slow = `export default (annal) => {
      annal.query({ name: "slow", async run(_, { messages }) {
        console.error("holding");
        await new Promise((resolve) => setTimeout(resolve, 2500));
        return messages.get(0).leftOut;
      } });
      annal.on("system", async ({ mainChat, notify }) => {
        if (process.env.SLOW) notify("left out: " + (await mainChat().query("slow", {}, { forModel: true })));
      });
    };`;
    writeFiles(annal.home, { "plugins/slow.mjs": slow });
    const run = annal.with({ SLOW: "1" }).start("run", "hi");
    await until(() => run.output.stderr.includes("holding"));
    const owner = annal.start("--plain");
    owner.child.stdin.write("first\n");
    const { status, stderr } = await run.finished;
    assert.deepEqual([status, stderr.includes("left out: true")], [0, true]);
    owner.child.stdin.end("second\n");
    assert.equal((await owner.finished).status, 0);
    const said = (await annal.exported("jsonl")).filter(({ kind }) => kind === "user").map(({ text }) => text);
    assert.deepEqual(said, ["hello", "first", "second"]);
  });
});
