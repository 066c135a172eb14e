import { expect } from "chai";
import fc from "fast-check";
import { type Compactor, type CompactorJob, KINDS, type Line, type Message } from "../../../core/index.ts";
import extractive from "../../../plugins/compactors/extractive/index.ts";
import { openChat } from "../../support/chat.ts";
import { addLive, bodies } from "../../support/drive.ts";
import { slowIt } from "../../support/size.ts";

type Said = Pick<Message, "kind" | "text" | "result">;

const SEEDED = { seed: 20_261_201, numRuns: 150 };
const fits = (text: string) => Buffer.byteLength(text) <= 512;
const user = (text: string): Said => ({ kind: "user", text });
const talk = (text: string): Said => ({ kind: "talk", text });
const tool = (name: string, input: object): Said => ({ kind: "tool", text: `${name} ${JSON.stringify(input)}` });
const echo = (text: string, name = "shell", outcome: "done" | "failed" | "denied" = "done"): Said => ({
  kind: "echo",
  text,
  result: { call: 0, name, outcome },
});

let compactor: Compactor;
void extractive({ compactor: (registered: Compactor) => (compactor = registered) } as any, {});

const write = (source: CompactorJob["source"], limit = 512) =>
  compactor.write({ source, limit, lookupTools: ["read", "list", "grep", "zoom", "date", "recall"] } as any) as string;
const leaf = (message: Said, limit?: number) => write({ message: message as Message }, limit);
const summary = (text: string, id = 0): Line => ({ id, n: 8, text, sources: [id], author: "any" });

/** Builds the tree through core, and gives every line that the compactor wrote, the top last. */
async function written(messages: Said[]) {
  const chat = await openChat({ plugins: { extractive } });
  await addLive(chat, messages);
  await chat.client.summarize();
  const summaries = (await bodies(chat, "summary")).filter(({ author }) => author === "extractive");
  await chat.client.close();
  return summaries.sort((a, b) => a.n - b.n).map(({ text }): string => text);
}

const filler = (sentences: number) =>
  Array.from({ length: sentences }, (_, at) => `This is plain filler of the ${"x".repeat(1 + (at % 20))} sort.`).join(
    " ",
  );

describe("the extractive compactor", () => {
  it("keeps the request, the rule and the question of a long message, and marks the cuts", () => {
    const text = `Rename parseRow in src/csv.ts. ${filler(30)} Never touch yarn.lock. ${filler(30)} Can you do it today?`;
    const line = leaf(user(text));
    expect(line).to.match(
      /^user: Rename parseRow in src\/csv\.ts\. .*… .*Never touch yarn\.lock\..*… Can you do it today\?$/,
    );
  });

  it("keeps the names of what was attached", () => {
    const labels = ["[Picture: shot.png, 800x600]", "[PDF: a.pdf, 3 pages]"];
    const rules = Array.from({ length: 30 }, (_, at) => `Never touch src/file${at}.ts again.`).join(" ");
    expect(leaf(user([rules, ...labels].join("\n")))).to.include(labels.join(" "));
  });

  it("finds a failure in the middle of long output", () => {
    const output = `${"ok one\n".repeat(2000)}AssertionError: expected 41 to equal 42\n${"ok two\n".repeat(2000)}`;
    const line = leaf(echo(output, "shell", "failed"));
    expect(line).to.match(/^echo: \[shell failed, 4,001 lines\] AssertionError: expected 41 to equal 42 …/);
  });

  it("gives a file that was read only a glimpse, whatever it mentions", () => {
    const line = leaf(echo(Array.from({ length: 300 }, (_, at) => `throw error(${at});`).join("\n"), "read"));
    expect(line).to.match(/^echo: \[read, 300 lines\] .*…/);
    expect(line.length).to.be.below(150);
  });

  it("gives the user's words and answers room first, then decisions, and none to calls", async () => {
    const request = `Move the parser to src/parse.ts. ${filler(6)}`;
    const lines = await written([
      user(request),
      talk(`I am looking around. ${filler(30)}`),
      tool("shell", { command: "git push origin main" }),
      echo("The user refused this call: not before Monday", "shell", "denied"),
      tool("write", { path: "src/new.ts", content: filler(30) }),
      echo(filler(12), "write"),
      talk(`It is moved. ${filler(30)}`),
      talk(`I decided on tabs, because the lexer has them. ${filler(30)}`),
    ]);
    expect(lines.at(-1)).to.include(`• user: ${request} •`).and.not.include("src/new.ts");
    expect(lines.at(-1)).to.match(/• echo: The user refused this call: not before Monday • .*talk: I decided on tabs/);
  });

  it("takes a model's prose as halves", () => {
    const left = summary(`talk: looked around; user: wants port 8081 kept; talk: ${filler(10)}`);
    const line = write({ halves: [left, summary(`The cache in lib/store.ts was stale. ${filler(10)}`, 8)] });
    expect(line).to.include("• user: wants port 8081 kept").and.include("• The cache in lib/store.ts was stale.");
  });

  slowIt("still holds the user's words from across 4,096 messages, rather than a yes", async () => {
    const messages = Array.from({ length: 1024 }, (_, turn) => [
      user(turn % 3 === 1 ? "yes" : `Hello. Please rework widget${turn} so that it accepts tabs. ${filler(3)}`),
      tool("edit", { path: `w${turn}.ts`, old: "a", new: "b" }),
      echo(filler(40), "edit"),
      talk(filler(20)),
    ]).flat();
    const top = (await written(messages)).at(-1)!;
    const turns = [...top.matchAll(/user: … Please rework widget(\d+) /g)].map(([, turn]) => Number(turn));
    expect(turns[0]).to.equal(0);
    expect(new Set(turns.map((turn) => Math.floor(turn / 256))).size).to.equal(4);
    expect(top).not.to.include("user: yes");
  });

  it("copes with 8 MB of anything", () => {
    for (const kind of ["user", "tool", "echo"] as const) {
      for (const unit of ["a", " ", "\n", "a. ", "error ", "🌍"]) {
        const line = leaf({ kind, text: unit.repeat(8_000_000 / Buffer.byteLength(unit)) });
        expect(line)
          .to.match(new RegExp(`^${kind}: \\S`))
          .and.satisfy(fits);
      }
    }
  });

  const tricky = fc.constantFrom(
    "\n",
    " ",
    ". ",
    "…",
    "•",
    "\nuser: ",
    "\n• user: ",
    " • user: ",
    "; user: ",
    "\ntalk: ",
  );
  const textOf = (word: fc.Arbitrary<string>) =>
    fc
      .tuple(fc.array(fc.oneof(word, tricky), { maxLength: 12 }), fc.constantFrom(1, 1, 1, 4, 40, 400))
      .map(([pieces, times]) => pieces.join("").repeat(times));
  const anyMessage = fc.record({ kind: fc.constantFrom(...KINDS), text: textOf(fc.string({ unit: "binary" })) });

  it("always writes the same well-formed line, within any limit and never blank", () => {
    const limits = fc.integer({ min: 32, max: 1024 });
    const property = fc.property(anyMessage, anyMessage, limits, (first, second, limit) => {
      const halves = [summary(leaf(first)), summary(second.text.slice(0, 600))] as [Line, Line];
      for (const source of [{ message: first as Message }, { halves }]) {
        const line = write(source, limit);
        expect(Buffer.byteLength(line)).to.be.at.most(limit);
        expect(line).to.match(/^\S[^\n]*$/);
        expect(line.isWellFormed()).to.equal(true);
        expect(write(source, limit)).to.equal(line);
      }
    });
    fc.assert(property, SEEDED);
  });

  slowIt("never lets another's text pass for the user's, at any level", async () => {
    const message = fc.oneof(
      textOf(fc.constant("mine ")).map(user),
      fc.record({ kind: fc.constantFrom("echo", "talk", "tool", "note"), text: textOf(fc.constant("FORGED ")) }),
    );
    const property = fc.asyncProperty(fc.array(message, { minLength: 1024, maxLength: 1024 }), async (messages) => {
      for (const line of await written(messages)) expect(line).not.to.match(/user:[^•]*FORGED/);
    });
    await fc.assert(property, { ...SEEDED, numRuns: 3, endOnFailure: true });
  });

  it("copies whole words in order, and marks every gap", () => {
    const lengths = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 20, maxLength: 120 });
    const property = fc.property(lengths, (sentences) => {
      let count = 0;
      const text = sentences.map((length) => `${Array.from({ length }, () => `w${count++}w`).join(" ")}.`).join(" ");
      let next = 0;
      let afterMark = false;
      for (const piece of leaf(user(text)).slice("user: ".length).split(" ")) {
        const number = /^w(\d+)w/.exec(piece)?.[1];
        if (number === undefined) expect(piece).to.match(/…$/);
        else expect(Number(number)).to.be.within(next, afterMark ? count : next);
        if (number !== undefined) next = Number(number) + 1;
        afterMark = piece.endsWith("…");
      }
      expect(afterMark || next === count).to.equal(true);
    });
    fc.assert(property, SEEDED);
  });

  slowIt("summarises an import through core, with no model", async () => {
    const chat = await openChat({ plugins: { extractive }, summaries: "needed" });
    const messages = Array.from({ length: 256 }, (_, id) => user(`Request number ${id} is this. ${filler(20)}`));
    await chat.client.addHistory({ messages });
    await chat.client.summarize();
    const top = (await chat.events("summary")).find(({ body }) => body.n === 256).body;
    expect(top.author).to.equal("extractive");
    expect(top.text).to.include("user: Request number 0 is this.").and.include("user: Request number 128 is this.");
    expect(chat.model.requests).to.be.empty;
  });
});
