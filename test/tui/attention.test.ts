import { expect } from "chai";
import type { Notification } from "../../core/index.ts";
import { Attention } from "../../tui/attention.ts";
import type { Preferences } from "../../tui/workspace.ts";

function watching(env: Record<string, string> = {}, preferences: Preferences = {}) {
  const written: string[] = [];
  const workspace = { project: "/src/app", preferences, mask: (text: string) => text.replace("hunter2", "*") };
  const attention = new Attention(workspace, (text) => written.push(text), env);
  const { take } = attention.watch({ questions: [] });
  const event = (type: string, seconds: number, body = {}) =>
    take({ type: "event", event: { type, body, time: new Date(seconds * 1000).toISOString() } } as Notification);
  return {
    attention,
    written,
    ask(title: string) {
      event("turn.started", 0);
      take({ type: "questions", questions: [{ id: title, kind: "question", title, choices: ["a"] }] });
      take({ type: "questions", questions: [] });
    },
    turn(seconds: number, outcome = "answered") {
      event("turn.started", 0);
      event("turn.ended", seconds, { outcome });
      take({ type: "activity", activity: { doing: "nothing" } });
    },
  };
}

describe("calling the user back", () => {
  it("happens after a long turn, but not a short or cancelled one, and shows in the title until they are back", () => {
    const { attention, written, turn } = watching();
    turn(9);
    turn(60, "cancelled");
    expect(written).to.eql([]);
    turn(10);
    attention.takeTitle();
    attention.noteUser();
    expect(written).to.eql(["\x07", "\x1b[22;0t", "\x1b]2;Done · app · Annal\x07", "\x1b]2;app · Annal\x07"]);
  });

  it("uses what the terminal has, and a model's text stays text", () => {
    const text = "app: ␛]0 x␇<U+009C> *";
    const cases: [Record<string, string>, string][] = [
      [{ TERM_PROGRAM: "iTerm.app" }, `\x1b]9;Annal: ${text}\x07`],
      [{ TERM: "xterm-kitty" }, `\x1b]99;;Annal: ${text}\x1b\\`],
      [{ TERM: "foot" }, `\x1b]777;notify;Annal;${text}\x07`],
      [{ TERM_PROGRAM: "iTerm.app", TMUX: "1" }, "\x07"],
    ];
    for (const [env, expected] of cases) {
      const { written, ask } = watching(env);
      ask("\x1b]0;x\x07\x9c\nhunter2");
      expect(written).to.eql([expected]);
    }
  });

  it("is left out when it is switched off, or the terminal is known to have the focus", () => {
    const off = watching({}, { notify: "off", title: false });
    off.attention.takeTitle();
    off.ask("a");
    expect(off.written).to.eql([]);
    const { attention, written, ask } = watching();
    const rings = [true, false, true].map((focused) => {
      attention.setFocus(focused);
      ask("a");
      return written.splice(0).length;
    });
    // Some terminals report the focus once, and never its loss.
    expect(rings).to.eql([1, 1, 0]);
  });
});
