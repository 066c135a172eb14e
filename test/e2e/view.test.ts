// What the view holds, through the built program.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { RELEASES } from "../compatibility/release.ts";
import { call } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";

const FRESH = { "config.json": '{"warmBytes": 0}' };

describe("the view", () => {
  it("gives calls in a few words under their day, and a request is the same in another time zone", async () => {
    const { server, annal } = await served(
      { "src/a.ts": "let a = 1;\n".padEnd(2000, "/") },
      { TZ: "Pacific/Kiritimati" },
    );
    writeFiles(annal.home, FRESH);
    const edit = call("edit", { path: "src/a.ts", old: "let a", new: "const a" });
    server.will(call("read", { path: "src/a.ts" }), edit, call("shell", { command: "exit 3" }), "Done.");
    await annal.ok("run", "-c", "--mode", "auto", "fix it");
    const { date } = await annal.json("zoom", "0");
    const day = `[${new Date(date).toLocaleDateString("sv", { timeZone: "Pacific/Kiritimati" })}]`;
    expect(await annal.ok("zoom", "0", "8")).to.equal(
      `${day}\n0+4|user: fix it\n4+4|calls: edit src/a.ts (+1 -1); shell exit 3: failed talk: Done.\n`,
    );
    expect(server.compactorRequests).to.deep.equal([]);

    await annal.ok("run", "-c", "and now?");
    const start = `<chat>\n${day}\n0+1|user: fix it\n1+1|calls: read src/a.ts\n2+1|result: read ok\n`;
    expect(server.last.text).to.contain(start);
    const { seq } = (await annal.json("inspect", "--type", "request")).at(-1);
    expect(await annal.with({ TZ: "Pacific/Pago_Pago" }).ok("inspect", "--request", String(seq))).to.contain(start);
  });

  it("gives the calls of the last release's chat in a few words too", async () => {
    const annal = new Annal();
    cpSync(join(RELEASES, "0.1.0", "home"), annal.home, { recursive: true });
    const { session, contents } = JSON.parse(readFileSync(join(RELEASES, "0.1.0", "expected.json"), "utf8"));
    expect(contents.find((each: any) => each.session === session).view).to.match(/tool: \w+ \{/);
    expect(await annal.ok("view", "--session", session))
      .to.contain("calls: ")
      .and.not.match(/tool: \w+ \{/);
  });

  slowIt("has its stopgaps written again by the model while a chat is open, and never by `annal run`", async () => {
    const { server, annal } = await served();
    writeFiles(annal.home, FRESH);
    server.compactor = { status: 401 };
    server.will("A long reply. ".repeat(3000));
    await annal.ok("run", "-c", "first");
    await annal.ok("run", "-c", "second");
    const summaries = async () => (await annal.json("inspect", "--type", "summary")).map(({ body }: any) => body);
    expect((await summaries())[0]).to.include({ id: 1, n: 1, author: "extractive", stopgap: true });

    server.compactor = "talk: in better words";
    const asked = server.compactorRequests.length;
    await annal.ok("run", "-c", "third");
    expect(server.compactorRequests).to.have.length(asked);
    const chat = annal.start("--plain");
    await until(() => server.compactorRequests.length > asked);
    await until(async () => (await annal.ok("zoom", "0", "2")).includes("1+1|talk: in better words"));
    chat.child.stdin.end();
    await chat.finished;
  });
});
