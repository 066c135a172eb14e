import { expect } from "chai";
import { Annal } from "../support/cli.ts";
import { writeFiles } from "../support/scratch.ts";
import { history, jsonLines } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { KEYS, TestTerminal } from "../support/terminal.ts";

async function withHistory() {
  const messages = history(256).map((message) => ({ ...message, date: "2025-03-04T05:06:00Z" }));
  const noise = "test passed\n".repeat(1000);
  messages[37] = {
    kind: "echo",
    text: `${noise}\x1b[31mThe zebraPort is 48213.\n${noise}`,
    date: "2025-01-02T03:04:00Z",
  };
  const annal = new Annal({ "old.jsonl": jsonLines(messages) });
  writeFiles(annal.home, { "config.json": '{"view": {"high": 4000, "low": 2000}}' });
  await annal.ok("import", "old.jsonl", "--compactor", "extractive");
  const { id, n } = (await annal.json("view")).findLast((line: { id: number }) => line.id <= 37);
  return { annal, line: `${id}+${n}` };
}

describe("recall", () => {
  slowIt("answers on the command line and in line mode, and leaves the journal as it was", async () => {
    const { annal, line } = await withHistory();
    const { head } = await annal.json("status");
    const [hit, ...rest] = await annal.json("recall", "zebra", "ports", "--limit", "1");
    expect(hit).to.include({ id: 37, kind: "echo", date: "2025-01-02T03:04:00.000Z", imported: true, line });
    expect([hit.snippet.includes("zebraPort is 48213"), rest]).to.deep.equal([true, []]);
    expect(await annal.json("recall", '"zebraPort is"', "--from", "2025-02")).to.deep.equal([]);
    expect(await annal.ok("recall", "parser", "--kind", "user", "--page", "2")).to.match(
      /^\d+ user, [^]*More: --page 3\.\n$/,
    );
    const refused = await annal.run("recall", "zebra", "--kind", "robot");
    expect([refused.status, refused.stderr]).to.deep.equal([
      2,
      'annal: A kind is one of user, talk, tool, echo, work, note, not "robot".\n',
    ]);
    expect((await annal.json("status")).head).to.equal(head);

    const { stdout } = await annal.pipe("/recall zebra kind:echo\n");
    expect(stdout).to.include(`37 echo, history 2025-01-02 03:04, in line ${line}\n`).and.not.include("\x1b");
  });

  it("searches in the memory pane, and opens the tree down to a hit", async () => {
    const { annal, line } = await withHistory();
    const terminal = await TestTerminal.open(annal, { columns: 140, rows: 40 });
    await terminal.shows("up to date");
    terminal.type(KEYS.f2, "/", "parser");
    await terminal.shows("recall: parser", "the best 30 hits");
    terminal.type(...Array(29).fill(KEYS.down));
    await terminal.shows("the best 60 hits");
    terminal.type(" and some more words than fit in one row");
    await terminal.shows("recall: parser and", "one row");
    terminal.type("\x15", "zebra kind:x");
    await terminal.shows("A kind is one of");
    terminal.type("\x7f", "echo");
    await terminal.shows("1 hit", `37 echo 2025-01-02 03:04 in ${line}`, "48213");
    terminal.type(KEYS.enter);
    await terminal.shows("▾ 37+1 ", "▾ 36+2 ", "· 2025-01-02 03:04 echo: …", "48213");
    terminal.type("/");
    await terminal.shows("recall: zebra kind:echo");
    terminal.type(KEYS.escape);
    await terminal.shows("▾ 37+1 ");
    terminal.type(KEYS.enter);
    await terminal.shows("Message 37, echo");
  });
});
