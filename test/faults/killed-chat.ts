// A project in which the built program is killed again and again. Each kill costs one launch, and the checks run here.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { Home } from "../../core/index.ts";
import { CHOICES } from "../../plugins/tools/files/undo-questions.ts";
import { openTools } from "../plugins/tools/open-tools.ts";
import { type AnthropicServer, call, calls } from "../support/anthropic-server.ts";
import type { Annal } from "../support/cli.ts";
import { png } from "../support/media.ts";
import { treeOf } from "../support/project.ts";
import { served } from "../support/served.ts";
import type { Chance } from "./chance.ts";
import { eventsOf, expectAllSettled, expectCovered, expectNothingLost, nothingSeen, reportsIn } from "./promises.ts";

/** The prompt, two steps of a text with three calls and their results, and the reply. */
const MESSAGES_OF_A_JOB = 16;
const RULES_AT_ONCE = 3;

export class KilledChat {
  private readonly witnessed = new Map<string, ReturnType<typeof nothingSeen>>();
  private readonly keptRules: string[] = [];
  private readonly treeAtStart;

  /** `worker` is the session that runs the commands: the main chat or a side session. */
  private constructor(
    private readonly chance: Chance,
    private readonly server: AnthropicServer,
    private readonly annal: Annal,
    private readonly main: string,
    private readonly worker: string,
  ) {
    this.treeAtStart = treeOf(annal.cwd);
    for (const session of [main, worker]) this.witnessed.set(session, nothingSeen());
  }

  static async open(chance: Chance, where: "main chat" | "side session") {
    const { server, annal } = await served({ effects: "", "shot.png": png(8, 8) });
    const { session: main } = await annal.json("run", "-c", "Hello.");
    const worker = where === "main chat" ? main : (await annal.ok("new", "--side")).trim();
    return new KilledChat(chance, server, annal, main, worker);
  }

  /** Returns false if the program had ended before the kill. */
  kill() {
    const roll = this.chance.below(10);
    if (roll === 0) return this.killWhileKeepingRules();
    return this.killInTurn(roll < 3 ? this.main : this.worker);
  }

  /** Lets each session finish its work, and checks all that must hold then. */
  async expectToRecover() {
    for (const session of new Set([this.worker, this.main])) {
      this.server.steps = [];
      this.server.otherwise = `The last reply of ${session}.`;
      const ended = await this.annal.pipe("the last job\n", "--plain", "--mode", "auto", "--session", session);
      expect(ended.status, ended.stderr).to.equal(0);
      const { system } = this.server.requests.findLast(({ from }) => from === "agent")!.body;
      for (const rule of this.keptRules) expect(JSON.stringify(system), "the rules that were kept").to.include(rule);
    }
    expect(this.server.refused).to.be.empty;

    for (const session of this.witnessed.keys()) {
      const events = await this.expectNothingLost(session);
      expectAllSettled(events);
      if (session === this.main && session !== this.worker) {
        expect(reportsIn(events).at(-1)).to.include(`The last reply of ${this.worker}.`);
        expect(readdirSync(join(this.annal.home, "reports")), "reports that are still due").to.be.empty;
      }
      const { client } = await this.openHere(session);
      const { messages, unsummarized } = await client.status();
      expectCovered((await client.view()).lines, messages - unsummarized);
      // The method checks what it builds against the digest of what was sent.
      for (const { seq } of events.filter(({ type }) => type === "request")) await client.request({ seq });
      await client.close();
    }
    await this.expectAllToBeUndone();
  }

  private mark() {
    return `mark-${this.chance.bytes(6).toString("hex")}`;
  }

  private async killInTurn(session: string) {
    const { chance } = this;
    const look = () => call("read", { path: "effects" });
    const effect = (mark = this.mark()) =>
      session === this.worker ? call("shell", { command: `echo ${mark} >> effects; touch made-${mark}` }) : look();
    const working = () => ({
      text: `${"Working. ".repeat(chance.below(150))}${this.mark()}`,
      ...calls(effect(), look(), effect()),
    });
    this.server.steps = [working(), working(), `Done, ${this.mark()}.`];
    const prompt = `job ${chance.below(1e9)}${chance.below(8) === 0 ? " @shot.png" : ""}`;
    const running = this.annal.start("run", "--session", session, "--mode", "auto", "--format", "jsonl", prompt);
    const messagesIn = (stdout: string) =>
      stdout
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line))
        .filter(({ type }) => type === "message");

    // The launch and the closing, with a side session's report, are each as likely as three messages.
    const wanted = Math.min(MESSAGES_OF_A_JOB, Math.max(0, chance.below(MESSAGES_OF_A_JOB + 5) - 2));
    const delay = wanted === 0 ? chance.below(500) : chance.below(chance.pick([3, 30]));
    const { status, stdout } = await killWhen(running, (printed) => messagesIn(printed).length >= wanted, delay);
    this.witnessed.get(session)!.shown.push(...messagesIn(stdout));
    await this.expectNothingLost(session);
    return status === null;
  }

  /** Line mode also takes up the turn that the last kill cut short. */
  private async killWhileKeepingRules() {
    const { chance } = this;
    this.server.steps = [];
    const running = this.annal.start("--plain", "--mode", "auto", "--session", this.worker);
    for (let count = 0; count < RULES_AT_ONCE; count++) running.child.stdin.write(`/remember Rule ${this.mark()}.\n`);
    const rulesIn = (stdout: string) =>
      stdout.match(/(?<=^Kept as rule \w+: ).*\n/gm)?.map((rule) => rule.trim()) ?? [];
    const { status, stdout } = await killWhen(running, (printed) => rulesIn(printed).length > 0, chance.below(20));
    this.keptRules.push(...rulesIn(stdout));
    for (const session of this.witnessed.keys()) await this.expectNothingLost(session);
    return status === null;
  }

  /** It also settles a call whose outcome the kill left unknown. */
  private async expectNothingLost(session: string) {
    const { events, needsWord } = await eventsOf(this.annal, session);
    const effects = readFileSync(join(this.annal.cwd, "effects"), "utf8").split("\n").filter(Boolean);
    expectNothingLost(events, { ...this.witnessed.get(session)!, effects: session === this.worker ? effects : [] });
    if (needsWord) await this.annal.ok("resolve", this.chance.pick(["retry", "done", "failed"]), "--session", session);
    return events;
  }

  private async openHere(session: string) {
    const { home, cwd } = this.annal;
    await new Home(home).setCurrent(cwd, session);
    return openTools({}, { home, cwd, attended: true, summaries: false });
  }

  /** The snapshots must cover each command, also one that was cut short. A change that they missed would be left. */
  private async expectAllToBeUndone() {
    const { client } = await this.openHere(this.worker);
    client.subscribe((told) => {
      for (const { id, choices } of told.type === "questions" ? told.questions : []) {
        const choice = choices.find((each) => each === CHOICES.include || each === CHOICES.includeOne);
        void client.answer({ question: id, choice: choice ?? CHOICES.cancel });
      }
    });
    let said: string | undefined;
    do ({ text: said } = await client.command({ name: "undo", args: "" }));
    while (said?.startsWith("Undid"));
    expect(treeOf(this.annal.cwd), `the project once /undo says "${said}"`).to.deep.equal(this.treeAtStart);
  }
}

async function killWhen(running: ReturnType<Annal["start"]>, isDue: (stdout: string) => boolean, delay: number) {
  const { child, output, finished } = running;
  const due = new Promise<void>((resolve) => child.stdout.on("data", () => isDue(output.stdout) && resolve()));
  if (!isDue("")) await Promise.race([due, finished]);
  await sleep(delay);
  child.kill("SIGKILL");
  const ended = await finished;
  expect(ended.status, ended.stderr).to.be.oneOf([null, 0]);
  return ended;
}
