import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";

describe("a path that no shell has expanded", () => {
  it("may begin with ~ in a flag, an argument or a variable", async () => {
    const { server, annal } = await served({}, { ANNAL_HOME: "~/state" });
    const home = annal.env.HOME!;
    writeFiles(home, { "work/prompt.txt": "from a file" });
    await annal.ok("run", "--cwd=~/work", "--prompt-file=~/work/prompt.txt");
    expect(server.last.text).to.include("from a file").and.include(join(home, "work"));
    await annal.ok("export", "--cwd=~/work", "--format=events", "-o", "~/chat.events");
    await annal.ok("verify", "~/chat.events");
    await annal.ok("import", "~/chat.events", "--home=~/other");
    expect(["state/keys", "other/keys"].map((path) => existsSync(join(home, path)))).to.eql([true, true]);
    expect(readdirSync(annal.cwd)).to.eql([]);
  });
});
