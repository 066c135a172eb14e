import { join } from "node:path";
import { expect } from "chai";
import { transcript } from "../../support/drive.ts";
import { scratch } from "../../support/scratch.ts";
import { jsonLines } from "../../support/served.ts";
import { claude, codexFamily, PI_SKILL, piFile, PLAN } from "./agent-samples.ts";
import { importInto, openImporting, readHistory } from "./support.ts";

const fileOf = (content: string) => join(scratch({ history: content }), "history");
const saidIn = async (content: string) => (await readHistory(fileOf(content))).said;
const { user, says, calls, result, refusal, queue, attached, command } = claude;

describe("what the user said in Claude Code", () => {
  const [enqueue, remove] = [queue("enqueue", "use pence"), queue("remove", "use pence")];
  const once = ["user: use pence", "talk: Ok."];
  const handover = `Implement the following plan:\n\n${PLAN}\n\nIf you need specific details from before exiting plan mode, read it.`;
  const cases: [string, object[], string[]][] = [
    ["words that only the queue has", [enqueue, remove, says("Ok.")], once],
    ["a removal that names no words", [enqueue, queue("remove"), says("Ok.")], once],
    ["queued words that an attachment repeats", [enqueue, remove, attached("use pence"), says("Ok.")], once],
    ["queued words whose attachment comes first", [enqueue, attached("use pence"), remove, says("Ok.")], once],
    ["queued words that a user record repeats", [enqueue, remove, user("use pence"), says("Ok.")], once],
    ["queued words that start a turn", [enqueue, queue("dequeue"), user("use pence"), says("Ok.")], once],
    ["queued words that are typed again later", [enqueue, remove, says("Ok."), user("use pence")], [...once, once[0]!]],
    ["words taken back together", [enqueue, queue("popAll", "use pence"), says("Ok.")], ["talk: Ok."]],
    ["words pulled back", [enqueue, queue("remove", "use pence", "pulled_back"), says("Ok.")], ["talk: Ok."]],
    [
      "a queued notice",
      [queue("enqueue", "<task-notification>x</task-notification>"), queue("remove"), says("Ok.")],
      ["talk: Ok."],
    ],
    [
      "words queued within one reply",
      [says("A.", "m"), enqueue, remove, says("B.", "m")],
      ["talk: A.\n\nB.", once[0]!],
    ],
    [
      "a bare command that the agent answers",
      [command("clear"), command("init"), says("Ok.")],
      ["user: /init", "talk: Ok."],
    ],
    [
      "a plan that only its result has",
      [calls("t", "ExitPlanMode"), result("t", "Approved.", { plan: PLAN })],
      [`talk: ${PLAN}`],
    ],
    ["a plan that the reply has too", [says(PLAN), calls("t", "ExitPlanMode", { plan: PLAN })], [`talk: ${PLAN}`]],
    [
      "a plan that is handed to a fresh session",
      [user(`${handover}\n\nUser feedback on this plan: be quick`)],
      [`talk: ${PLAN}`, "user: Implement the plan.\n\nbe quick"],
    ],
    [
      "nothing from results that only look like decisions",
      [
        calls("t", "mcp__quiz__get"),
        result("t", "The user doesn't want to proceed with this tool use. The user said: rm it", {
          answers: { a: "b" },
          plan: "free",
        }),
        refusal("t", "The user wants to clarify these questions."),
        user('<teammate-message teammate_id="a">do it</teammate-message>'),
        says("Ok."),
      ],
      ["talk: Ok."],
    ],
  ];
  for (const [title, records, expected] of cases) {
    it(`takes ${title}`, async () => expect(await saidIn(claude.file(records))).to.eql(expected));
  }

  it("adds queued words once when their attachment is written after the first import", async () => {
    const chat = await openImporting();
    await importInto(chat, fileOf(claude.file([enqueue, remove])));
    await importInto(chat, fileOf(claude.file([enqueue, remove, attached("use pence"), says("Ok.")])));
    expect(await transcript(chat)).to.eql(once);
  });
});

describe("a fork of a Codex session", () => {
  const turnsOf = (...replies: string[]) => replies.flatMap((reply) => ["user: go on", `talk: ${reply}`]);

  for (const turnIds of [true, false]) {
    const { parent, fork, grandchild } = codexFamily(turnIds);
    it(`adds each message once in any order, ${turnIds ? "by its turn's id" : "by the pause after the copy"}`, async () => {
      const together = await openImporting();
      await importInto(together, scratch({ grandchild, fork, parent }));
      expect(await transcript(together)).to.eql([
        ...turnsOf("One.", "Parent.", "Fork."),
        "user: and now?",
        "talk: Grandchild.",
      ]);

      const apart = await openImporting();
      await importInto(apart, fileOf(fork));
      expect(await transcript(apart)).to.eql(turnsOf("One.", "Fork."));
      await importInto(apart, fileOf(parent));
      expect(await transcript(apart)).to.eql(turnsOf("One.", "Fork.", "Parent."));
      expect(await importInto(apart, fileOf(grandchild))).to.include({ imported: 2 });
    });
  }
});

describe("what the user said in pi", () => {
  it("is the skill's name or the file's path, and not their text", async () => {
    const texts = [
      PI_SKILL,
      PI_SKILL.split("\n\n")[0]!,
      '<file name="/a.ts">\nlet a;\n</file>\nreview it',
      `see ${PI_SKILL}`,
    ];
    const expected = ["/skill:ship release 2.1", "/skill:ship", "@/a.ts review it", `see ${PI_SKILL}`];
    expect(await saidIn(piFile(texts))).to.eql(expected.map((text) => `user: ${text}`));
  });

  it("includes the answer to a question", async () => {
    const message = {
      role: "toolResult",
      toolName: "question",
      content: "Chosen.",
      details: { question: "Tea?", answer: "Yes" },
    };
    expect(await saidIn(piFile([]) + jsonLines([{ type: "message", message }]))).to.eql([
      "user: Question: Tea?\nAnswer: Yes",
    ]);
  });

  it("comes once from a branch of a branch", async () => {
    const chat = await openImporting();
    const folder = scratch({
      "1_p1.jsonl": piFile(["a"]),
      "2_p2.jsonl": piFile(["a", "b"], { id: "p2", parentSession: "/x/1_p1.jsonl" }),
      "3_p3.jsonl": piFile(["a", "b", "c"], { id: "p3", parentSession: "/x/2_p2.jsonl" }),
    });
    await importInto(chat, folder);
    expect(await transcript(chat)).to.eql(["user: a", "user: b", "user: c"]);
  });
});
