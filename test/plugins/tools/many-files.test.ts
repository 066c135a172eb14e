import { expect } from "chai";
import { contentOf } from "../../../plugins/tools/files/content.ts";
import { diffOfChanges } from "../../../plugins/tools/files/diff.ts";
import { MAX_GUARDED, Scanner } from "../../../plugins/tools/sandbox/scan.ts";
import { parseDiff } from "../../../tui/render/parse-diff.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { slowIt } from "../../support/size.ts";

describe("very many files", () => {
  slowIt("each get their lines in a diff, and one that is cut keeps its true counts", async () => {
    const added = (name: string, lines: number) => ({
      path: `/p/${name}`,
      before: undefined,
      after: contentOf(Buffer.from("a line of some forty characters, or more\n".repeat(lines))),
    });
    const changes = [added("long", 900), ...Array.from({ length: 1500 }, (_, at) => added(`f${at}`, 20))];
    const parts = parseDiff(await diffOfChanges(changes, "/p"));
    const [long, ...others] = parts.filter((part) => part.kind === "file");
    expect(long).to.include({ added: 900, removed: 0 });
    expect(new Set(others.map((file) => file.added))).to.eql(new Set([20]));
    expect(parts.filter((part) => part.kind === "remark" && part.file !== long)).to.eql([]);
  });

  slowIt("are too many for the sandbox once over five thousand of them hold secrets", () => {
    const root = scratch(Object.fromEntries(Array.from({ length: MAX_GUARDED }, (_, at) => [`.env.${at}`, ""])));
    expect(new Scanner().scan([root]).isPartial).to.equal(false);
    writeFiles(root, { ".env": "" });
    expect(new Scanner().scan([root]).isPartial).to.equal(true);
  });
});
