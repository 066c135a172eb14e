// A seeded history of turns, edits by hand, formatting and renames, played through the real tools, and how blame does on it.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { blame } from "../../../plugins/lib/blame.ts";
import blamePlugin from "../../../plugins/tools/blame/index.ts";
import filesPlugin from "../../../plugins/tools/files/index.ts";
import shell from "../../../plugins/tools/shell/index.ts";
import { type Chat, openChat } from "../../support/chat.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";
import { Dice } from "../recall/dice.ts";
import { Code, formatted, structureOf, textOf, type Written } from "./code.ts";

const FIRST_FILES = 3;
export const PLAIN_EDITS = ["function", "insert", "insert", "replace", "word", "word", "delete"];
/** Text alone cannot always tell a copy from its original. */
const ALL_EDITS = [...PLAIN_EDITS, "rename", "wrap", "copy"];

class History {
  files = new Map<string, Written[]>();
  private readonly code: Code;
  private readonly outside = scratch();
  private time = 0;

  constructor(
    private readonly chat: Chat,
    private readonly dice: Dice,
    private readonly kinds: string[],
  ) {
    this.code = new Code(dice);
    for (let count = 0; count < FIRST_FILES; count++) this.save(this.newName(), this.newFile(null));
  }

  private newName = () => `${this.dice.pick(["src", "src/lib", "app"])}/${this.code.noun()}-${++this.time}.mjs`;
  private anyFile = () => this.dice.pick([...this.files]);

  private written(texts: string[], by: string | null): Written[] {
    const at = ++this.time;
    return texts.map((text) => ({ text, by, at }));
  }

  private newFile(by: string | null) {
    return this.written(
      Array.from({ length: 2 + this.dice.below(3) }, () => this.code.function())
        .flat()
        .slice(0, -1),
      by,
    );
  }

  private save(name: string, lines: Written[]) {
    this.files.set(name, lines);
    writeFiles(this.chat.cwd, { [name]: textOf(lines) });
  }

  /** One change of the kind that both the agent and a person make. */
  private edited(lines: Written[], by: string | null): Written[] {
    const { dice, code } = this;
    const { statements, functions } = structureOf(lines);
    const kind = statements.length === 0 ? "function" : dice.pick(this.kinds);
    if (kind === "function") return lines.toSpliced(dice.pick(functions)[0], 0, ...this.written(code.function(), by));
    if (kind === "rename") {
      const [first, end] = dice.pick(functions);
      const [old, name] = [new RegExp(`\\b${code.noun()}\\b`, "g"), code.noun()];
      return lines.map((line, at) => {
        const text = at >= first && at < end ? line.text.replace(old, name) : line.text;
        return text === line.text ? line : this.written([text], by)[0]!;
      });
    }
    const [start, end] = dice.pick(statements);
    const old = lines.slice(start, end);
    const indent = /^\s*/.exec(old[0]!.text)![0];
    if (kind === "wrap") {
      const [open, close] = this.written([`${indent}if (options.${code.noun()}) {`, `${indent}}`], by);
      const inside = old.map((line) => ({ ...line, text: `  ${line.text}` }));
      return lines.toSpliced(start, end - start, open!, ...inside, close!);
    }
    if (kind === "copy") {
      const copy = old.map(({ text }, at) => (at === 0 && code.changed(text)) || text);
      return lines.toSpliced(dice.pick(statements)[0], 0, ...this.written(copy, by));
    }
    if (kind === "delete") return lines.toSpliced(start, end - start);
    if (kind === "word") {
      const at = start + dice.below(end - start);
      const text = code.changed(lines[at]!.text);
      return text === undefined ? lines : lines.toSpliced(at, 1, ...this.written([text], by));
    }
    const added = this.written(
      code.statements(1 + dice.below(2)).map((text) => indent + text.slice(2)),
      by,
    );
    if (kind === "insert") return lines.toSpliced(start, 0, ...added);
    // A line that the replacement leaves as it was keeps its writer.
    const isSame = (at: number) => old.at(at)?.text === added.at(at)?.text;
    if (isSame(-1)) added[added.length - 1] = old.at(-1)!;
    if (isSame(0)) added[0] = old[0]!;
    return lines.toSpliced(start, end - start, ...added);
  }

  /** A call that turns the file into `lines`: an edit of the least that is unique, or a command. */
  private callFor(path: string, lines: Written[], byCommand: boolean) {
    const old = this.files.get(path);
    this.files.set(path, lines);
    if (byCommand) {
      const source = `source-${++this.time}`;
      writeFiles(this.outside, { [source]: textOf(lines) });
      return call("shell", { command: `mkdir -p $(dirname ${path}) && cp ${join(this.outside, source)} ${path}` });
    }
    if (!old) return call("write", { path, content: textOf(lines) });
    let [head, tail] = [0, 0];
    while (head < old.length && old[head] === lines[head]) head++;
    while (head + tail < Math.min(old.length, lines.length) && old.at(-1 - tail) === lines.at(-1 - tail)) tail++;
    const part = (all: Written[]) => textOf(all.slice(head, all.length - tail));
    const isUnique = () => part(old) && textOf(old).indexOf(part(old)) === textOf(old).lastIndexOf(part(old));
    do [head, tail] = [Math.max(0, head - 1), Math.max(0, tail - 1)];
    while (!isUnique());
    return call("edit", { path, old: part(old), new: part(lines) });
  }

  async turn(request: string) {
    const { dice, chat } = this;
    const before = new Map(this.files);
    for (let count = 1 + dice.below(3); count > 0; count--) {
      const [name, lines] = this.anyFile();
      const share = dice.share();
      if (share < 0.04) chat.model.will(this.callFor(this.newName(), this.newFile(request), dice.share() < 0.2));
      else if (share < 0.08) chat.model.will(this.callFor(name, await formatted(lines, dice), true));
      else {
        const next = this.edited(lines, request);
        if (textOf(next) !== textOf(lines)) chat.model.will(this.callFor(name, next, dice.share() < 0.1));
      }
    }
    await chat.say(request);
    const hasChanged = [...this.files].some(([name, lines]) => textOf(lines) !== textOf(before.get(name) ?? []));
    if (hasChanged && dice.share() < 0.04) {
      await chat.client.command({ name: "undo", args: "" });
      this.files = before;
    }
    for (const [name, lines] of this.files)
      if (readFileSync(join(chat.cwd, name), "utf8") !== textOf(lines))
        throw new Error(`${request} left ${name} otherwise.`);
  }

  async byHand() {
    const { dice } = this;
    while (dice.share() < 0.4) {
      const [name, lines] = this.anyFile();
      this.save(name, this.edited(lines, null));
    }
    const [name, lines] = this.anyFile();
    const share = dice.share();
    if (share < 0.15) this.save(name, await formatted(lines, dice));
    else if (share < 0.2) {
      this.files.delete(name);
      rmSync(join(this.chat.cwd, name));
      this.save(this.newName(), lines);
    } else if (share < 0.26) {
      const movable = structureOf(lines).functions.slice(0, -1);
      if (movable.length === 0) return;
      const [start, end] = dice.pick(movable);
      this.save(name, lines.toSpliced(start, end - start));
      const target = dice.share() < 0.5 ? name : this.anyFile()[0];
      const there = this.files.get(target)!;
      this.save(target, there.toSpliced(dice.pick(structureOf(there).functions)[0], 0, ...lines.slice(start, end)));
    }
  }
}

export interface Score {
  /** The agent's surviving lines, blank ones included, and those that got the right request or a wrong one. */
  agents: number;
  right: number;
  wrong: number;
  /** The lines of a person's, and those that got a request. */
  persons: number;
  claimed: number;
}

export const PLUGINS = { files: filesPlugin, shell, "annal.blame": blamePlugin };

export async function play(seed: number, turns: number, kinds = ALL_EDITS) {
  const chat = await openChat({ plugins: PLUGINS, flags: { mode: "auto" }, summaries: "needed" });
  const history = new History(chat, new Dice(seed), kinds);
  for (let turn = 0; turn < turns; turn++) {
    await history.turn(`Request ${turn}`);
    chat.model.requests.length = 0;
    await history.byHand();
  }
  return { chat, files: history.files };
}

export async function scoreOf({ chat, files }: Awaited<ReturnType<typeof play>>): Promise<Score> {
  const score = { agents: 0, right: 0, wrong: 0, persons: 0, claimed: 0 };
  for (const [name, lines] of files) {
    const blamed = await blame(chat.client, { path: join(chat.cwd, name), text: textOf(lines) });
    for (const [at, { by }] of lines.entries()) {
      const found = blamed.origins[blamed.lines[at] ?? -1]?.prompt;
      score[by ? "agents" : "persons"]++;
      if (found) score[found === by ? "right" : by ? "wrong" : "claimed"]++;
    }
  }
  return score;
}
