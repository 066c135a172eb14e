import { cpSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { Annal, ROOT } from "../support/cli.ts";
import { filesBelow, scratch, writeFiles } from "../support/scratch.ts";

describe("the program's compiled code", () => {
  it("is kept beside the program, used again, and made anew when it is damaged or of another build", async () => {
    const installed = scratch({ "package.json": '{"type":"module"}' });
    for (const part of ["annal.js", "chunks"])
      cpSync(join(ROOT, "dist", part), join(installed, "dist", part), { recursive: true });
    symlinkSync(join(ROOT, "node_modules"), join(installed, "node_modules"));
    const cache = join(installed, "dist", "cache");
    writeFiles(cache, { "earlier-build/chunk": "" });
    const annal = Object.assign(new Annal(), { program: join(installed, "dist", "annal.js") });
    const inodes = () => filesBelow(cache).map((path) => statSync(path).ino);

    const version = await annal.ok("--version");
    const files = filesBelow(cache);
    expect(files.join()).to.include("main-").and.not.include("earlier-build");
    const before = inodes();

    const largest = files.toSorted((a, b) => statSync(b).size - statSync(a).size)[0]!;
    writeFileSync(largest, readFileSync(largest).fill(0xff, 1000, 100_000));
    expect(await annal.ok("--version")).to.equal(version);
    const after = inodes();
    expect(files.filter((_, at) => after[at] !== before[at])).to.deep.equal([largest]);
  });
});
