import { readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { inflateSync } from "node:zlib";
import { expect } from "chai";
import longOutput from "../../../plugins/tools/long-output.ts";
import { Output } from "../../../plugins/lib/shell-output.ts";
import { openTools } from "./open-tools.ts";

const SECRET = "Zq8vN2xK7pLm4Rt9";

async function afterRunning(command: string) {
  const chat = await openTools({}, { plugins: { longOutput } });
  chat.model.mask(SECRET);
  const text = await chat.ok("shell", { command });
  const id = /with output, id (\w+)\./.exec(text)![1]!;
  return { ...chat, text, id, output: (more: object) => chat.ok("output", { id, ...more }) };
}

describe("long output", () => {
  it("can be searched and paged to its last line, and is kept masked and sealed", async () => {
    const { text, output, home, host } = await afterRunning(`seq 9999; echo FAIL Zq8vN2xK''7pLm4Rt9; seq 10001 20000`);
    expect(text).not.to.include("FAIL");
    expect(await output({ pattern: "^fail" })).to.equal("10000\tFAIL [masked credential]");
    expect(await output({ pattern: "^1234", limit: 2 })).to.match(/^1234\t1234\n12340\t12340\n.*offset 12341/);
    const lines: string[] = [];
    for (let offset: number | undefined = 1; offset;) {
      const page: string = await output({ offset });
      lines.push(...page.split("\n").filter((line) => !line.startsWith("[")));
      offset = Number(/offset (\d+)/.exec(page)?.[1]);
    }
    expect(lines.filter((line, at) => line !== `${at + 1}\t${at + 1}`)).to.eql(["10000\tFAIL [masked credential]"]);
    expect(lines).to.have.length(20_000);
    const sealed = readFileSync(join(home, "outputs", readdirSync(join(home, "outputs"))[0]!));
    expect(() => inflateSync(sealed)).to.throw();
    expect(inflateSync(host.session.journal.sealer.open(sealed)).toString())
      .to.include("FAIL")
      .and.not.include(SECRET);
  });

  it("is searched within one long line, and an old one is removed by the next", async () => {
    const { output, ok, fails, home, id } = await afterRunning(
      `printf '%040000d' 0; printf 'x(y'; printf '%040000d' 0`,
    );
    expect(await output({ pattern: "x(y" })).to.match(/^81\tx\(y0+$/);
    utimesSync(join(home, "outputs", readdirSync(join(home, "outputs"))[0]!), 1, 1);
    await ok("shell", { command: "seq 20000" });
    expect(await fails("output", { id })).to.include("run the call again");
  });

  it("of a command is bounded, with no half word at the gap", () => {
    const output = new Output();
    for (let times = 0; times < 130; times++) output.add(Buffer.from("abcdefghijklm\n".repeat(7143)));
    const { text, dropped } = output.take(true);
    expect(text.length).to.be.below(8_000_100);
    expect(text.length + dropped).to.equal(130 * 7143 * 14);
    expect(text).to.match(/abcdefghijklm\n\n\[[\d,]+ characters were not kept\]\n\nabcdefghijklm/);
  });
});
