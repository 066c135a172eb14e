import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../../support/anthropic-server.ts";
import { latch } from "../../support/drive.ts";
import { describeSandboxed } from "../../support/sandbox.ts";
import { until } from "../../support/scratch.ts";
import { slowIt } from "../../support/size.ts";
import { KEYS, TestTerminal } from "../../support/terminal.ts";
import { read, repository } from "../../support/worktrees.ts";

const shell = (command: string, needs?: object) => call("shell", { command, needs });

describeSandboxed("worktrees on the screen", () => {
  slowIt(
    "runs three agents at once, merges two, one through a conflict, discards one, and remembers",
    async function (this: Mocha.Context) {
      this.timeout(180_000);
      const { server, annal, git } = await repository({ greeting: "hello\n" }, { ANNAL_SANDBOX: "" });
      const allAtWork = latch();
      const [tasks, atWork] = [["Shout it", "Be polite", "Try a logo"], new Set<string>()];
      const together = (task: string, step: ReturnType<typeof shell>) => async () => {
        if (atWork.add(task).size === tasks.length) allAtWork.open();
        await allAtWork.opened;
        return step;
      };
      const steps = {
        "Shout it": [together("a", shell("echo HELLO > greeting; git commit -qam Shout")), "It shouts now."],
        "Be polite": [together("b", shell("echo hello, please > greeting; echo x > manners")), "It says please now."],
        "Try a logo": [together("c", shell("echo star > logo")), "I drew a star."],
        "these files conflict": [
          call("shell", { command: "grep -c '<<<' greeting; echo HELLO, PLEASE > greeting" }),
          "Resolved.",
        ],
        "What did each do": ["I know what each did."],
      };
      // A side session may see the others' tasks in the main chat's view, so the last one that a request names is its own.
      server.otherwise = (request) => {
        const [[, own]] = Object.entries(steps).sort(
          ([a], [b]) => request.text.lastIndexOf(b) - request.text.lastIndexOf(a),
        ) as any;
        const step = own.shift();
        return typeof step === "function" ? step() : step;
      };

      const terminal = await TestTerminal.open(annal, { columns: 200, rows: 50 });
      for (const [at, task] of tasks.entries()) {
        terminal.type(task, KEYS.f7);
        await until(
          () => atWork.size > at,
          () => terminal.text,
        );
      }
      await terminal.shows("I drew a star.", "Shout it needs you");
      terminal.type(KEYS.f6);
      await terminal.choose("yes");
      await terminal.shows("It shouts now.");
      expect([read(annal.cwd, "greeting"), git("status", "--short")]).to.eql(["hello\n", ""]);

      terminal.send("/finish");
      await terminal.shows("Finish shout-it?", "HELLO");
      await terminal.choose("Merge into main");
      await terminal.shows("· Merged the worktree shout-it");
      terminal.send("/finish be-polite");
      await terminal.choose("Merge into main");
      await terminal.shows("conflicts with main in greeting");
      expect([read(annal.cwd, "greeting"), git("status", "--short")]).to.eql(["HELLO\n", ""]);
      await terminal.choose("Have the agent");
      await terminal.shows("Resolved.");
      await terminal.hides("Esc cancel");
      terminal.send("/finish be-polite");
      await terminal.shows("There were conflicts", "HELLO, PLEASE");
      await terminal.choose("Merge into main");
      await terminal.shows("· Merged the worktree be-polite", /Report of side session .*polite/);
      expect(terminal.text).not.to.match(/: Merged/);
      terminal.send("/finish");
      await terminal.shows("Finish try-a-logo?");
      await terminal.choose("Discard");
      await terminal.shows("deletes its changes to logo");
      await terminal.choose("Delete");
      await terminal.shows("· Discarded the worktree try-a-logo");

      expect([read(annal.cwd, "greeting"), git("ls-files"), git("status", "--short")]).to.eql([
        "HELLO, PLEASE\n",
        "greeting\nmanners",
        "",
      ]);
      expect([git("branch"), git("worktree", "list").includes("\n"), existsSync(join(annal.cwd, "logo"))]).to.eql([
        "* main",
        false,
        false,
      ]);
      terminal.send("What did each do?");
      await terminal.shows("I know what each did.");
      const told = [
        "It shouts now.",
        "It says please now.",
        "I drew a star.",
        "Merged the worktree shout-it",
        "Merged the worktree be-polite",
        "Discarded the worktree try-a-logo",
      ];
      const reports = (await annal.exported("jsonl")).filter(({ kind }) => kind === "work");
      for (const text of told) {
        expect(server.last.text).to.include(text);
        expect(reports.filter((report) => report.text.includes(text))).to.have.length(1);
      }
    },
  );
});
