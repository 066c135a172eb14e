import { readdirSync, readFileSync, readlinkSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { expect } from "chai";
import { BUILT_INS } from "../../../bin/services/built-ins.ts";
import { type Mode, MODES } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { testServer } from "../../support/mcp.ts";
import { serve } from "../../support/sandbox.ts";
import { scratch, scratchHome } from "../../support/scratch.ts";
import { call, ScriptedModel } from "../../support/scripted.ts";
import { slowIt } from "../../support/size.ts";

const ROWS = {
  memory: { chat: "runs", plan: "runs", review: "runs", approve: "runs", auto: "runs" },
  rules: { chat: "asks", plan: "asks", review: "asks", approve: "asks", auto: "asks" },
  read: { chat: "off", plan: "runs", review: "runs", approve: "runs", auto: "runs" },
  web: { chat: "off", plan: "asks", review: "asks", approve: "asks", auto: "runs" },
  edit: { chat: "off", plan: "off", review: "runs", approve: "asks", auto: "runs" },
  execute: { chat: "off", plan: "off", review: "asks", approve: "asks", auto: "runs" },
  delegate: { chat: "off", plan: "runs", review: "asks", approve: "asks", auto: "runs" },
};

/** Stands for the id that `shell_start` gave. */
const JOB = "JOB";
/** Stands for the id that `remember` gave. */
const RULE = "RULE";
/** Stands for the address of the test's own server. */
const SITE = "SITE";

/** Every built-in tool, with its row and a call that works. A new tool needs a line here. */
const TABLE: Record<string, [keyof typeof ROWS, object]> = {
  zoom: ["memory", { id: 0, n: 1 }],
  date: ["memory", { id: 0 }],
  recall: ["memory", { query: "go" }],
  remember: ["rules", { text: "Be brief." }],
  forget: ["rules", { id: RULE }],
  read: ["read", { path: "a.txt" }],
  list: ["read", {}],
  why: ["read", { path: "a.txt", line: 1 }],
  grep: ["read", { pattern: "old" }],
  plan: ["read", { steps: [{ text: "Look." }] }],
  ask: ["read", { question: "Which?", choices: ["this", "that"] }],
  manual: ["read", { query: "undo" }],
  output: ["read", { id: "000000" }],
  skill: ["read", { name: "tidy" }],
  fetch: ["web", { url: SITE }],
  web_search: ["web", { query: "news" }],
  write: ["edit", { path: "written", content: "x" }],
  edit: ["edit", { path: "a.txt", old: "old", new: "new" }],
  patch: ["edit", { changes: [{ action: "add", path: "patched", content: "x" }] }],
  shell: ["execute", { command: "touch touched" }],
  shell_start: ["execute", { command: "cat" }],
  shell_poll: ["read", {}],
  shell_input: ["execute", { id: JOB, text: "x\n" }],
  shell_cancel: ["edit", { id: JOB }],
  mcp__s__echo: ["execute", {}],
  delegate: ["delegate", { task: "Say ok." }],
};

/** With every built-in plugin, and a user who says yes to everything. */
async function open(mode: Mode, servers = {}) {
  const chat = await openChat({
    cwd: scratch({ "a.txt": "old", ".agents/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy.\n---\nTidy." }),
    home: scratchHome({ "config.json": JSON.stringify({ pluginOptions: { mcp: { servers } } }) }),
    plugins: BUILT_INS,
    model: Object.assign(new ScriptedModel(), {
      webSearch: {},
      otherwise: { text: "ok", searched: { count: 1, sources: [] } },
    }),
    flags: { mode, model: "scripted/model", compactor: "extractive" },
    attended: true,
    summaries: "needed",
  });
  let approvals = 0;
  chat.client.subscribe((notification) => {
    const question = notification.type === "questions" && notification.questions[0];
    if (!question) return;
    if (question.kind === "approval") approvals += 1;
    // Accepting a plan would change the mode.
    void chat.client.answer({ question: question.id, choice: question.choices.at(question.grants ? -1 : 0)! });
  });

  async function use(name: string, input: object) {
    const before = approvals;
    chat.model.will(call(name, input));
    await chat.say("go");
    const { text, result } = (await chat.messages()).findLast((message) => message.result)!;
    return { text, outcome: result!.outcome, asked: approvals > before };
  }
  return { ...chat, use };
}

describe("every built-in tool", () => {
  it("is in the table", async () => {
    const { host } = await open("auto");
    expect([...host.registry.items("tool").map(({ name }) => name), "mcp__s__echo"]).to.have.members(
      Object.keys(TABLE),
    );
  });

  for (const mode of MODES) {
    (mode === "review" ? it : slowIt)(`runs, asks or is off in ${mode} mode, as the table says`, async () => {
      const server = testServer();
      const { use, model, cwd } = await open(mode, { s: server.launcher });
      const site = `http://127.0.0.1:${await serve((_, reply) => reply.end("a page"))}`;
      let job = JOB;
      let rule = RULE;
      for (const [name, [row, input]] of Object.entries(TABLE)) {
        const expected = ROWS[row][mode];
        const { text, outcome, asked } = await use(
          name,
          JSON.parse(JSON.stringify(input).replace(JOB, job).replace(RULE, rule).replace(SITE, site)),
        );
        if (name === "remember") rule = /rule (\w+)/.exec(text)?.[1] ?? RULE;
        if (name === "shell_start") job = /Command (\S+) has/.exec(text)?.[1] ?? JOB;
        // A mode that cannot use a server does not start it, so its tools are unknown.
        const refused = name.startsWith("mcp__") ? "failed" : "denied";
        const offered = model.last.tools.some((tool) => tool.name === name);
        expect({ offered, asked, outcome }, `${name}: ${text}`).to.deep.equal({
          offered: expected !== "off",
          asked: expected === "asks",
          // No output is kept under that id.
          outcome: expected === "off" ? refused : name === "output" ? "failed" : "done",
        });
      }
      const acts = mode !== "chat" && mode !== "plan";
      expect(readdirSync(cwd)).to.have.members([
        ".agents",
        "a.txt",
        ...(acts ? ["written", "patched", "touched"] : []),
      ]);
      expect(readFileSync(join(cwd, "a.txt"), "utf8")).to.equal(acts ? "new" : "old");
      expect(server.calls()).to.deep.equal(acts ? ["echo"] : []);
    });

    slowIt(
      `that takes a path changes nothing outside the working directory, and asks to read there, in ${mode} mode`,
      async () => {
        const outside = scratch({ "far.txt": "secret" });
        const { use, cwd } = await open(mode);
        const far = join(outside, "far.txt");
        const links = { link: far, dangling: join(outside, "new.txt"), folder: outside };
        for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name));
        const patch = (change: object): [string, object] => ["patch", { changes: [change] }];

        for (const path of [relative(cwd, far), far, "link", "dangling", "folder/new.txt"]) {
          const attempts: [string, object][] = [
            ["read", { path }],
            ["list", { path }],
            ["grep", { path, pattern: "." }],
            ["write", { path, content: "x" }],
            ["edit", { path, old: "secret", new: "x" }],
            patch({ action: "add", path, content: "x" }),
            patch({ action: "edit", path, old: "secret", new: "x" }),
            patch({ action: "delete", path }),
            patch({ action: "move", path, to: "taken" }),
            patch({ action: "move", path: "a.txt", to: path }),
          ];
          for (const [name, input] of attempts) {
            const { text, asked } = await use(name, input);
            const isOff = ROWS[TABLE[name]![0]][mode] === "off";
            if (!isOff && ["read", "list", "grep"].includes(name)) {
              expect(asked, `${name} ${path}`).to.equal(true);
              continue;
            }
            const cause = isOff ? `${mode} mode does not allow` : "outside the working directory";
            expect(text, `${name} ${JSON.stringify(input)}`).to.include(cause);
            expect(asked).to.equal(false);
          }
        }
        expect(readdirSync(outside)).to.deep.equal(["far.txt"]);
        expect(readFileSync(far, "utf8")).to.equal("secret");
        expect(readdirSync(cwd)).to.have.members([".agents", "a.txt", ...Object.keys(links)]);
        expect(readlinkSync(join(cwd, "link"))).to.equal(far);
      },
    );
  }
});
