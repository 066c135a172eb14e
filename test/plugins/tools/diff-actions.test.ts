import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import type { PaneDetail } from "../../../core/index.ts";
import { contentOf } from "../../../plugins/tools/files/content.ts";
import { hunksOf } from "../../../plugins/tools/files/diff.ts";
import { rewindCommand } from "../../../plugins/tools/files/rewind.ts";
import { withoutHunk } from "../../../plugins/tools/files/without-hunk.ts";
import { nameOf, parseDiff, SIGNS } from "../../../tui/render/parse-diff.ts";
import { rejection } from "../../support/drive.ts";
import { writeFiles } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";
import { openUndo } from "./open-tools.ts";
import { slowIt } from "../../support/size.ts";

const LINES = Array.from({ length: 30 }, (_, at) => `line ${at + 1}.\n`).join("");
const edit = (old: string, replacement: string) => call("edit", { path: "a", old, new: replacement });

/** Each hunk as the screen names it. */
const hunksIn = (diff: string) =>
  parseDiff(diff)
    .filter((part) => part.kind === "hunk")
    .map(({ file, header, lines }) => ({
      file: file && nameOf(file),
      hunk: [header, ...lines.map(({ kind, text }) => SIGNS[kind] + text)].join("\n"),
    }));

async function reviewing() {
  const chat = await openUndo({ a: LINES });
  await chat.turn(
    edit("line 5.", "five"),
    edit("line 25.", "twenty-five"),
    call("write", { path: "new", content: "n\n" }),
  );
  await chat.diff();
  let pane: PaneDetail = chat.notifications.findLast((each) => each.type === "pane")!.detail;
  return {
    ...chat,
    act: (name: string, target = {}) =>
      chat.run(`diff-${name}`, JSON.stringify({ ...target, input: pane.renew!.input })),
    hunks: () => hunksIn(pane.text),
    async renewed() {
      const { result } = await chat.client.query({ name: pane.renew!.query, input: pane.renew!.input });
      return result ? (pane = result as PaneDetail).text : undefined;
    },
  };
}

describe("the name of a turn", () => {
  it("is the line that was typed for a command, and leaves room for the details in the picker of /rewind", async () => {
    const chat = await openUndo({ a: LINES });
    await chat.say("word ".repeat(30));
    chat.model.will(edit("line 5.", "five"), "done");
    await chat.say("/fix the total\n\nWrite a test that shows this.");
    let labels: string[] = [];
    const pick = (_title: string, options: { label: string }[]) => void (labels = options.map(({ label }) => label));
    await rewindCommand.run("", { client: chat.client, pick } as any);
    expect(labels).to.eql(["/fix the total", `${"word ".repeat(8)}wo…`]);
    expect(await chat.run("undo")).to.include('the turn "/fix the total". Restored a.');
  });
});

describe("the pane of /diff", () => {
  it("follows the user's edits and the agent's later turns", async () => {
    const { renewed, cwd, tree, turn, hunks } = await reviewing();
    expect(await renewed()).to.equal(undefined);
    writeFiles(cwd, { a: `mine\n${String(tree().a).replace("twenty-five", "line 25.")}` });
    expect(await renewed())
      .to.include("@@ -3,7 +3,7 @@")
      .and.not.match(/mine|twenty/);
    await turn(edit("line 15.", "fifteen"));
    expect(await renewed())
      .to.include("+five")
      .and.include("+fifteen");
    writeFiles(cwd, { a: String(tree().a).replace("five", "FIVE") });
    expect(await renewed())
      .to.include("+FIVE")
      .and.include("not the agent's: a.");
    expect(hunks().at(-1)!.file).to.equal("new");
  });

  slowIt("takes back one hunk at a time, tells the model, and can be undone", async () => {
    const { act, hunks, renewed, tree, run, turn, model } = await reviewing();
    const edited = tree();
    expect(await act("take-back", hunks()[1])).to.include("line 25 of a");
    expect(tree()).to.deep.equal({ a: LINES.replace("line 5.", "five"), new: "n\n" });
    expect(await renewed())
      .to.include("+five")
      .and.not.include("twenty");
    await act("take-back", hunks()[1]);
    expect(tree()).to.have.keys("a");
    await act("put-back");
    expect(await run("undo")).to.equal('Undid the step "Take back the change at line 25 of a" of /diff. Restored a.');
    expect(tree()).to.deep.equal(edited);
    expect((await rejection(act("put-back"))).message).to.include("not a hunk");
    await run("redo");
    expect(await renewed())
      .to.include("+five")
      .and.not.include("twenty");
    await turn();
    expect(JSON.stringify(model.requests.at(-1))).to.include("The user took back the change at line 25 of a");
    await run("rewind-to", "0");
    expect(tree()).to.deep.equal({ a: LINES });
  });

  it("refuses a hunk whose file has moved on, or is read-only", async () => {
    const { act, hunks, cwd, tree } = await reviewing();
    const [first, second, third] = hunks();
    const edited = String(tree().a);
    for (const [target, files] of [
      [first, { a: edited.replace("five", "mine") }],
      [second, { a: `moved\n${edited}` }],
      [third, { new: "n\nmine\n" }],
    ] as const) {
      writeFiles(cwd, files);
      expect((await rejection(act("take-back", target))).message).to.include("has changed since");
      expect(tree()).to.include(files);
    }
    writeFileSync(join(cwd, "a"), edited);
    chmodSync(join(cwd, "a"), 0o444);
    expect((await rejection(act("take-back", first))).message).to.include("read-only");
    expect(readFileSync(join(cwd, "a"), "utf8")).to.equal(edited);
  });

  it("sends a remark with its line, which mentions no file", async () => {
    const { act, model, client } = await reviewing();
    model.will("Noted.");
    await act("remark", { file: "a", line: { kind: "added", number: 5, text: "see @new" }, text: "Why?" });
    await client.idle();
    const [message] = (await client.messages({ from: 0, limit: 99 })).filter(({ text }) => text.startsWith("Why?"));
    expect(message!.text).to.equal("Why?\n\nAbout line 5 of a, which was added:\n> see @new");
    expect(JSON.stringify(message)).not.to.include("mentions");
  });
});

describe("taking back every hunk", () => {
  slowIt("gives the old bytes, whatever their endings and encoding", async () => {
    const line = fc.constantFrom(
      "a\n",
      "b\r\n",
      "b\n",
      "\n",
      " \n",
      "-- x\n",
      "\\ y\n",
      "caf\xe9\n",
      "1\n2\n3\n4\n5\n6\n7\n8\n",
    );
    const file = fc
      .tuple(
        fc.constantFrom("", "\xef\xbb\xbf"),
        fc.array(line, { maxLength: 12 }),
        fc.constantFrom("", "end", "end\r"),
      )
      .map((parts) => contentOf(Buffer.from(parts.flat().join(""), "latin1")));
    const property = fc.asyncProperty(file, file, fc.nat(), async (before, changed, pick) => {
      let after = changed;
      for (let step = 0; step < 20 && after.digest !== before.digest; step++) {
        const hunks = hunksIn(await hunksOf(before.bytes.toString(), after.bytes.toString()));
        after = (await withoutHunk({ path: "a", before, after }, hunks[pick % hunks.length]!.hunk))!.content!;
      }
      expect(after.bytes).to.deep.equal(before.bytes);
    });
    await fc.assert(property, { seed: 19, numRuns: 300 });
  });
});
