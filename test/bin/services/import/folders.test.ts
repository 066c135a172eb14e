import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect } from "chai";
import * as samples from "../../../plugins/importers/samples.ts";
import { importInto, openImporting, readHistory, zipOf } from "../../../plugins/importers/support.ts";
import { Annal } from "../../../support/cli.ts";
import { rejection } from "../../../support/drive.ts";
import { scratch } from "../../../support/scratch.ts";

const below = (folder: string, files: Record<string, string>) =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));

describe("importing a folder", () => {
  it("knows an OptChat folder that is named as .", async () => {
    const { stderr } = await new Annal(samples.optchat(8)).run("import", ".");
    expect(stderr).to.include("The ids and the summaries were kept.");
  });

  it("finds an OptChat folder at any depth, and reads what lies beside it", async () => {
    const deep = await importInto(await openImporting(), scratch(below("backup/2025/chat", samples.optchat(8))));
    expect(deep.remarks).to.include("The ids and the summaries were kept.");

    const mixed = scratch({ ...below("chat", samples.optchat(8)), "codex.jsonl": samples.codex() });
    const { formats, imported, remarks } = await importInto(await openImporting(), mixed);
    expect({ formats, imported }).to.deep.equal({ formats: { optchat: 1, codex: 1 }, imported: 4 + 5 });
    expect(remarks).to.include("that folder alone");
  });

  it("does not take every folder called main for OptChat's", async () => {
    expect((await readHistory(scratch({ "main/a.jsonl": samples.claudeCode() }))).said).to.deep.equal(samples.SAID);
  });

  it("names compressed files that it does not open, so that they are not missed", async () => {
    const folder = scratch({
      "new.jsonl": samples.codex(),
      "old.tar.gz": gzipSync(samples.codex("s2")),
      "portal.zip": zipOf({ "inner.zip": zipOf({ "conversations.json": samples.chatgpt() }) }),
    });
    const { remarks } = await importInto(await openImporting(), folder);
    expect(remarks).to.include("old.tar.gz and 1 other file are compressed and were not opened");
    const refusal = async (name: string) => (await rejection(readHistory(join(folder, name)))).message;
    expect(await refusal("old.tar.gz")).to.include("old.tar.gz is compressed");
    expect(await refusal("portal.zip")).to.include("portal.zip/inner.zip is compressed");
  });

  it("reads no further than the header of a Codex subagent's file", async () => {
    const child = `${samples.codex("s2").replace('"cli"', '{"subagent":"review"}')}not JSON\n`;
    const { said, passedOver } = await readHistory(scratch({ "a.jsonl": samples.codex(), "b.jsonl": child }));
    expect(said).to.deep.equal(samples.SAID);
    expect(passedOver).to.include({ subagent: 1 });
  });
});
