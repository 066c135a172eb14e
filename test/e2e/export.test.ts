import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { Annal, ROOT } from "../support/cli.ts";
import { until, writeFiles } from "../support/scratch.ts";
import { TestTerminal } from "../support/terminal.ts";

const SLOW_PLUGIN = `export default (annal) => annal.exporter({ name: "slow", description: "Never ends.",
  async *export(client) {
    for (;;) {
      yield JSON.stringify(await client.messages({ from: 0, limit: 1 }));
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  } });`;

async function withChat(files: Record<string, string> = {}) {
  const annal = new Annal(files);
  writeFiles(annal.home, { "plugins/slow.mjs": SLOW_PLUGIN });
  await annal.ok("run", "--model", "demo", "-c", "hello");
  return { annal, read: (name: string) => readFileSync(join(annal.cwd, name), "utf8") };
}

describe("annal export", () => {
  it("goes by the file's ending unless a format is named", async () => {
    const { annal, read } = await withChat();
    await annal.ok("export", "-o", "chat.HTML");
    await annal.ok("export", "-o", "chat.md", "--to", "0");
    await annal.ok("export", "-o", "lines.html", "--format", "jsonl", "--from", "1");
    expect(read("chat.HTML")).to.match(/^<!doctype html>.*<\/html>\n$/s);
    expect(read("chat.md")).to.include("An excerpt: message 0 of 2");
    expect(JSON.parse(read("lines.html"))).to.include({ id: 1, kind: "talk" });
    expect(statSync(join(annal.cwd, "chat.md")).mode & 0o777).to.equal(0o600);
  });

  it("runs the manual's example of a format, by its ending and for a range", async () => {
    const { annal, read } = await withChat();
    const [, example] = /```js\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs", "extend", "formats.md"), "utf8"))!;
    writeFiles(annal.home, { "plugins/prompts.mjs": example! });
    await annal.ok("run", "--model", "demo", "-c", "again");
    await annal.ok("export", "-o", "said.txt", "--from", "1");
    expect(read("said.txt")).to.equal("again\n");
  });

  it("refuses a wrong ending or range, and writes nothing", async () => {
    const { annal } = await withChat();
    for (const [args, status, words] of [
      ["-o a.pdf", 2, "No export format has the ending .pdf; name one of html, markdown"],
      ["-o a.md --from 1 --to 0", 2, "--from 1 lies after --to 0"],
      ["-o a.md --to 2", 1, "There is no message 2; this chat has messages 0 to 1."],
      ["-o a.md --from one", 2, "--from is a whole number"],
    ] as const) {
      const finished = await annal.run("export", ...args.split(" "));
      expect(finished).to.include({ status, stdout: "" });
      expect(finished.stderr).to.include(words);
    }
    expect(readdirSync(annal.cwd)).to.deep.equal([]);
  });

  it("leaves the old file, and no other, when it is interrupted", async () => {
    const { annal, read } = await withChat({ "a.slow": "older" });
    const { child, finished } = annal.start("export", "-o", "a.slow");
    await until(() => readdirSync(annal.cwd).length === 2);
    child.kill("SIGINT");
    expect(await finished).to.include({ status: 130 });
    expect([readdirSync(annal.cwd), read("a.slow")]).to.deep.equal([["a.slow"], "older"]);
  });
});

describe("/export", () => {
  it("writes into Annal's home unless a place is named, under a new name each time", async () => {
    const { annal } = await withChat();
    const { stdout, status } = await annal.pipe("/export\n/export\n/export md --from=1\n");
    const paths = stdout.match(/\/\S+$/gm)!;
    expect(status).to.equal(0);
    expect(stdout).to.include("Exported 2 messages as html").and.include("Exported messages 1 to 1 as markdown");
    expect(new Set(paths).size).to.equal(3);
    for (const path of paths) expect(path.startsWith(join(annal.home, "exports")) && existsSync(path)).to.equal(true);
    expect(readdirSync(annal.cwd)).to.deep.equal([]);
  });

  it("takes a file as people type it, and replaces one only when told to", async () => {
    const { annal, read } = await withChat({ "kept.md": "mine", "old.md": "mine", "docs/a": "" });
    const good = ['"my chat.md"', "jsonl my\\ lines", "~/chat.events", "docs/", "old.md --force"];
    const bad = ["kept.md", "pdf", "htlm a.html", "html two words.html", "nowhere/", "--from", "--all"];
    const { stderr } = await annal.pipe([...good, ...bad].map((args) => `/export ${args}\n`).join(""));
    for (const words of [
      "kept.md exists already",
      'format "pdf"',
      'format "htlm"',
      "needs quotes",
      "no folder",
      "takes the id",
      "has no --all",
    ]) {
      expect(stderr).to.include(words);
    }
    expect(readdirSync(annal.cwd)).to.have.members(["kept.md", "old.md", "docs", "my chat.md", "my lines"]);
    expect([read("kept.md"), read("old.md")]).to.deep.equal(["mine", read("my chat.md")]);
    expect(readdirSync(join(annal.cwd, "docs")).join()).to.match(/annal-\w{8}-[\d-]+\.html/);
    await annal.ok("verify", join(annal.env.HOME!, "chat.events"));
  });

  it("works on the screen, and says so when quitting cuts it short", async () => {
    const { annal, read } = await withChat();
    const terminal = await TestTerminal.open(annal);
    terminal.send("/export chat.html");
    await terminal.shows("Exported 2 messages as html");
    expect(read("chat.html")).to.include("hello");
    terminal.send("/export a.slow");
    await terminal.shows("Exporting to");
    await terminal.quit();
    await terminal.shows("The export was not finished");
    expect(readdirSync(annal.cwd)).to.deep.equal(["chat.html"]);
  });
});
