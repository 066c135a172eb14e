import { mock } from "node:test";
import { expect } from "chai";
import { ChatPane } from "../../tui/chat/chat-pane.ts";
import { Feed } from "../../tui/chat/feed.ts";
import { isAnsweringCommand } from "../../tui/choices.ts";
import { FileFinder } from "../../tui/composer/files.ts";
import { History } from "../../tui/composer/history.ts";
import { Controls } from "../../tui/controls.ts";
import { secretQuestion } from "../../tui/secret-question.ts";
import { MouseSelection } from "../../tui/mouse-selection.ts";
import { Tokenizer } from "../../tui/terminal/input.ts";
import { Chance, seeds } from "../faults/chance.ts";
import { openChat } from "../support/chat.ts";
import { anyLine, pasted, sentence } from "../support/stray-text.ts";
import { fakeUi } from "./ui.ts";

const QUESTIONS = [
  { kind: "approval", title: "Allow shell?", choices: ["yes", "turn", "no", "always"], rules: ["touch"] },
  { kind: "recovery", title: "What happened?", choices: ["retry", "done", "failed"] },
  { kind: "question", title: "Overwrite?", choices: ["yes", "always", "None of these"] },
  { kind: "question", title: "How many?", choices: ["1", "2", "10"] },
  secretQuestion("a secret"),
];

/** A chat's pane behind the real reading of keys. It records every answer but a refusal. */
function paneOf(client: any, status: any) {
  const granted: string[] = [];
  const ui = fakeUi();
  const feed = new Feed(ui, { ...client, subscribe() {}, answer }, { ...status, questions: [] });
  async function answer({ choice }: { choice: string }) {
    if (choice !== "no") granted.push(choice);
    feed.status.questions = [];
  }
  const pane = new ChatPane(ui, feed, {
    cwd: status.cwd,
    history: new History({ read: () => [], add: async () => {} }, expect.fail),
    finder: new FileFinder(status.cwd),
    commands: () => [],
    withAllCommands: (use: () => void) => use(),
    enter: async (_, line) => {
      if (isAnsweringCommand(line)) granted.push(line);
    },
    fork: async () => {},
  });
  const windows = { focused: pane, selection: new MouseSelection() };
  const controls = new Controls(ui.keymap, windows as any, { action() {}, copy() {}, background() {} });
  const tokenizer = new Tokenizer();
  let asked = 0;
  const draw = () => pane.render(100, 30, true);
  return {
    granted,
    pane,
    ask(question: any) {
      if (pane.asking) return;
      if (question.id) void pane.ask({ ...question }).then((choice) => choice && granted.push(choice));
      else feed.status.questions = [{ ...question, id: String(asked++) }];
      draw();
    },
    /** Each piece is followed by a pause of `gap` ms. */
    type(pieces: Iterable<string>, gap: number) {
      for (const piece of pieces) {
        controls.take(tokenizer.push(piece));
        draw();
        mock.timers.tick(gap);
      }
    },
  };
}

describe("consent on the screen", () => {
  afterEach(() => mock.timers.reset());

  for (const question of QUESTIONS) {
    it(`is given by no typed or pasted text, but by a key and Enter: ${question.title}`, async () => {
      const { client } = await openChat();
      const status = await client.status();
      mock.timers.enable({ apis: ["setTimeout"] });
      for (const seed of seeds("0-59")) {
        const chance = new Chance(`${question.title} ${seed}`);
        const { granted, pane, ask, type } = paneOf(client, status);
        // The question appears anywhere in a run of lines, whatever they are.
        const ahead = Array.from(Array.from({ length: 3 }, () => `${anyLine(chance)}\r`).join(""));
        const at = chance.below(ahead.length);
        type(ahead.slice(0, at), 100);
        ask(question);
        if (at > 0 && !pane.composer.empty) mock.timers.tick(chance.pick([0, 5000]));
        for (const key of ahead.slice(at)) {
          type([key], chance.pick([0, 30, 300]));
          ask(question);
        }
        for (let round = 0; round < 6; round++) {
          mock.timers.tick(chance.pick([0, 500, 5000]));
          ask(question);
          mock.timers.tick(chance.pick([0, 500, 5000]));
          const text = chance.pick([[], Array.from(sentence(chance)), [pasted(chance)], [`1\r${sentence(chance)}`]]);
          type([...text, "\r"], chance.pick([0, 80, 2000]));
          await Promise.resolve();
        }
        mock.timers.tick(5000);
        await Promise.resolve();
        expect(granted, `seed ${seed}`).to.deep.equal([]);

        pane.composer.set("");
        ask(question);
        type([""], 5000);
        type([question.title === "How many?" ? "a" : "1", "\r"], 100);
        await Promise.resolve();
        expect(granted, `seed ${seed}`).to.deep.equal([question.choices[0]]);
      }
    });
  }
});
