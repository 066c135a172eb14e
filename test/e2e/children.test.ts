import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call, type Received } from "../support/anthropic-server.ts";
import { latch } from "../support/drive.ts";
import { until } from "../support/scratch.ts";
import { isAlive, served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { KEYS, TestTerminal } from "../support/terminal.ts";

const toolsOf = ({ body }: Received): string[] => body.tools.map(({ name }: any) => name);

describe("child agents", () => {
  slowIt("work at once, each in a session of its own that is tied to the parent, which pays", async () => {
    const { server, annal } = await served();
    const tasks = ["task A", "task B", "task C", "task D"];
    const allAsked = latch();
    let asked = 0;
    server.will("Noted.", call("delegate", { tasks }));
    server.otherwise = async ({ text, results }) => {
      if (results.length > 0) return "All done.";
      if (++asked === tasks.length) allAsked.open();
      await allAsked.opened;
      return `did ${text.slice(-6)}`;
    };
    await annal.ok("run", "-c", "a private remark");
    expect(await annal.ok("run", "-c", "--mode", "auto", "--model", "anthropic/claude-opus-5-6", "go")).to.equal(
      "All done.\n",
    );
    for (const request of server.agentRequests.slice(2, 6)) {
      expect(request.body.model).to.equal("claude-opus-5-6");
      expect(request.text).to.include("Mode: auto").and.not.include("private remark");
    }

    const children: any[] = (await annal.json("list")).filter(({ parent }: any) => parent?.relation === "child");
    expect(children.map(({ title }) => title)).to.have.members(tasks);
    const report = (await annal.exported("jsonl")).find(({ kind }) => kind === "work").text;
    for (const { session, title } of children) expect(report).to.include(`${session} answered:\ndid ${title}`);
    const [{ session, parent }] = children;
    await annal.ok("verify", "--head", parent.hash);
    await annal.ok("verify", "--session", session);

    const { byRole, total } = await annal.json("usage");
    const own = (await annal.json("usage", "--session", session)).total;
    expect(byRole.child).to.include({ requests: 4, output: 4 * own.output });
    expect(total.cost).to.be.closeTo(byRole.agent.cost + byRole.compactor.cost + byRole.child.cost, 1e-9);
    await annal.ok("fork", "--session", session);
    expect((await annal.exported("jsonl")).map(({ kind }) => kind)).to.deep.equal(["user", "talk"]);
    expect(server.refused).to.be.empty;
  });

  it("are refused a write in plan mode too", async () => {
    const { server, annal } = await served();
    server.will(
      call("delegate", { task: "write it" }),
      call("write", { path: "x", content: "x" }),
      "I may not.",
      "Nor I.",
    );
    expect(await annal.ok("run", "--mode", "plan", "go")).to.equal("Nor I.\n");
    expect(toolsOf(server.agentRequests[1]!)).not.to.include("write");
    expect(server.agentRequests[2]!.results[0]).to.include("plan mode does not allow write");
    expect(existsSync(join(annal.cwd, "x"))).to.equal(false);
  });

  it("nest four deep, and the deepest one's cost reaches the top", async () => {
    const { server, annal } = await served();
    server.otherwise = ({ results }) => (results.length > 0 ? "back" : call("delegate", { task: "deeper" }));
    await annal.ok("run", "-c", "--mode", "auto", "go");
    expect(await annal.json("list")).to.have.length(5);
    expect(server.agentRequests.slice(0, 5).map((each) => toolsOf(each).includes("delegate"))).to.deep.equal([
      true,
      true,
      true,
      true,
      false,
    ]);
    expect((await annal.json("usage")).byRole.child.requests).to.equal(8);
  });

  it("ask the user, can be watched in a split, and end on a cancel", async () => {
    const { server, annal } = await served();
    server.will(
      call("delegate", { task: "the long job" }),
      call("shell", { command: "echo $$ > pid; echo working on it; sleep 60" }),
    );
    const terminal = await TestTerminal.open(annal, { columns: 160, rows: 40 });
    terminal.send("go");
    await terminal.shows("Allow delegate?", "[1] yes");
    await terminal.choose("yes");
    await terminal.shows(/Child \w{8}: Allow shell\?/, "[1] yes");
    await terminal.choose("yes");
    await terminal.hides("Allow shell?");
    const command = /\/split \w{8}/.exec(terminal.text)![0];
    terminal.send(command);
    await terminal.shows("Running shell", "Running delegate");
    const pid = Number(
      await until(() => existsSync(join(annal.cwd, "pid")) && readFileSync(join(annal.cwd, "pid"), "utf8")),
    );

    terminal.type("\x1b[<0;5;5M");
    terminal.send("/cancel");
    await until(() => !isAlive(pid));
    await terminal.hides("Running");
    terminal.type(KEYS.escape);
    await terminal.quit();
    for (const { session } of await annal.json("list")) {
      expect((await annal.json("status", "--session", session)).lastTurn.outcome).to.equal("cancelled");
    }
  });
});
