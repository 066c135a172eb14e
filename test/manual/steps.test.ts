import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { getPriority } from "node:os";
import { join } from "node:path";
import { expect } from "chai";
import { Annal, PROGRAM } from "../support/cli.ts";
import { writeFiles } from "../support/scratch.ts";
import { slowIt } from "../support/size.ts";
import { PAGES } from "./pages.ts";

describe("the manual's first hour", () => {
  slowIt("works as written, with no key", async () => {
    const page = PAGES.get("docs/start/first-hour.md")!;
    // The first block installs Annal, which `npm run test:install` covers.
    const [, ...blocks] = Array.from(page.matchAll(/```sh\n(.*?)```/gs), ([, block]) => block);
    const typed = String.raw`read README.md\nrun git status\n1\nwrite notes.txt hello\n1\n/diff\n/undo\n`;
    const script = blocks.join("").replace(/^annal$/m, `printf '${typed}' | annal --plain`);
    const { cwd, env } = new Annal().with({ ANNAL_HOME: undefined });

    const printed = execFileSync(
      "bash",
      ["-euo", "pipefail", "-c", `annal() { node "$0" "$@"; }\n${script}`, PROGRAM],
      {
        cwd,
        env,
        encoding: "utf8",
        stdio: "pipe",
      },
    );
    expect(printed).to.include("Removed notes.txt.");
    expect(printed).to.match(/^\* .* experiment +\(fork of /m);
    expect(printed).to.include("```\n3\n```");
    expect(existsSync(join(cwd, "shop", "chat.html"))).to.equal(true);
    const [first, second] = printed.match(/<chat>.*?<\/chat>/gs)!;
    expect(second).to.equal(first);
  });
});

describe("the manual's page on plugins", () => {
  slowIt("has a process wrapper and a local command that work", async () => {
    const blocks = Array.from(
      PAGES.get("docs/extend/plugins.md")!.matchAll(/```js\n(.*?)```/gs),
      ([, block]) => block!,
    );
    const example = (method: string) => blocks.find((block) => block.includes(`annal.${method}(`))!;
    const annal = Annal.withDemo();
    writeFiles(annal.home, {
      "plugins/nice.mjs": example("processWrapper"),
      "plugins/count.mjs": example("localCommand"),
    });
    const niceness = Math.min(19, getPriority() + 10);
    expect(await annal.ok("run", "-c", "--mode", "auto", "run nice")).to.include(`\n${niceness}\n`);
    expect(await annal.json("count")).to.deep.equal({ messages: 4 });
    expect((await annal.pipe("/count\n")).stdout).to.equal("4 messages\n");
  });
});
